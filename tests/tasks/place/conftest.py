import pytest
import torch


@pytest.fixture(scope="session")
def iterate_steps():
    """A generator function that resets a task, and yields each transition of a policy in it."""

    @torch.no_grad()
    def generate_transitions(task, policy, step_count):
        actor = policy.actor()
        step = task.reset()
        for _ in range(step_count):
            transition, step = task.step_and_maybe_reset(actor(step))
            yield transition

    return generate_transitions
