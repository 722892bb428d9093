"""SLIM's task: find the instructed cube, pick it up, and drop it into the instructed basket."""
