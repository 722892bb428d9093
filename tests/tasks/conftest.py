"""Fixtures that the tests of several tasks share."""

import pytest


@pytest.fixture(scope="session")
def run_steps():
    """A function that resets a task and repeats one action, by default zero. It restarts no finished world."""

    def run_constant_action(task, step_count, action=None):
        if action is None:
            action = task.action_spec.zero()
        step = task.reset()
        for _ in range(step_count):
            step = task.step(step.set("action", action))["next"]
        return step

    return run_constant_action
