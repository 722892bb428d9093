"""Compares a recorded run of the robot with simulation, and with the inputs that its policy saw in training."""
