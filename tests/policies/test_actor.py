"""Recurrent state in rollouts, with a policy whose state counts the steps of its episode."""

import pytest
import torch
from tensordict import TensorDict

import locograsp
from locograsp.policies.policy import Policy, PolicyConfig


class StepCountingPolicy(Policy):
    observation_keys = ("proprio",)

    def __init__(self):
        super().__init__(PolicyConfig(task_id="tracking", stage="test/counter"))
        self.increment = torch.nn.Parameter(torch.ones(()))

    def create_initial_state(self, batch_size):
        return {"count": torch.full((batch_size, 1), 10.0)}

    def compute_action(self, observations, state):
        return 1e-3 * state["count"].expand(-1, 12), {"count": state["count"] + self.increment}


@pytest.fixture
def task(low_level):
    return locograsp.make_task(low_level, 2, rough_share=0)


@pytest.mark.parametrize("break_when_any_done", [False, True])
def test_a_rollout_carries_the_state(task, break_when_any_done):
    with torch.no_grad():
        rollout = task.rollout(4, StepCountingPolicy().actor(), break_when_any_done=break_when_any_done)
    assert rollout["policy_state", "count"].squeeze(-1).tolist() == [[10, 11, 12, 13]] * 2


@torch.no_grad()
def test_only_a_restarted_world_gets_the_initial_state(task):
    first_step = task.reset()
    task.steps[1] = 498  # of 500
    actor = StepCountingPolicy().actor()
    rollout = task.rollout(4, actor, break_when_any_done=False, auto_reset=False, tensordict=first_step)
    assert rollout["policy_state", "count"].squeeze(-1).tolist() == [[10, 11, 12, 13], [10, 11, 10, 11]]


def test_a_sequence_is_unrolled_with_gradients_that_stop_at_a_restart():
    policy = StepCountingPolicy()
    is_init = torch.tensor([[False, False, False], [False, False, True]]).unsqueeze(-1)
    entries = {
        "proprio": torch.zeros(2, 3, 1),
        "is_init": is_init,
        "policy_state": {"count": torch.full((2, 3, 1), 20.0)},
    }
    last_actions = 1e3 * policy.actor()(TensorDict(entries, (2, 3)))["action"][:, -1, 0]
    assert last_actions.tolist() == pytest.approx([22, 10])
    gradients = [torch.autograd.grad(action, policy.increment, retain_graph=True)[0].item() for action in last_actions]
    assert gradients == pytest.approx([2, 0])
