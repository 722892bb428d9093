"""Trains a teacher with one actor per subtask, by multi-task SAC with progressive policy expansion."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Protocol, cast, override

import torch
from tensordict import TensorDictBase
from torch import Tensor

from locograsp.control.joint_action import JointActionConfig, JointDeltaAction
from locograsp.networks.gaussian_actor import GaussianActorConfig, MultiTaskGaussianActor
from locograsp.policies.policy import EnvironmentModules
from locograsp.policies.types.low_level import LowLevelPolicy
from locograsp.policies.types.subtask_teacher import SubtaskTeacherPolicy
from locograsp.tasks.stages import OptionValues, UnusedOption
from locograsp.training.algorithms.optimization import TrainingMetrics, get_valid_mask
from locograsp.training.algorithms.sac import SacConfig, build_transitions
from locograsp.training.algorithms.schedules import compute_expert_share, mix_expert_actions
from locograsp.training.data.rollouts import RolloutDataModule
from locograsp.training.stages.sac import SacStage
from locograsp.utils.distributed import all_reduce_sum


class SubtaskSetup(Protocol):
    """What the stage needs from its task's `TrainingSetup`.

    Attributes:
        subtask_keys: The name of each subtask, in the order of the values of the `subtask` observation group.
    """

    subtask_keys: ClassVar[tuple[str, ...]]

    def make_behavior_priors(self) -> Tensor:
        """Return the actions that each subtask fixes, `(subtasks, action_size)`, with NaN for those it learns."""

    def make_imitation_mask(self, imitate_retraction: bool) -> Tensor:
        """Return 1 for each action that follows the scripted expert, else 0, `(subtasks, action_size)`."""


@dataclass
class BehaviorCloningConfig:
    """The imitation of the scripted expert, before SAC and beside it.

    Args:
        weight: This is the weight of the squared distance from the scripted expert's action. With 0, only SAC trains.
        alone: In this first fraction of the run, the actors only imitate, while the critics are trained.
        drives: Between these two fractions of the run, control of the worlds passes from the scripted expert to the
            teacher.
        retract: If true, the teacher also imitates how the scripted expert retracts the arm while it carries the cube.
    """

    weight: float = 1.0
    alone: float = 0.5
    drives: tuple[float, float] = (0.05, 0.2)
    retract: bool = True


class SubtaskTeacherStage(SacStage):
    """Trains a `SubtaskTeacherPolicy` over a frozen low level.

    Attributes:
        imitation_mask: This is 1 for each action that follows the scripted expert, `(subtasks, 1, action_size)`.
    """

    uses_scripted_expert = True
    policy: SubtaskTeacherPolicy
    imitation_mask: Tensor

    def __init__(
        self,
        data: RolloutDataModule,
        network: GaussianActorConfig,
        commander: JointActionConfig,
        sac: SacConfig,
        script: BehaviorCloningConfig,
        low_level: str = "",
        lr: float = 1.5e-3,
    ) -> None:
        """Build an untrained teacher.

        Args:
            data: This is the source of the rollouts.
            network: These options set the sizes of each subtask's actor.
            commander: These options set how actions become commands.
            sac: These options configure SAC.
            script: These options configure the imitation of a scripted expert.
            low_level: This is the low-level policy. The default is the latest finished run, or else the shipped one.
            lr: This is the actors' initial learning rate.
        """
        super().__init__(data, sac, lr)
        self.behavior_cloning = script
        self.task_setup = cast(SubtaskSetup, data.task_settings.setup)
        low_level_policy = self.load_stage_policy("low_level", low_level, LowLevelPolicy)
        controller = low_level_policy.low_level
        sample_task = self.make_sample_task(EnvironmentModules(controller, JointDeltaAction(controller, commander)))
        priors = self.task_setup.make_behavior_priors().tolist()
        self.policy = self.build_policy(
            SubtaskTeacherPolicy,
            low_level_policy,
            action=commander,
            network=network,
            privileged_size=sample_task.observation_shapes["privileged"][0],
            behavior_priors=[[None if math.isnan(value) else value for value in row] for row in priors],
        )
        self.build_critics()
        imitation_mask = self.task_setup.make_imitation_mask(script.retract)
        self.register_buffer("imitation_mask", imitation_mask.unsqueeze(1), persistent=False)

    @classmethod
    @override
    def find_unused_options(cls, values: OptionValues) -> Iterator[UnusedOption]:
        yield from super().find_unused_options(values)
        if values["model.script.weight"] == 0:
            for key in ("model.script.drives", "model.script.retract"):
                yield UnusedOption(key, "while --model.script.weight is 0")

    @property
    @override
    def actor_network(self) -> MultiTaskGaussianActor:
        return self.policy.actor_network

    @property
    @override
    def expert_share(self) -> float:
        if not self.behavior_cloning.weight:
            return 0.0
        return compute_expert_share(self.progress, self.behavior_cloning.drives)

    @override
    def compute_imitation_loss(self, mean: Tensor, std: Tensor, label: Tensor) -> Tensor:
        return self.behavior_cloning.weight * (self.imitation_mask * (mean - label).square()).sum(-1)

    @override
    def select_action(self, step: TensorDictBase) -> TensorDictBase:
        subtask = step["subtask"]
        mean, std = self.actor_network.compute_selected_distribution(step["proprio"], step["privileged"], subtask)
        if self.behavior_cloning.weight:
            is_imitated = self.imitation_mask[subtask[:, 0], 0] > 0
            expert_action = torch.where(is_imitated, step["script"], mean)
            mean = mix_expert_actions(mean, expert_action, self.expert_share)
        return step.set("action", mean + std * torch.randn_like(mean))

    @override
    def training_step(self, rollout: TensorDictBase) -> TrainingMetrics:
        subtask_keys = self.task_setup.subtask_keys
        replay = self.data.replay
        # Each subtask is a decision process of its own, which ends when the robot advances or falls back.
        is_terminal = rollout["next", "terminated"] | (rollout["next", "subtask"] != rollout["subtask"])
        transitions = build_transitions(rollout, ("proprio", "privileged"), rollout["script"], is_terminal)
        is_valid = get_valid_mask(rollout)
        for subtask_index, key in enumerate(subtask_keys):
            is_in_subtask = rollout["subtask"].squeeze(-1) == subtask_index
            replay.add_rows(key, transitions[is_in_subtask & is_valid], is_saved=True)

        is_early = self.progress < self.behavior_cloning.alone
        only_imitates = is_early and self.behavior_cloning.weight > 0
        self.sac_networks.reward_weight.fill_(0.0 if only_imitates else 1.0)
        # The subtasks share these statistics. Once they are fixed, a later subtask cannot disturb an earlier one.
        if is_early or self.current_epoch == 0:
            self.actor_network.normalizer.update_statistics(transitions["inputs"].flatten(0, 1), all_reduce_sum)
        return self.learner.update_policy(replay, subtask_keys, self.progress)
