"""Trains a teacher on privileged state and shape features: DAgger from a scripted expert first, and then PPO."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import override

import torch
from tensordict import TensorDictBase

from locograsp.control.end_effector_action import EndEffectorActionConfig, EndEffectorDeltaAction
from locograsp.control.low_level_config import LowLevelConfig
from locograsp.networks.actors import TeacherActorConfig
from locograsp.policies.policy import EnvironmentModules, copy_frozen_weights
from locograsp.policies.types.low_level import LowLevelPolicy
from locograsp.policies.types.shape_encoder import ShapeEncoderPolicy
from locograsp.policies.types.shape_teacher import ShapeTeacherPolicy
from locograsp.tasks.stages import OptionValues, UnusedOption
from locograsp.training.algorithms.dagger import DaggerConfig, DaggerLearner
from locograsp.training.algorithms.optimization import TrainingMetrics
from locograsp.training.algorithms.ppo import PpoConfig
from locograsp.training.algorithms.schedules import compute_expert_share, mix_expert_actions
from locograsp.training.data.rollouts import RolloutDataModule
from locograsp.training.stages.ppo import PpoStage
from locograsp.utils.distributed import all_reduce_sum

LEVEL_TRUNK_CROUCH_DROPS = {"floating": 0.15, "stationary": 0.08}  # how far these baselines lower a level trunk, in m
LEVEL_TRUNK_CROUCH_HEIGHT_FACTOR = 2  # A trunk that cannot pitch must crouch for higher goals.


@dataclass
class WarmStartConfig:
    """The imitation of the scripted expert before PPO. The critic is trained throughout.

    Args:
        share: The actor imitates the scripted expert in this first fraction of the run. With 0, only PPO trains it.
        critic_share: In this fraction of the run, which follows the imitation, only the critic is trained.
        lr: This is the actor's initial learning rate while it imitates.
        imitation: These options configure DAgger.
    """

    share: float = 0.2
    critic_share: float = 0.01
    lr: float = 1e-3
    imitation: DaggerConfig = field(default_factory=DaggerConfig)


def adapt_low_level_to_base(config: LowLevelConfig, base: str) -> LowLevelConfig:
    """Return the low level's config for `base`. With a level trunk, the legs only follow their reference."""
    if base not in LEVEL_TRUNK_CROUCH_DROPS:
        return config
    return replace(
        config,
        action_scale=0.0,
        crouch_pitch=0.0,
        crouch_drop=LEVEL_TRUNK_CROUCH_DROPS[base],
        crouch_below=LEVEL_TRUNK_CROUCH_HEIGHT_FACTOR * config.crouch_below,
    )


