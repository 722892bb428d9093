"""Distills a teacher into a student that reads masks and masked depth, by DAgger."""

from dataclasses import replace
from functools import cached_property
from typing import override

import torch
from tensordict import TensorDictBase
from torch import Tensor

from locograsp.control.depth_features import DepthFeatureConfig
from locograsp.errors import InputError
from locograsp.networks.actors import StudentActorConfig
from locograsp.policies.actor import PolicyActor
from locograsp.policies.policy import EnvironmentModules
from locograsp.policies.types.depth_student import DepthStudentPolicy
from locograsp.policies.types.shape_teacher import ShapeTeacherPolicy
from locograsp.training.algorithms.dagger import DaggerConfig
from locograsp.training.data.rollouts import RolloutDataModule
from locograsp.training.stages.dagger import DaggerStage
from locograsp.utils.distributed import all_reduce_sum


class DepthStudentStage(DaggerStage):
    """Trains a `DepthStudentPolicy` on the labels of a frozen `ShapeTeacherPolicy`."""

    inherited_arguments = {"network": "network", "vision": "perception"}
    excluded_next_keys = ("images",)
    uses_scripted_expert = False
    policy: DepthStudentPolicy

    def __init__(
        self,
        data: RolloutDataModule,
        network: StudentActorConfig,
        vision: DepthFeatureConfig,
        imitation: DaggerConfig,
        teacher: str = "",
        init: str = "",
        lr: float = 1e-3,
        noise: float = 0.05,
        label_limit: float = 1.2,
        base: str = "legs",
    ) -> None:
        """Build an untrained student, or load one to fine-tune.

        Args:
            data: This is the source of the rollouts.
            network: These options set the sizes of the actor.
            vision: These options set how masks and depth become observations.
            imitation: These options configure DAgger.
            teacher: This is the teacher policy. The default is the latest finished run, or else the shipped one.
            init: This is a student to fine-tune. It brings its own network and vision.
            lr: This is the initial learning rate.
            noise: Noise with this standard deviation is added to the actions, so that more states get labels.
            label_limit: Labels are clipped at this magnitude. Actions saturate at 1, so larger ones waste capacity.
            base: The teacher must have this base, so that a baseline's teacher is never used by mistake.
        """
        super().__init__(data, imitation, lr, noise, label_limit)
        self.is_fine_tuning = bool(init)
        self.teacher = self.load_stage_policy("teacher", teacher, ShapeTeacherPolicy)
        action = self.teacher.config.action
        if action.base != base:
            raise InputError(
                f"{teacher} has the base {action.base}, and --model.base is {base}; name another --model.teacher"
            )
        initial_policy = self._load_initial_policy(init) if init else None
        if initial_policy is not None:
            vision = initial_policy.config.perception
            network = initial_policy.config.network
        self.policy = self.build_policy(
            DepthStudentPolicy, self.teacher, action=action, perception=vision, network=network
        )
        if initial_policy is not None:
            self.policy.actor_network.load_state_dict(initial_policy.actor_network.state_dict())

    def _load_initial_policy(self, path: str) -> DepthStudentPolicy:
        policy = self.load_stage_policy("init", path, DepthStudentPolicy)
        robot = self.teacher.robot
        if policy.robot.name != robot.name or policy.robot.description != robot.description:
            raise InputError(
                f"{path} is for {policy.robot.name}, and the teacher for another robot; name a matching --model.teacher"
            )
        return policy

    @cached_property
    def teacher_actor(self) -> PolicyActor:
        """The teacher as a TensorDict module. A cached property is not registered as a second submodule."""
        return self.teacher.actor("label")

    @override
    def get_environment_modules(self) -> EnvironmentModules:
        """Return the student's modules, with those that give the teacher its observations."""
        teacher_modules = self.teacher.get_environment_modules()
        return replace(
            self.policy.get_environment_modules(),
            shape_encoder=teacher_modules.shape_encoder,
            observe_shape=teacher_modules.observe_shape,
        )

    @override
    def compute_labels(self, step: TensorDictBase) -> Tensor:
        return self.teacher_actor(step)["label"]

    @override
    def update_normalization(self, rollout: TensorDictBase) -> None:
        if not self.is_fine_tuning:  # New statistics would change the actions of a trained policy.
            inputs = torch.cat((rollout["proprio"], rollout["geometry"]), -1)
            self.policy.actor_network.normalizer.update_statistics(inputs.flatten(0, 1), all_reduce_sum)
