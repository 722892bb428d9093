"""The whole-body controller as a policy of its own."""

from collections.abc import Mapping

from torch import Tensor

from locograsp.control.default_action import make_default_action_term
from locograsp.control.low_level import LowLevelController
from locograsp.control.types import State
from locograsp.policies.hierarchical import HierarchicalPolicyConfig
from locograsp.policies.policy import EnvironmentModules, Policy
from locograsp.policies.runtime import LowLevelRuntime, RuntimeController


class LowLevelPolicy(Policy[HierarchicalPolicyConfig]):
    """Computes 12 residual leg actions from the observation history, at 50 Hz."""

    type_id = "low_level"
    config_class = HierarchicalPolicyConfig
    observation_keys = ("history",)

    def __init__(self, config: HierarchicalPolicyConfig) -> None:
        """Build the controller."""
        super().__init__(config)
        self.low_level = LowLevelController(self.robot, config.low_level)

    def compute_action(self, observations: Mapping[str, Tensor], state: State) -> tuple[Tensor, State]:
        """Act on the history encoder's latent, as on the robot."""
        return self.low_level.actor.compute_action_from_history(observations["history"]), state

    def get_environment_modules(self) -> EnvironmentModules:
        """Return the controller with the default action term for its robot, so that any task can be built on it."""
        return EnvironmentModules(self.low_level, make_default_action_term(self.low_level))

    def make_runtime_controllers(self) -> dict[str, RuntimeController]:
        """Return the controller."""
        return {"low_level": LowLevelRuntime(self.low_level)}
