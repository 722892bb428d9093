"""Proximal policy optimization (PPO), for any feed-forward or recurrent actor that writes a mean action."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from tensordict import NestedKey, TensorDict, TensorDictBase
from tensordict.nn import (
    ProbabilisticTensorDictModule,
    ProbabilisticTensorDictSequential,
    TensorDictModule,
    TensorDictModuleBase,
)
from torch import Tensor, nn
from torch.distributions import Independent, Normal
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value.functional import generalized_advantage_estimate

from locograsp.networks.critics import ValueCritic
from locograsp.policies.actor import IS_INIT_KEY
from locograsp.training.algorithms.optimization import (
    ACTOR_GROUP,
    CRITIC_GROUP,
    BatchTransform,
    OptimizationLoop,
    TrainingMetrics,
    get_valid_mask,
)
from locograsp.training.algorithms.schedules import compute_lr_decay
from locograsp.utils import distributed

FINAL_LR_FACTOR = 0.1
ADVANTAGE_EPSILON = 1e-8
KL_RATIO_RANGE = (0.5, 1.5)  # The learning rate changes by the square root of the target KL over the measured one.
ADAPTIVE_LR_FACTOR_RANGE = (0.01, 1.0)


@dataclass
class PpoConfig:
    """The settings of proximal policy optimization.

    Args:
        epochs: PPO makes this many passes over each rollout.
        minibatches: Each pass is split into this many minibatches.
        discount: This is the discount factor per step.
        gae_lambda: This is the λ of generalized advantage estimation.
        clip: The probability ratio is clipped to within this distance of 1.
        entropy: This is the weight of the entropy bonus.
        kl_target: The actor's learning rate adapts to reach this KL divergence per rollout, but never exceeds `lr`.
            With null, the learning rate does not adapt.
        critic_lr: This is the critic's initial learning rate.
        decay_from: After this fraction of the run, both learning rates fall linearly to 10% of their initial values.
        noise: This is the initial standard deviation of the actions.
        min_noise: This is the minimum standard deviation of the actions.
        critic_hidden: These are the widths of the critic's hidden layers.
        critic_activation: The critic's activation function is `relu` or `elu`.
        bfloat16: If true, PPO uses bfloat16 where the run allows it. Its rounding error exceeds the updates of a
            learning rate far below 1e-3.
    """

    epochs: int = 4
    minibatches: int = 4
    discount: float = 0.99
    gae_lambda: float = 0.95
    clip: float = 0.2
    entropy: float = 0.0
    kl_target: float | None = 0.015
    critic_lr: float = 1e-3
    decay_from: float = 0.7
    noise: float = 0.6
    min_noise: float = 0.15
    critic_hidden: tuple[int, ...] = (128, 128)
    critic_activation: str = "relu"
    bfloat16: bool = False


class DiagonalGaussian(Independent):
    """A Gaussian with independent components. It skips torch's argument checks, which would wait for a GPU."""

    def __init__(self, loc: Tensor, scale: Tensor) -> None:
        """Take the mean and the standard deviation, each `(..., action_size)`."""
        super().__init__(Normal(loc, scale, validate_args=False), 1, validate_args=False)


class ActionNoise(nn.Module):
    """One learned standard deviation per action, which does not depend on the observation."""

    def __init__(self, action_size: int, initial_std: float, min_std: float) -> None:
        """Start every standard deviation at `initial_std`."""
        super().__init__()
        self.log_std = nn.Parameter(torch.full((action_size,), initial_std).log())
        self.min_std = min_std

    def forward(self, mean: Tensor) -> Tensor:
        """Return the standard deviation, in the shape of `mean`."""
        return self.log_std.exp().clamp(min=self.min_std).expand_as(mean)


class PpoNetworks(nn.Module):
    """What PPO learns apart from the policy. A run checkpoint holds it, and a policy file does not.

    Attributes:
        adaptive_lr_factor: The factor on the actor's learning rate that the KL divergence has adapted.
    """

    adaptive_lr_factor: Tensor

    def __init__(self, critic_input_size: int, action_size: int, config: PpoConfig) -> None:
        """Build the action noise and the critic."""
        super().__init__()
        self.noise = ActionNoise(action_size, config.noise, config.min_noise)
        self.critic = ValueCritic(critic_input_size, config.critic_hidden, config.critic_activation)
        self.register_buffer("adaptive_lr_factor", torch.ones(()))


def compute_advantages(
    rollout: TensorDictBase, value: Tensor, next_value: Tensor, config: PpoConfig
) -> tuple[Tensor, Tensor]:
    """Return the advantages and the value targets, each `(worlds, time, 1)`.

    A time-out bootstraps from `next_value`. A diverged step has zero advantage, and passes nothing to earlier steps.
    """
    next_steps = rollout["next"]
    diverged = next_steps["diverged"]
    reward = torch.where(diverged, value, next_steps["reward"])
    terminated = next_steps["terminated"] | diverged
    return generalized_advantage_estimate(
        config.discount, config.gae_lambda, value, next_value, reward, next_steps["done"], terminated
    )


