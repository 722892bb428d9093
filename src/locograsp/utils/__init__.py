"""Helpers that know no robot, task or policy."""