class ShapeTeacherStage(PpoStage):
    """Trains a `ShapeTeacherPolicy` over a frozen low level and a frozen shape encoder."""

    inherited_arguments = {"network": "network", "commander": "action"}
    stages_included_in_init = ("low_level", "shape_encoder")
    critic_keys = ("proprio", "privileged", "extras")
    policy: ShapeTeacherPolicy

    def __init__(
        self,
        data: RolloutDataModule,
        network: TeacherActorConfig,
        commander: EndEffectorActionConfig,
        ppo: PpoConfig,
        warm_start: WarmStartConfig,
        low_level: str = "",
        shape_encoder: str = "",
        init: str = "",
        lr: float = 3e-5,
    ) -> None:
        """Build an untrained teacher, or load one to fine-tune.

        Args:
            data: This is the source of the rollouts.
            network: These options set the sizes of the actor.
            commander: These options set how actions become commands.
            ppo: These options configure PPO.
            warm_start: These options configure the imitation of a scripted expert before PPO.
            low_level: This is the low-level policy. The default is the latest finished run, or else the shipped one.
            shape_encoder: This is the shape encoder. The default is the latest finished run, or else the shipped one.
            init: This is a teacher to fine-tune. It brings its own network, commander and earlier stages.
            lr: This is the actor's maximum learning rate under PPO.
        """
        super().__init__(data, ppo, lr)
        self.warm_start = warm_start
        self.uses_scripted_expert = warm_start.share > 0
        self.is_pretrained = bool(init) or self.uses_scripted_expert  # by the time that PPO starts
        if init:
            self.policy = self.load_stage_policy("init", init, ShapeTeacherPolicy)
            self.policy.actor_network.train().requires_grad_()
            self.build_critic(self.make_sample_task())
            return
        low_level_policy = self.load_stage_policy("low_level", low_level, LowLevelPolicy)
        encoder_policy = self.load_stage_policy("shape_encoder", shape_encoder, ShapeEncoderPolicy)
        controller = low_level_policy.low_level
        sample_task = self.make_sample_task(
            EnvironmentModules(controller, EndEffectorDeltaAction(controller, commander))
        )
        self.policy = self.build_policy(
            ShapeTeacherPolicy,
            low_level_policy,
            low_level=adapt_low_level_to_base(controller.config, commander.base),
            action=commander,
            shape_encoder=encoder_policy.config.shape_encoder,
            network=network,
            privileged_size=sample_task.observation_shapes["privileged"][0],
        )
        copy_frozen_weights(encoder_policy.shape_encoder, self.policy.shape_encoder)
        self.build_critic(sample_task)

    @classmethod
    @override
    def find_unused_options(cls, values: OptionValues) -> Iterator[UnusedOption]:
        yield from super().find_unused_options(values)
        if values["model.warm_start.share"] == 0:
            for key in ("model.warm_start.lr", "model.warm_start.imitation", "data.replay_size"):
                yield UnusedOption(key, "while --model.warm_start.share is 0")
            if not values["model.init"]:
                yield UnusedOption("model.warm_start.critic_share", "without a warm start or --model.init")
        if not values["model.network.shape"]:
            yield UnusedOption("model.network.shape_hidden", "while --model.network.shape is false")

    @cached_property
    def imitation_learner(self) -> DaggerLearner:
        """The algorithm of the warm start."""
        warm_start = self.warm_start
        return DaggerLearner(self.policy.actor(), warm_start.imitation, warm_start.lr, self.data.replay, self)

    @property
    def is_imitating(self) -> bool:
        """Whether this iteration is part of the warm start."""
        return self.progress < self.warm_start.share

    @property
    def imitation_progress(self) -> float:
        """The completed fraction of the warm start."""
        return self.progress / self.warm_start.share

    @property
    @override
    def expert_share(self) -> float:
        if not self.is_imitating:
            return 0.0
        return compute_expert_share(self.imitation_progress, self.warm_start.imitation.expert_drives)

    @override
    def select_action(self, step: TensorDictBase) -> TensorDictBase:
        step = super().select_action(step)
        if self.is_imitating:
            mean = mix_expert_actions(step["loc"], step["script"], self.expert_share)
            step["action"] = mean + step["action"] - step["loc"]  # The sampled noise is kept.
        return step

    @override
    def update_normalization(self, batch: TensorDictBase) -> None:
        # After a warm start the statistics stay fixed, because they would change the policy more than PPO does.
        if self.is_imitating or not self.is_pretrained:
            inputs = torch.cat((batch["proprio"], batch["privileged"]), -1)
            self.policy.actor_network.normalizer.update_statistics(inputs, all_reduce_sum)

    @override
    def training_step(self, rollout: TensorDictBase) -> TrainingMetrics:
        batch = self.build_training_batch(rollout)
        if self.is_pretrained and self.progress < self.warm_start.share + self.warm_start.critic_share:
            metrics = self.learner.update_critic(batch)
        else:
            metrics = self.learner.update_policy(batch, self.progress)
        self.update_normalization(batch)
        if self.is_imitating:
            loss = self.imitation_learner.update_policy(rollout, rollout["script"], self.imitation_progress)
            metrics["imitation/loss"] = loss
        return metrics
