"""Controllers that map sensor readings to observations, and actions to joint targets.

Training steps these modules in batches, and export traces the same modules to ONNX.
"""
