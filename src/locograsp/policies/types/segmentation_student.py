"""A student that moves arm joints, from the segmentation and depth that it predicts for an RGB image."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from locograsp.control.joint_action import JointActionConfig, JointDeltaAction
from locograsp.control.segmentation_features import SegmentationFeatureConfig, SegmentationFeatureExtractor
from locograsp.control.types import State
from locograsp.networks.gaussian_actor import GaussianActorConfig, MultiTaskGaussianActor
from locograsp.policies.hierarchical import DeployablePolicy, HierarchicalPolicyConfig


@dataclass(kw_only=True)
class SegmentationStudentPolicyConfig(HierarchicalPolicyConfig):
    """The config of a `SegmentationStudentPolicy`.

    Args:
        action: How actions become commands.
        perception: The U-Net, and how its output becomes the `features` group.
        network: The sizes of the actor.
    """

    action: JointActionConfig
    perception: SegmentationFeatureConfig
    network: GaussianActorConfig


class SegmentationStudentPolicy(DeployablePolicy[SegmentationStudentPolicyConfig]):
    """One Gaussian actor on proprioception and on features of a U-Net's predictions."""

    type_id = "segmentation_student"
    config_class = SegmentationStudentPolicyConfig
    observation_keys = ("proprio", "features")
    perception: SegmentationFeatureExtractor

    def __init__(self, config: SegmentationStudentPolicyConfig) -> None:
        """Build the action term, the perception and the actor."""
        super().__init__(config)
        self.action_term = JointDeltaAction(self.low_level, config.action)
        self.perception = SegmentationFeatureExtractor(self.robot, config.perception)
        input_size = self.action_term.observation_size + self.perception.observation_shapes["features"][0]
        # Every action is learned, because a behavior prior would tell the student its subtask.
        priors = torch.full((1, self.action_term.action_size), torch.nan)
        self.actor_network = MultiTaskGaussianActor(input_size, priors, config.network)

    def compute_action(self, observations: Mapping[str, Tensor], state: State) -> tuple[Tensor, State]:
        """Return the mean action. The perception stacks the frames, so the actor has no state."""
        return self.actor_network(*(observations[key] for key in self.observation_keys)), state
