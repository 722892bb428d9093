"""A teacher that moves a gripper goal, from privileged state and shape features."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from torch import Tensor

from locograsp.control.end_effector_action import EndEffectorActionConfig, EndEffectorDeltaAction
from locograsp.control.types import State
from locograsp.networks.actors import TeacherActor, TeacherActorConfig
from locograsp.networks.pointnet import PointNet2, PointNetConfig
from locograsp.policies.hierarchical import HierarchicalPolicy, HierarchicalPolicyConfig
from locograsp.policies.policy import EnvironmentModules


@dataclass(kw_only=True)
class ShapeTeacherPolicyConfig(HierarchicalPolicyConfig):
    """The config of a `ShapeTeacherPolicy`.

    Args:
        action: How actions become commands.
        shape_encoder: The sizes of the frozen PointNet++.
        network: The sizes of the actor.
        privileged_size: The size of the `privileged` group, taken from a sample of the task.
    """

    action: EndEffectorActionConfig
    shape_encoder: PointNetConfig
    network: TeacherActorConfig
    privileged_size: int


class ShapeTeacherPolicy(HierarchicalPolicy[ShapeTeacherPolicyConfig]):
    """An MLP on proprioception, privileged state and the features of a frozen shape encoder."""

    type_id = "shape_teacher"
    config_class = ShapeTeacherPolicyConfig
    observation_keys = ("proprio", "privileged", "shape_features")

    def __init__(self, config: ShapeTeacherPolicyConfig) -> None:
        """Build the action term, the shape encoder and the actor."""
        super().__init__(config)
        self.action_term = EndEffectorDeltaAction(self.low_level, config.action)
        self.shape_encoder = PointNet2(config.shape_encoder)
        input_size = self.action_term.observation_size + config.privileged_size
        action_size = self.action_term.action_size
        self.actor_network = TeacherActor(input_size, config.shape_encoder.features, action_size, config.network)

    def compute_action(self, observations: Mapping[str, Tensor], state: State) -> tuple[Tensor, State]:
        """Return the mean action. The actor has no state."""
        return self.actor_network(*(observations[key] for key in self.observation_keys)), state

    def get_environment_modules(self) -> EnvironmentModules:
        """Return the low level, the action term and the shape encoder."""
        modules = super().get_environment_modules()
        return replace(modules, shape_encoder=self.shape_encoder, observe_shape=self.config.network.shape)
