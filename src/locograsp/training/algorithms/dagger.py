"""DAgger: an expert labels the states that the learner reaches, and the learner regresses on all recent labels."""

import math
from dataclasses import dataclass

import torch
from tensordict import TensorDictBase
from torch import Tensor

from locograsp.policies.actor import PolicyActor
from locograsp.training.algorithms.optimization import ACTOR_GROUP, OptimizationLoop, get_valid_mask
from locograsp.training.algorithms.replay import ReplayBuffers
from locograsp.training.algorithms.schedules import compute_lr_decay
from locograsp.utils import distributed

REPLAY_NAME = "labeled_steps"
FINAL_LR_FACTOR = 0.03


@dataclass
class DaggerConfig:
    """The settings of DAgger.

    Args:
        updates: DAgger takes this many optimizer steps per rollout.
        batch_size: Each optimizer step of DAgger uses this many environment steps.
        expert_drives: Between these two fractions of the imitation, control of the worlds passes from the expert to
            the learner.
        decay_from: After this fraction of the imitation, the learning rate falls linearly to 3% of its initial value.
    """

    updates: int = 48
    batch_size: int = 512
    expert_drives: tuple[float, float] = (0.05, 0.3)
    decay_from: float = 0.3


class DaggerLearner:
    """Trains an actor on the mean squared error from the expert's actions.

    A feed-forward actor is trained on single steps. A recurrent actor is trained on sequences, each of which is one
    world's part of one rollout, and is unrolled from the state that it had there. Gradients therefore reach back at
    most one rollout horizon.
    """

    def __init__(
        self, actor: PolicyActor, config: DaggerConfig, lr: float, replay: ReplayBuffers, loop: OptimizationLoop
    ) -> None:
        """Train `actor` with the initial learning rate `lr`, and keep the labeled steps in `replay`."""
        self.actor = actor
        self.config = config
        self.lr = lr
        self.replay = replay
        self.loop = loop

    def update_policy(self, rollout: TensorDictBase, labels: Tensor, progress: float) -> Tensor:
        """Add a rollout to the replay buffer, train the actor, and return the mean loss.

        Args:
            rollout: The steps, `(worlds, time)`.
            labels: The expert's action in each step, `(worlds, time, action_size)`.
            progress: The completed fraction of the imitation.
        """
        steps = rollout.select(*self.actor.in_keys).set("label", labels)
        row_count = distributed.divide_across_ranks(self.config.batch_size)
        if self.actor.is_recurrent:
            self.replay.add_rows(REPLAY_NAME, steps.set("is_valid", get_valid_mask(rollout)))
            row_count = math.ceil(row_count / rollout.shape[1])
        else:
            self.replay.add_rows(REPLAY_NAME, steps[get_valid_mask(rollout)])

        decay = compute_lr_decay(progress, self.config.decay_from, FINAL_LR_FACTOR)
        self.loop.set_learning_rate(ACTOR_GROUP, self.lr * decay)
        total_loss = labels.new_zeros(())
        for _ in range(self.config.updates):
            loss = self.compute_loss(self.replay.sample_rows(REPLAY_NAME, row_count))
            self.loop.step_optimizer(loss)
            total_loss += loss.detach()
        return total_loss / self.config.updates

    def compute_loss(self, batch: TensorDictBase) -> Tensor:
        """Return the mean squared error from `label`. In a batch of sequences, only the `is_valid` steps count."""
        with self.loop.use_mixed_precision():
            action = self.actor(batch)[self.actor.out_key]
        if not self.actor.is_recurrent:
            return torch.nn.functional.mse_loss(action, batch["label"])
        is_valid = batch["is_valid"]
        error = (action - batch["label"]).masked_fill(~is_valid.unsqueeze(-1), 0)
        return error.square().mean(-1).sum() / is_valid.sum().clamp(min=1)
