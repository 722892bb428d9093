"""A student that moves a gripper goal, from the target's mask and masked depth."""

from collections.abc import Mapping
from dataclasses import dataclass

from torch import Tensor

from locograsp.control.depth_features import DepthFeatureConfig, MaskedDepthFeatureExtractor
from locograsp.control.end_effector_action import EndEffectorActionConfig, EndEffectorDeltaAction
from locograsp.control.types import LEG_JOINT_COUNT, State
from locograsp.networks.actors import StudentActor, StudentActorConfig
from locograsp.policies.hierarchical import DeployablePolicy, HierarchicalPolicyConfig


@dataclass(kw_only=True)
class DepthStudentPolicyConfig(HierarchicalPolicyConfig):
    """The config of a `DepthStudentPolicy`.

    Args:
        action: How actions become commands.
        perception: How masks and depth become the `images` and `geometry` groups.
        network: The sizes of the actor.
    """

    action: EndEffectorActionConfig
    perception: DepthFeatureConfig
    network: StudentActorConfig


class DepthStudentPolicy(DeployablePolicy[DepthStudentPolicyConfig]):
    """A CNN on stacked masks and depth, and an MLP on its features, their geometry and proprioception."""

    type_id = "depth_student"
    config_class = DepthStudentPolicyConfig
    observation_keys = ("proprio", "geometry", "images")

    def __init__(self, config: DepthStudentPolicyConfig) -> None:
        """Build the action term, the perception and the actor."""
        super().__init__(config)
        self.action_term = EndEffectorDeltaAction(self.low_level, config.action)
        self.perception = MaskedDepthFeatureExtractor(self.robot, config.perception)
        shapes = self.perception.observation_shapes
        input_size = self.action_term.observation_size + shapes["geometry"][0]
        action_size = self.action_term.action_size
        if config.action.base == "direct":
            # The non-hierarchical baseline also reads the low level's observation, and writes its leg actions.
            input_size += self.low_level.observation_size
            action_size += LEG_JOINT_COUNT
        self.actor_network = StudentActor(input_size, shapes["images"], action_size, config.network)

    def compute_action(self, observations: Mapping[str, Tensor], state: State) -> tuple[Tensor, State]:
        """Return the mean action. The perception stacks the frames, so the actor has no state."""
        return self.actor_network(*(observations[key] for key in self.observation_keys)), state
