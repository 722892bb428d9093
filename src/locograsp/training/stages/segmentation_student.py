"""Trains a student on RGB images: supervised segmentation and depth, and distillation-guided SAC on the predictions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, cast, override

import torch
from tensordict import TensorDictBase
from torch import Tensor

from locograsp.control.segmentation_features import SegmentationFeatureConfig
from locograsp.networks.gaussian_actor import GaussianActorConfig, MultiTaskGaussianActor
from locograsp.policies.actor import PolicyActor
from locograsp.policies.types.segmentation_student import SegmentationStudentPolicy
from locograsp.policies.types.subtask_teacher import SubtaskTeacherPolicy
from locograsp.tasks.task import Task
from locograsp.training.algorithms.optimization import CRITIC_GROUP, TrainingMetrics, get_valid_mask
from locograsp.training.algorithms.sac import SacConfig, build_transitions
from locograsp.training.algorithms.schedules import compute_expert_share
from locograsp.training.algorithms.segmentation import SegmentationLearner, SegmentationTrainingConfig
from locograsp.training.data.rollouts import RolloutDataModule
from locograsp.training.stages.sac import SacStage
from locograsp.utils.compilation import Compilable
from locograsp.utils.distributed import all_reduce_sum

SEGMENTATION_GROUP = CRITIC_GROUP + 1
POSE_BUFFER = "poses"
TRANSITION_BUFFER = "steps"
POSE_STRIDE = 4  # The poses of one step in this many are stored.
GOLDEN_RATIO_FRACTION = 0.6180339887  # The fractional parts of its multiples spread evenly over the unit interval.


class SegmentationSetup(Protocol):
    """What the stage needs from its task's `TrainingSetup`."""

    def is_before_lift(self, subtask: Tensor) -> Tensor:
        """Return where the values of the `subtask` observation group come before the object is lifted."""

    def render_training_batch(
        self, task: Task, body_poses: Tensor, max_shift: float, max_turn: float, max_zoom: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the images, class ids and depth of rows of the `poses` group, each with a new appearance."""


@dataclass
class DistillationConfig:
    """The distillation term of the student's objective, which is equation 2 of the SLIM paper.

    Args:
        weight: This is the weight of the KL divergence from the teacher, which the paper calls alpha.
        dispersion: This is the standard deviation around the teacher's mean action, which the paper calls sigma.
        teacher_share: At the end of the run, the teacher controls this fraction of the episodes.
        hand_over: Between these two fractions of the run, the teacher's fraction of the episodes falls from 1.
        alone: If true, the student is trained by distillation only, without the reward.
        swap_share: This fraction of the steps before the cube is lifted is stored with another step's basket features.
    """

    weight: float = 0.05
    dispersion: float = 0.05
    teacher_share: float = 0.15
    hand_over: tuple[float, float] = (0.22, 0.35)
    alone: bool = False
    swap_share: float = 0.0


def compute_teacher_divergence(label: Tensor, dispersion: float, mean: Tensor, std: Tensor) -> Tensor:
    """Return KL(teacher || student), summed over the actions. The teacher's Gaussian is centered on `label`.

    This is the closed form, because `torch.compile` cannot trace the dispatch in `torch.distributions.kl_divergence`.
    """
    mean_squared_error = dispersion**2 + (label - mean).square()
    return ((std / dispersion).log() + mean_squared_error / (2 * std.square()) - 0.5).sum(-1)


def swap_features(transitions: TensorDictBase, row_mask: Tensor, feature_mask: Tensor) -> None:
    """Replace some perception features of some transitions by those of random other transitions, in place.

    The basket is near only while the cube is carried. A student that sees no counterexample infers from a near basket
    that it holds the cube.

    Args:
        transitions: The result of `build_transitions`, `(count,)`, whose inputs end with the perception features.
        row_mask: The transitions to change, `(count,)`.
        feature_mask: The features to replace, `(feature_count,)`.
    """
    source_rows = torch.randperm(len(transitions), device=row_mask.device)
    is_replaced = row_mask.unsqueeze(-1) & feature_mask.to(row_mask.device)
    for key in ("inputs", "next_inputs"):
        features = transitions[key][:, -len(feature_mask) :]
        features.copy_(torch.where(is_replaced, features[source_rows], features))


class SegmentationStudentStage(SacStage):
    """Trains a `SegmentationStudentPolicy` with a frozen `SubtaskTeacherPolicy`."""

    excluded_next_keys = ("poses",)
    policy: SegmentationStudentPolicy

    def __init__(
        self,
        data: RolloutDataModule,
        network: GaussianActorConfig,
        sighting: SegmentationFeatureConfig,
        sac: SacConfig,
        distillation: DistillationConfig,
        perception: SegmentationTrainingConfig,
        teacher: str = "",
        lr: float = 1e-3,
    ) -> None:
        """Build an untrained student.

        Args:
            data: This is the source of the rollouts.
            network: These options set the sizes of the actor.
            sighting: These options configure the segmentation network, and how its output becomes observations.
            sac: These options configure SAC.
            distillation: These options configure the distillation term, which replaces the entropy.
            perception: These options configure the training of the segmentation network.
            teacher: This is the teacher policy. The default is the latest finished run, or else the shipped one.
            lr: This is the actor's initial learning rate.
        """
        super().__init__(data, sac, lr)
        self.distillation = distillation
        self.task_setup = cast(SegmentationSetup, data.task_settings.setup)
        self.teacher = self.load_stage_policy("teacher", teacher, SubtaskTeacherPolicy)
        self.policy = self.build_policy(
            SegmentationStudentPolicy,
            self.teacher,
            action=self.teacher.config.action,
            perception=sighting,
            network=network,
        )
        self.build_critics()
        self.sac_networks.reward_weight.fill_(0.0 if distillation.alone else 1.0)
        self.segmentation_learner = SegmentationLearner(
            self.policy.perception.network, perception, self, SEGMENTATION_GROUP
        )

    @cached_property
    def teacher_actor(self) -> PolicyActor:
        """The teacher as a TensorDict module. A cached property is not registered as a second submodule."""
        return self.teacher.actor("label")

    @property
    @override
    def actor_network(self) -> MultiTaskGaussianActor:
        return self.policy.actor_network

    @property
    @override
    def expert_share(self) -> float:
        return compute_expert_share(self.progress, self.distillation.hand_over, self.distillation.teacher_share)

    @override
    def list_learners(self) -> list[Compilable]:
        return [self.learner, self.segmentation_learner]

    @override
    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.make_optimizer(list(self.policy.perception.parameters()))

    @override
    def compute_imitation_loss(self, mean: Tensor, std: Tensor, label: Tensor) -> Tensor:
        return self.distillation.weight * compute_teacher_divergence(label, self.distillation.dispersion, mean, std)

    @override
    def select_action(self, step: TensorDictBase) -> TensorDictBase:
        """Let either the teacher or the student control each whole episode. Both explore with `dispersion`."""
        label = self.teacher_actor(step)["label"]
        mean, std = self.actor_network.compute_selected_distribution(step["proprio"], step["features"])
        is_teacher_episode = (step["episode"].double() * GOLDEN_RATIO_FRACTION).frac() < self.expert_share
        mean = torch.where(is_teacher_episode, label, mean)
        exploration_std = self.distillation.dispersion if self.distillation.weight else std  # Plain SAC has its own.
        return step.set("action", mean + exploration_std * torch.randn_like(mean))

    @override
    def training_step(self, rollout: TensorDictBase) -> TrainingMetrics:
        replay = self.data.replay
        is_valid = get_valid_mask(rollout)
        poses = rollout.select("poses")[:, ::POSE_STRIDE]
        replay.add_rows(POSE_BUFFER, poses[is_valid[:, ::POSE_STRIDE]], is_saved=True)
        metrics = self.segmentation_learner.update_network(self._sample_training_images, self.progress)
        if self.segmentation_learner.is_pretraining(self.progress):
            return metrics
        transitions = self._build_augmented_transitions(rollout, is_valid)
        replay.add_rows(TRANSITION_BUFFER, transitions, is_saved=True)
        self.actor_network.normalizer.update_statistics(transitions["inputs"], all_reduce_sum)
        return metrics | self.learner.update_policy(replay, [TRANSITION_BUFFER], self.progress)

    def _sample_training_images(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        config = self.segmentation_learner.config
        body_poses = self.data.replay.sample_rows(POSE_BUFFER, count)["poses"]
        images, class_ids, depth = self.task_setup.render_training_batch(
            self.data.task, body_poses, config.shift, config.turn, config.zoom
        )
        return images.to(self.device), class_ids.to(self.device), depth.to(self.device)

    def _build_augmented_transitions(self, rollout: TensorDictBase, is_valid: Tensor) -> TensorDictBase:
        input_keys = self.policy.observation_keys
        transitions = build_transitions(rollout, input_keys, rollout["label"], rollout["next", "terminated"])[is_valid]
        later_subtask = rollout["subtask"].maximum(rollout["next", "subtask"]).squeeze(-1)
        is_before_lift = self.task_setup.is_before_lift(later_subtask)[is_valid]
        is_swapped = is_before_lift & (torch.rand_like(transitions["reward"]) < self.distillation.swap_share)
        swap_features(transitions, is_swapped, self.policy.perception.make_basket_feature_mask())
        return transitions
