"""Actuator identification: fits the dynamics of each joint to a log of the real machine."""
