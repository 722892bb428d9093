"""PPO's arithmetic on small examples, and its training of a recurrent actor."""

import pytest
import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from training_helpers import AdamLoop, MemoryPolicy, make_cue_rollout

from locograsp.training.algorithms.ppo import PpoConfig, PpoLearner, PpoNetworks, compute_advantages


def make_column(*values):
    return torch.tensor(values).view(1, -1, 1)


def make_learner(mean_module, config):
    networks = PpoNetworks(1, 1, config)
    loop = AdamLoop(mean_module.parameters(), networks.critic.parameters())
    return PpoLearner(mean_module, networks, ["target"], config, lr=0.02, loop=loop)


@torch.no_grad()
def collect_cue_rollout(learner, world_count):
    """The reward of an episode's second step is highest if the action repeats the first step's cue."""
    rollout = make_cue_rollout(world_count)
    distribution = learner.actor.get_dist(rollout.copy())
    action = distribution.sample()
    rollout["action"] = action
    rollout["action_log_prob"] = distribution.log_prob(action)
    rollout["next", "reward"] = torch.where(rollout["is_init"], 0, -(action - rollout["target"]).square())
    return rollout


@pytest.mark.parametrize(
    ("terminated", "diverged", "expected"),
    # The TD errors are 1 + 0.5 * 4 - 2 = 1, and then 1 + 0.5 * 10 - 4 = 2 if the last step bootstraps, else 1 - 4 = -3.
    [(False, False, [1.5, 2.0]), (True, False, [0.25, -3.0]), (False, True, [1.0, 0.0])],
    ids=["time-out", "fall", "divergence"],
)
def test_advantages_bootstrap_only_after_a_time_out(terminated, diverged, expected):
    next_steps = {
        "reward": make_column(1.0, 1.0),
        "done": make_column(False, True),
        "terminated": make_column(False, terminated),
        "diverged": make_column(False, diverged),
    }
    rollout = TensorDict({"next": next_steps}, (1, 2))
    config = PpoConfig(discount=0.5, gae_lambda=0.5)
    advantage, _ = compute_advantages(rollout, make_column(2.0, 4.0), make_column(4.0, 10.0), config)
    assert advantage.flatten().tolist() == expected


def test_diverged_steps_are_left_out_of_a_flat_batch():
    learner = make_learner(TensorDictModule(torch.nn.Linear(1, 1), ["target"], ["loc"]), PpoConfig())
    index = torch.arange(6.0).view(2, 3, 1)
    next_steps = {"target": index, "reward": index, "done": index == 4, "terminated": index < 0, "diverged": index == 4}
    entries = {"target": index, "action": index, "action_log_prob": index[..., 0], "next": next_steps}
    batch = learner.build_training_batch(TensorDict(entries, (2, 3)))
    assert batch["action"].flatten().tolist() == [0, 1, 2, 3, 5, 0]


def test_a_diverged_step_has_zero_advantage_in_a_sequence():
    learner = make_learner(MemoryPolicy().actor("loc"), PpoConfig())
    rollout = collect_cue_rollout(learner, 4)
    rollout["next", "diverged"][2, 1] = True
    batch = learner.build_training_batch(rollout, learner.actor.in_keys)
    assert (batch["advantage"] == 0).squeeze(-1).nonzero().tolist() == [[2, 1]]


def test_minibatches_of_a_recurrent_actor_are_whole_sequences_of_distinct_worlds():
    learner = make_learner(MemoryPolicy().actor("loc"), PpoConfig(minibatches=2))
    batch = TensorDict({"step": torch.arange(12).view(4, 3)}, (4, 3))
    minibatches = learner.sample_minibatches(batch, epoch_count=1)
    assert [minibatch.shape for minibatch in minibatches] == [(2, 3), (2, 3)]
    assert sorted(torch.cat(minibatches)["step"].tolist()) == batch["step"].tolist()


def test_a_recurrent_actor_learns_to_remember_a_cue():
    policy = MemoryPolicy()
    learner = make_learner(policy.actor("loc"), PpoConfig(epochs=2, minibatches=2, kl_target=None, critic_hidden=(8,)))
    for _ in range(20):
        batch = learner.build_training_batch(collect_cue_rollout(learner, 256), learner.actor.in_keys)
        learner.update_policy(batch, progress=0.0)
    assert policy.gain.item() == pytest.approx(1, abs=0.2)
