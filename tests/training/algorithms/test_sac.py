"""Multi-task SAC's targets, and its progressive policy expansion."""

import pytest
import torch
from training_helpers import AdamLoop

from locograsp.networks.gaussian_actor import GaussianActorConfig, MultiTaskGaussianActor
from locograsp.tasks.place.subtasks import make_behavior_priors
from locograsp.training.algorithms.sac import SacConfig, SacLearner, SacNetworks

SUBTASK_COUNT = 7
ACTION_SIZE = 10
INPUT_SIZE = 8
BATCH_SIZE = 64


def make_learner(**settings):
    config = SacConfig(critic_hidden=(64, 64), **settings)
    actor = MultiTaskGaussianActor(INPUT_SIZE, make_behavior_priors(), GaussianActorConfig(hidden=(32,)))
    networks = SacNetworks(actor, config)
    loop = AdamLoop(actor.parameters(), [*networks.critics.parameters(), networks.log_temperature])
    for group_index in range(2):
        loop.set_learning_rate(group_index, 1.5e-3)
    return SacLearner(actor, networks, config, 1.5e-3, loop, lambda mean, std, label: torch.zeros(mean.shape[:2]))


def sample_batch():
    inputs = torch.zeros(SUBTASK_COUNT, BATCH_SIZE, INPUT_SIZE)
    return {
        "action": 2 * torch.rand(SUBTASK_COUNT, BATCH_SIZE, ACTION_SIZE) - 1,
        "label": 2 * torch.rand(SUBTASK_COUNT, BATCH_SIZE, ACTION_SIZE) - 1,
        "inputs": inputs,
        "next_inputs": inputs,
        "reward": torch.ones(SUBTASK_COUNT, BATCH_SIZE),
        "terminal": torch.ones(SUBTASK_COUNT, BATCH_SIZE, dtype=torch.bool),
    }


@pytest.mark.parametrize(("is_terminal", "expected"), [(True, 1.0), (False, 4.0)])
def test_critics_regress_on_the_lower_target_and_stop_at_a_terminal(is_terminal, expected):
    learner = make_learner(discount=0.5, temperature=0.0)
    networks = learner.networks
    networks.subtask_weights.fill_(1)
    for parameter in (*networks.critics.parameters(), *networks.target_critics.parameters()):
        parameter.data.zero_()
    target_values = networks.target_critics.mlp.biases[-1]
    target_values[:SUBTASK_COUNT] = 6.0
    target_values[SUBTASK_COUNT:] = 2.0
    batch = sample_batch()
    batch["terminal"].fill_(is_terminal)
    _, errors = learner.compute_loss(batch)
    assert float(errors[0]) == pytest.approx(expected)  # 1 squared, or (1 + 0.5 * 2) squared


def test_sac_finds_the_best_action_of_each_active_subtask_and_leaves_the_others_unchanged():
    learner = make_learner()
    best_action = torch.linspace(-0.6, 0.6, SUBTASK_COUNT)[:, None]
    learner.networks.subtask_weights[:5] = 1
    initial_parameters = [parameter.detach().clone() for parameter in learner.actor.parameters()]
    for _ in range(500):
        batch = sample_batch()
        batch["reward"] = -(batch["action"][..., 0] - best_action).square()
        loss, _ = learner.compute_loss(batch)
        learner.loop.step_optimizer(loss)
    mean, _ = learner.actor.compute_distributions(batch["inputs"][:, :1])
    assert (mean[:5, :, 0] - best_action[:5]).abs().max() < 0.25
    assert mean[0, 0, 0] < -0.35
    for initial, trained in zip(initial_parameters, learner.actor.parameters(), strict=True):
        assert torch.equal(initial[5:], trained[5:])
