"""The low level's task: follow a velocity command while the arm moves between random waypoints."""
