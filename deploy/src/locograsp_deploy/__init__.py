"""Runs exported policies on the robot, without torch or MuJoCo."""

__version__ = "0.1.0"