class PpoLearner:
    """Updates an actor and its critic. It is no `nn.Module`, because the stage owns all of their parameters.

    A row of a training batch is one step for a feed-forward actor, and one world's sequence for a recurrent one.

    Attributes:
        actor: Samples `action`, and writes `loc`, `scale` and `action_log_prob`.
        loss_module: TorchRL's clipped objective.
        is_recurrent: Whether the actor carries state from step to step.
    """

    compiled_methods: tuple[str, ...]

    def __init__(
        self,
        mean_module: TensorDictModuleBase,
        networks: PpoNetworks,
        critic_keys: Sequence[str],
        config: PpoConfig,
        lr: float,
        loop: OptimizationLoop,
        encode_inputs: BatchTransform | None = None,
        compute_auxiliary_loss: Callable[[TensorDictBase], Tensor] | None = None,
    ) -> None:
        """Build the stochastic actor and the objective.

        Args:
            mean_module: A module that writes the mean action to `loc`.
            networks: The action noise and the critic.
            critic_keys: The observation groups that the critic reads.
            config: The settings.
            lr: The actor's maximum learning rate.
            loop: The owner of the optimizer.
            encode_inputs: Adds to a minibatch the entries that the actor and the auxiliary loss share.
            compute_auxiliary_loss: Returns a term that is added to the loss of a minibatch.
        """
        self.networks = networks
        self.critic_keys = tuple(critic_keys)
        self.config = config
        self.lr = lr
        self.loop = loop
        self.encode_inputs = encode_inputs
        self.compute_auxiliary_loss = compute_auxiliary_loss
        self.is_recurrent = IS_INIT_KEY in mean_module.in_keys
        # The compiler would trace every time step of a recurrent actor, which takes longer than it saves.
        self.compiled_methods = () if self.is_recurrent else ("compute_loss",)
        self.actor = ProbabilisticTensorDictSequential(
            mean_module,
            TensorDictModule(networks.noise, ["loc"], ["scale"]),
            ProbabilisticTensorDictModule(
                ["loc", "scale"],
                ["action"],
                distribution_class=DiagonalGaussian,
                return_log_prob=True,
                log_prob_key="action_log_prob",
            ),
        )
        self.loss_module = ClipPPOLoss(
            self.actor,
            TensorDictModule(networks.critic, list(critic_keys), ["state_value"]),
            clip_epsilon=config.clip,
            entropy_bonus=False,  # `compute_loss` adds it, which for `ActionNoise` is one short sum.
            critic_coeff=1.0,
            loss_critic_type="l2",
            functional=False,
            log_explained_variance=False,
        )

    def compute_values(self, steps: TensorDictBase) -> Tensor:
        """Return the critic's value of each step, `(..., 1)`."""
        return self.networks.critic(*(steps[key] for key in self.critic_keys))

    @torch.no_grad()
    def build_training_batch(self, rollout: TensorDictBase, keys: Sequence[NestedKey] = ()) -> TensorDictBase:
        """Update the critic's normalization, and return the rows of `rollout` with normalized advantages.

        The batch holds `keys` and what the losses read. Its size does not depend on how many steps diverged: a flat
        batch repeats valid steps in their stead, and in a sequence they have zero advantage.
        """
        critic_inputs = torch.cat([rollout[key] for key in self.critic_keys], -1)
        self.networks.critic.normalizer.update_statistics(critic_inputs.flatten(0, 1), distributed.all_reduce_sum)
        value = self.compute_values(rollout)
        advantage, value_target = compute_advantages(
            rollout, value, self._compute_next_values(rollout, value), self.config
        )
        batch = rollout.select(*self.critic_keys, *keys, "action", "action_log_prob")
        batch.update({"advantage": advantage, "value_target": value_target})
        is_valid = get_valid_mask(rollout)
        if self.is_recurrent:
            advantage = _normalize_advantages(advantage, advantage[is_valid])
            return batch.set("advantage", advantage.masked_fill(~is_valid.unsqueeze(-1), 0))
        batch = batch.reshape(-1)
        valid_rows = is_valid.flatten().nonzero().squeeze(-1)
        if len(valid_rows) < len(batch):
            batch = batch[valid_rows[torch.arange(len(batch), device=valid_rows.device) % len(valid_rows)]]
        return batch.set("advantage", _normalize_advantages(batch["advantage"], batch["advantage"]))

    def _compute_next_values(self, rollout: TensorDictBase, value: Tensor) -> Tensor:
        """Reuse the following step's value, except at the end of an episode and of the rollout."""
        next_steps = rollout["next"]
        next_value = value.roll(-1, 1)
        is_boundary = next_steps["done"].squeeze(-1).clone()
        is_boundary[:, -1] = True
        next_value[is_boundary] = self.compute_values(next_steps.select(*self.critic_keys)[is_boundary])
        return next_value

    def sample_minibatches(
        self, batch: TensorDictBase, epoch_count: int, fraction: float = 1.0
    ) -> list[TensorDictBase]:
        """Split a random `fraction` of the rows into equal minibatches, and list them `epoch_count` times."""
        minibatch_count = self.config.minibatches
        row_count = max(int(fraction * len(batch)) // minibatch_count, 1)
        columns: dict[Any, Any] = dict(batch.items(include_nested=True, leaves_only=True))
        order = torch.randperm(len(batch), device=self.networks.adaptive_lr_factor.device)
        minibatches: list[TensorDictBase] = []
        for rows in order[: row_count * minibatch_count].split(row_count):
            entries = {key: column.index_select(0, rows) for key, column in columns.items()}
            minibatches.append(TensorDict(entries, (len(rows), *batch.shape[1:])))
        return minibatches * epoch_count

    def compute_loss(self, minibatch: TensorDictBase) -> tuple[Tensor, Tensor]:
        """Return the total loss, and the critic's part of it."""
        noise = self.networks.noise
        with self.loop.use_mixed_precision(self.config.bfloat16):
            minibatch = self._encode_minibatch(minibatch)
            losses = self.loss_module.forward(minibatch)  # A call would add the exploration-mode hooks.
            entropy = noise(noise.log_std).log().sum()  # up to a constant
            total_loss = losses["loss_objective"] + losses["loss_critic"] - self.config.entropy * entropy
            if self.compute_auxiliary_loss is not None:
                total_loss = total_loss + self.compute_auxiliary_loss(minibatch)
            return total_loss, losses["loss_critic"].detach()

    def update_critic(self, batch: TensorDictBase) -> TrainingMetrics:
        """Train only the critic on a batch from `build_training_batch`."""
        for minibatch in self.sample_minibatches(batch, self.config.epochs):
            loss = nn.functional.mse_loss(self.compute_values(minibatch), minibatch["value_target"])
            self.loop.step_optimizer(loss)
        return {"ppo/critic_loss": loss.detach()}

    def update_policy(self, batch: TensorDictBase, progress: float) -> TrainingMetrics:
        """Train the actor and the critic on a batch from `build_training_batch`, and adapt the learning rate."""
        config = self.config
        lr_factor = self.networks.adaptive_lr_factor
        decay = compute_lr_decay(progress, config.decay_from, FINAL_LR_FACTOR)
        actor_lr = self.lr * min(decay, float(lr_factor))
        self.loop.set_learning_rate(ACTOR_GROUP, actor_lr)
        self.loop.set_learning_rate(CRITIC_GROUP, config.critic_lr * decay)
        for minibatch in self.sample_minibatches(batch, config.epochs):
            loss, critic_loss = self.compute_loss(minibatch)
            self.loop.step_optimizer(loss)

        kl_divergence = self._estimate_kl_divergence(minibatch)
        if config.kl_target:
            lr_factor.mul_((config.kl_target / kl_divergence).clamp(*KL_RATIO_RANGE).sqrt())
            lr_factor.clamp_(*ADAPTIVE_LR_FACTOR_RANGE)
        return {
            "ppo/critic_loss": critic_loss,
            "ppo/divergence": kl_divergence,
            "ppo/lr": actor_lr,
            "ppo/noise": self.networks.noise.log_std.detach().exp().mean(),
        }

    def _encode_minibatch(self, minibatch: TensorDictBase) -> TensorDictBase:
        minibatch = minibatch.copy()
        return minibatch if self.encode_inputs is None else self.encode_inputs(minibatch)

    @torch.no_grad()
    def _estimate_kl_divergence(self, minibatch: TensorDictBase) -> Tensor:
        """Return the divergence from the policy that collected `minibatch`, averaged over all ranks."""
        with self.loop.use_mixed_precision(self.config.bfloat16):
            distribution = self.actor.get_dist(self._encode_minibatch(minibatch))
            log_ratio = distribution.log_prob(minibatch["action"]) - minibatch["action_log_prob"]
            local_divergence = (log_ratio.expm1() - log_ratio).mean()
        return distributed.all_reduce_sum(local_divergence) / distributed.get_world_size()


def _normalize_advantages(advantage: Tensor, samples: Tensor) -> Tensor:
    """Standardize `advantage` by the mean and the standard deviation of `samples`."""
    return (advantage - samples.mean()) / (samples.std(correction=0) + ADVANTAGE_EPSILON)
