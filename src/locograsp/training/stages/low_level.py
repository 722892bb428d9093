"""Trains a low level by PPO with regularized online adaptation (ROA), which is equation 7 of the VBC paper."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import override

import torch
from tensordict import TensorDictBase
from tensordict.nn import TensorDictModule
from torch import Tensor

from locograsp.control.low_level_config import LowLevelConfig
from locograsp.networks.layers import make_mlp
from locograsp.networks.low_level import LowLevelActor
from locograsp.policies.hierarchical import HierarchicalPolicyConfig
from locograsp.policies.types.low_level import LowLevelPolicy
from locograsp.robots import get_robot
from locograsp.robots.joint_parameters import read_joint_parameters
from locograsp.tasks.stages import OptionValues, UnusedOption
from locograsp.training.algorithms.optimization import TrainingMetrics
from locograsp.training.algorithms.ppo import PpoConfig, PpoLearner
from locograsp.training.algorithms.schedules import compute_linear_ramp
from locograsp.training.data.rollouts import RolloutDataModule
from locograsp.training.stages.ppo import PpoStage

PRIVILEGED_ENCODER_WIDTH = 64
HISTORY_FRACTION_BESIDE_PPO = 0.25  # Consecutive histories overlap, so a part of them is enough.


@dataclass
class AdaptationConfig:
    """The settings of regularized online adaptation.

    Args:
        weight: This is the final weight of the loss that pulls the privileged latent towards the estimated latent.
        ramp: Between these two fractions of the run, the regularization weight rises from zero.
        every: Once in this many iterations, the actor uses the estimated latent, and only the history encoder is
            trained.
        always: If true, the history encoder is also trained briefly in the other iterations. Short runs need this.
        hand_over: Between these two fractions of the run, the actor's latent passes from the privileged one to the
            estimated one, which is what it has on the robot. With null, it stays the privileged one.
    """

    weight: float = 0.01
    ramp: tuple[float, float] = (0.1, 0.6)
    every: int = 20
    always: bool = True
    hand_over: tuple[float, float] | None = (0.5, 0.75)


def compute_latent_distance(latent: Tensor, target: Tensor) -> Tensor:
    """Return the mean Euclidean distance between two batches of latents. No gradient reaches `target`."""
    return (latent - target.detach()).norm(dim=-1).mean()


class LowLevelStage(PpoStage):
    """Trains the actor on a latent of the true physics, and a history encoder to estimate that latent.

    Attributes:
        estimate_weight: The weight of the estimated latent in the actor's latent.
        regularization_weight: The present weight of the regularization loss.
    """

    success_label = "no fall"
    excluded_next_keys = ("history",)
    critic_keys = ("proprio", "physics", "extras")
    policy: LowLevelPolicy
    estimate_weight: Tensor
    regularization_weight: Tensor

    def __init__(
        self,
        data: RolloutDataModule,
        controller: LowLevelConfig,
        ppo: PpoConfig,
        adaptation: AdaptationConfig,
        robot: str = "b1_z1",
        joint_parameters: str | None = None,
        lr: float = 1e-3,
    ) -> None:
        """Build an untrained low level.

        Args:
            data: This is the source of the rollouts.
            controller: These options configure the 50 Hz controller and its network.
            ppo: These options configure PPO.
            adaptation: These options set how the history encoder learns to replace the privileged encoder.
            robot: This is the name of a built-in robot, or the path of a robot file.
            joint_parameters: This is the path of a file from `locograsp identify`. Later stages inherit its values.
            lr: This is the actor's maximum learning rate.
        """
        super().__init__(data, ppo, lr)
        self.adaptation = adaptation
        # These are tensors because compiled code would treat a Python number as a constant.
        self.register_buffer("estimate_weight", torch.zeros(()), persistent=False)
        self.register_buffer("regularization_weight", torch.zeros(()), persistent=False)
        robot_model = get_robot(robot)
        joint_names = [servo.joint for servo in robot_model.servos]
        config = HierarchicalPolicyConfig(
            task_id=self.definition.task_id,
            stage=self.name,
            robot=robot_model.name,
            robot_description=robot_model.description,
            joint_parameters=read_joint_parameters(Path(joint_parameters), joint_names) if joint_parameters else {},
            low_level=controller,
        )
        self.policy = LowLevelPolicy(config)
        sample_task = self.make_sample_task()
        (physics_size,) = sample_task.observation_shapes["physics"]
        sizes = (physics_size, PRIVILEGED_ENCODER_WIDTH, controller.network.latent)
        self.privileged_encoder = make_mlp(sizes, controller.network.activation)
        self.build_critic(sample_task)

    @classmethod
    @override
    def find_unused_options(cls, values: OptionValues) -> Iterator[UnusedOption]:
        yield from super().find_unused_options(values)
        if values["model.controller.joint_commands"]:
            yield UnusedOption("model.controller.ik", "on an arm under joint commands")

    @property
    def actor_network(self) -> LowLevelActor:
        """The actor's MLP and its history encoder."""
        return self.policy.low_level.actor

    @property
    def is_adaptation_iteration(self) -> bool:
        """Whether this iteration trains only the history encoder."""
        return (self.current_epoch + 1) % self.adaptation.every == 0

    @override
    def make_learner(self) -> PpoLearner:
        return PpoLearner(
            TensorDictModule(self.actor_network, ["proprio", "latent"], ["loc"]),
            self.ppo_networks,
            self.critic_keys,
            self.ppo,
            self.lr,
            self,
            encode_inputs=self.encode_physics,
            compute_auxiliary_loss=self.compute_regularization_loss,
        )

    @override
    def configure_optimizers(self) -> torch.optim.Optimizer:
        actor_parameters = [*self.actor_network.mlp.parameters(), *self.privileged_encoder.parameters()]
        return self.make_optimizer(actor_parameters, list(self.actor_network.history_encoder.parameters()))

    @override
    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        adaptation = self.adaptation
        estimate_weight = compute_linear_ramp(self.progress, *adaptation.hand_over) if adaptation.hand_over else 0.0
        self.estimate_weight.fill_(1.0 if self.is_adaptation_iteration else estimate_weight)
        # Once PPO no longer trains the privileged encoder, the regularization would collapse the latent to a constant.
        regularization_weight = adaptation.weight * compute_linear_ramp(self.progress, *adaptation.ramp)
        self.regularization_weight.fill_(regularization_weight * (1 - estimate_weight))

    def encode_physics(self, steps: TensorDictBase) -> TensorDictBase:
        """Add `privileged_latent`, and the actor's `latent`, which interpolates it with `estimated_latent`."""
        privileged_latent = self.privileged_encoder(steps["physics"])
        steps.set("privileged_latent", privileged_latent)
        return steps.set("latent", privileged_latent.lerp(steps["estimated_latent"], self.estimate_weight))

    def compute_regularization_loss(self, minibatch: TensorDictBase) -> Tensor:
        """Return the loss that keeps the privileged latent close to what the history encoder can estimate."""
        distance = compute_latent_distance(minibatch["privileged_latent"], minibatch["estimated_latent"])
        return self.regularization_weight * distance

    def update_history_encoder(self, batch: TensorDictBase) -> TrainingMetrics:
        """Regress the history encoder on the privileged latent."""
        if self.is_adaptation_iteration:
            minibatches = self.learner.sample_minibatches(batch, self.ppo.epochs)
        else:
            minibatches = self.learner.sample_minibatches(batch, 1, HISTORY_FRACTION_BESIDE_PPO)
        for minibatch in minibatches:
            target = minibatch["privileged_latent"]
            with self.use_mixed_precision(self.ppo.bfloat16):
                estimated_latent = self.actor_network.history_encoder(minibatch["history"])
            loss = compute_latent_distance(estimated_latent, target)
            self.step_optimizer(loss)
        constant_estimate_loss = compute_latent_distance(target, target.mean(0))
        return {"adaptation/distance": loss.detach(), "adaptation/code_spread": constant_estimate_loss}

    @override
    def select_action(self, step: TensorDictBase) -> TensorDictBase:
        with self.use_mixed_precision(self.ppo.bfloat16):
            step.set("estimated_latent", self.actor_network.history_encoder(step["history"]))
            return self.learner.actor(self.encode_physics(step))

    @override
    def training_step(self, rollout: TensorDictBase) -> TrainingMetrics:
        adaptation_keys = ("history", "privileged_latent")
        batch = self.learner.build_training_batch(rollout, (*adaptation_keys, "estimated_latent"))
        metrics: TrainingMetrics = {}
        if self.is_adaptation_iteration or self.adaptation.always:
            metrics |= self.update_history_encoder(batch.select(*adaptation_keys))
        if not self.is_adaptation_iteration:
            metrics |= self.learner.update_policy(batch.exclude(*adaptation_keys), self.progress)
        return metrics
