"""Camera geometry, the RealSense source, object tracking and camera calibration."""
