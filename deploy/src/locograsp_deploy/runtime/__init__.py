"""The supervising process: tasks, their services, the recording, and the checks before a run."""
