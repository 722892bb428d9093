"""Writes a policy's controllers as ONNX graphs for `locograsp-deploy`."""
