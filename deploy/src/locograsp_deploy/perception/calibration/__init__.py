"""Calibration of the cameras' extrinsics from a printed board. It needs the extra `calibrate`."""
