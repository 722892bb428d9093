"""Multi-task soft actor-critic (SAC). Each subtask has its own actor, critics, temperature and replay buffer."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import torch
from tensordict import TensorDict, TensorDictBase
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from locograsp.networks.critics import TwinCritics
from locograsp.networks.gaussian_actor import MultiTaskGaussianActor
from locograsp.training.algorithms.optimization import ACTOR_GROUP, CRITIC_GROUP, OptimizationLoop, TrainingMetrics
from locograsp.training.algorithms.replay import ReplayBuffers
from locograsp.training.algorithms.schedules import compute_lr_decay
from locograsp.utils import distributed

FINAL_LR_FACTOR = 0.03
MAX_GRADIENT_NORM = 10.0
MAX_FREE_MEAN = 1.2  # Actions saturate at 1, beyond which the critics give no gradient. A larger mean is penalized.
TEMPERATURE_LOSS_WEIGHT = 1e-3

# From the mean, the standard deviation and the label, each `(subtasks, batch, action_size)`, to `(subtasks, batch)`.
ImitationLoss = Callable[[Tensor, Tensor, Tensor], Tensor]


@dataclass
class SacConfig:
    """The settings of soft actor-critic.

    Args:
        updates: SAC takes this many optimizer steps per rollout.
        batch_size: Each optimizer step of SAC uses this many transitions per subtask.
        discount: This is the discount factor per step.
        target_rate: Each update moves the target critics this fraction of the way to the critics.
        critic_lr: This is the critics' initial learning rate.
        critic_hidden: These are the widths of the critics' hidden layers.
        temperature: This is the initial weight of the entropy. With 0, the entropy is left out.
        target_noise: The temperature adapts so that the standard deviation of the actions is about this value.
        decay_from: After this fraction of the run, the learning rates fall linearly to 3% of their initial values.
    """

    updates: int = 64
    batch_size: int = 256
    discount: float = 0.97
    target_rate: float = 0.01
    critic_lr: float = 1e-3
    critic_hidden: tuple[int, ...] = (128, 128)
    temperature: float = 1e-3
    target_noise: float = 0.06
    decay_from: float = 0.4


def build_transitions(
    rollout: TensorDictBase, input_keys: Sequence[str], labels: Tensor, is_terminal: Tensor
) -> TensorDictBase:
    """Return the entries that the losses read, `(worlds, time)`.

    Args:
        rollout: The steps, `(worlds, time)`.
        input_keys: The observation groups that are concatenated to `inputs` and `next_inputs`.
        labels: The expert's actions, `(worlds, time, action_size)`.
        is_terminal: Where no value is bootstrapped, `(worlds, time, 1)`.
    """
    next_steps = rollout["next"]
    entries = {
        "action": rollout["action"],
        "label": labels,
        "reward": next_steps["reward"].squeeze(-1),
        "inputs": torch.cat([rollout[key] for key in input_keys], -1),
        "next_inputs": torch.cat([next_steps[key] for key in input_keys], -1),
        "terminal": is_terminal.squeeze(-1),
    }
    return TensorDict(entries, rollout.shape)


class SacNetworks(nn.Module):
    """What SAC learns apart from the policy. A run checkpoint holds it, and a policy file does not.

    Attributes:
        log_temperature: The logarithm of each subtask's temperature over the initial one, `(subtasks, 1)`.
        active_mask: This is 1 for each subtask whose training has begun, `(subtasks,)`.
        subtask_weights: This rank's share of each subtask's gradient, times the number of ranks, `(subtasks,)`. It is 0
            where this rank has no samples.
        reward_weight: This is 0 while the actors only imitate, and 1 otherwise.
    """

    active_mask: Tensor
    subtask_weights: Tensor
    reward_weight: Tensor

    def __init__(self, actor: MultiTaskGaussianActor, config: SacConfig) -> None:
        """Build the critics for the subtasks of `actor`."""
        super().__init__()
        input_size = actor.input_size + actor.action_size
        self.critics = TwinCritics(actor.task_count, input_size, config.critic_hidden, actor.group_size)
        self.target_critics = deepcopy(self.critics).requires_grad_(False)
        self.log_temperature = nn.Parameter(torch.zeros(actor.task_count, 1))
        self.register_buffer("active_mask", torch.zeros(actor.task_count))
        self.register_buffer("subtask_weights", torch.zeros(actor.task_count), persistent=False)
        self.register_buffer("reward_weight", torch.ones(()), persistent=False)


class _ActionSample(NamedTuple):
    action: Tensor
    mean: Tensor
    std: Tensor
    entropy: Tensor  # above that of `target_noise`


class SacLearner:
    """Updates the actors and their critics. It is no `nn.Module`, because the stage owns all of their parameters."""

    compiled_methods = ("compute_loss",)

    def __init__(
        self,
        actor: MultiTaskGaussianActor,
        networks: SacNetworks,
        config: SacConfig,
        lr: float,
        loop: OptimizationLoop,
        compute_imitation_loss: ImitationLoss,
    ) -> None:
        """Train `actor` with the initial learning rate `lr`, on the SAC objective plus an imitation loss."""
        self.actor = actor
        self.networks = networks
        self.config = config
        self.lr = lr
        self.loop = loop
        self.compute_imitation_loss = compute_imitation_loss
        self._average_parameters = get_ema_multi_avg_fn(1 - config.target_rate)

    def compute_loss(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Return the total loss of a batch of transitions, `(subtasks, batch)`, and two mean squared errors, `(2,)`.

        The first error is the critics', and the second is that of the mean action from the label.
        """
        networks = self.networks
        inputs = self.actor.normalizer(batch["inputs"])
        next_inputs = self.actor.normalizer(batch["next_inputs"])
        temperature = self.config.temperature * networks.log_temperature.detach().exp()
        with self.loop.use_mixed_precision():
            with torch.no_grad():
                next_sample = self._sample_actions(next_inputs)
                next_value = networks.target_critics(next_inputs, next_sample.action).amin(0)
                next_value = (next_value + temperature * next_sample.entropy).masked_fill(batch["terminal"], 0)
                target = batch["reward"] + self.config.discount * next_value
            critic_loss = (networks.critics(inputs, batch["action"]) - target).square().mean(0)
            sample = self._sample_actions(inputs)
            value = networks.critics(inputs, sample.action, frozen=True).amin(0) + temperature * sample.entropy

        saturation_loss = (sample.mean.abs() - MAX_FREE_MEAN).relu().square().sum(-1)
        temperature_loss = TEMPERATURE_LOSS_WEIGHT * networks.log_temperature * sample.entropy.detach()
        actor_loss = self.compute_imitation_loss(sample.mean, sample.std, batch["label"]) + saturation_loss
        actor_loss = actor_loss + networks.reward_weight * (temperature_loss - value)
        weights = networks.subtask_weights
        total_loss = ((critic_loss + actor_loss).mean(-1) * weights).sum()
        label_error = (sample.mean - batch["label"]).square().mean(-1)
        errors = torch.stack((critic_loss, label_error)).detach().mean(-1)
        return total_loss, errors @ weights / weights.sum()

    def update_networks(self, batch: dict[str, Tensor]) -> Tensor:
        """Take one optimizer step, move the target critics, and return the errors of `compute_loss`."""
        loss, errors = self.compute_loss(batch)
        self.loop.step_optimizer(loss, MAX_GRADIENT_NORM)
        target_parameters = list(self.networks.target_critics.parameters())
        self._average_parameters(target_parameters, list(self.networks.critics.parameters()), None)
        return errors

    def update_policy(self, replay: ReplayBuffers, buffer_names: Sequence[str], progress: float) -> TrainingMetrics:
        """Train each subtask whose buffer holds a transition on any rank. This is progressive policy expansion.

        Args:
            replay: The buffers, which hold the results of `build_transitions`.
            buffer_names: The name of each subtask's buffer.
            progress: The completed fraction of the run.
        """
        config = self.config
        networks = self.networks
        filled_names = [name for name in buffer_names if name in replay.buffers]
        empty_rank_count = distributed.all_reduce_sum(torch.tensor(0 if filled_names else 1))
        if empty_rank_count:
            return {}
        has_samples = torch.tensor([float(name in filled_names) for name in buffer_names])
        rank_counts = distributed.all_reduce_sum(has_samples)
        networks.active_mask.copy_(rank_counts > 0)
        networks.subtask_weights.copy_(has_samples * distributed.get_world_size() / rank_counts.clamp(min=1))

        decay = compute_lr_decay(progress, config.decay_from, FINAL_LR_FACTOR)
        self.loop.set_learning_rate(ACTOR_GROUP, self.lr * decay)
        self.loop.set_learning_rate(CRITIC_GROUP, config.critic_lr * decay)
        # A subtask without samples gets those of another, so that shapes are constant. Its weight is 0.
        source_names = [name if name in filled_names else filled_names[0] for name in buffer_names]
        batch_size = distributed.divide_across_ranks(config.batch_size)
        batches = replay.sample_stacked_batches(source_names, config.updates, batch_size)
        critic_error, label_error = torch.stack([self.update_networks(batch) for batch in batches]).mean(0)
        return {
            "sac/critic_loss": critic_error,
            "imitation/loss": label_error,
            "sac/temperature": config.temperature * networks.log_temperature.detach().exp().mean(),
            "sac/experts": networks.active_mask.sum(),
        }

    def _sample_actions(self, normalized_inputs: Tensor) -> _ActionSample:
        learned_mask = self.actor.learned_mask
        mean, std = self.actor.compute_distributions(normalized_inputs)
        entropy = ((std / self.config.target_noise).log() * learned_mask).sum(-1)
        action = mean + std * torch.randn_like(mean) * learned_mask
        return _ActionSample(action, mean, std, entropy)
