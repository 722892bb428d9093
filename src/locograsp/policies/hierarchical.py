"""Base classes of the high-level policies, which command a frozen low level at 10 Hz."""

from dataclasses import dataclass, replace

from locograsp.control.actions import ActionTerm
from locograsp.control.low_level import LowLevelController
from locograsp.control.low_level_config import LowLevelConfig
from locograsp.control.perception import Perception
from locograsp.errors import InputError
from locograsp.policies.policy import EnvironmentModules, Policy, PolicyConfig
from locograsp.policies.runtime import HighLevelRuntime, LowLevelRuntime, RuntimeController


@dataclass(kw_only=True)
class HierarchicalPolicyConfig(PolicyConfig):
    """The config of a policy that contains a low level.

    Args:
        low_level: The 50 Hz controller and its network.
    """

    low_level: LowLevelConfig


class HierarchicalPolicy[ConfigT: HierarchicalPolicyConfig](Policy[ConfigT]):
    """A high-level actor above a frozen low level. Subclasses assign `action_term` in their constructor.

    The actor may read privileged observations, so the policy cannot be exported.
    """

    action_term: ActionTerm

    def __init__(self, config: ConfigT) -> None:
        """Build the low level."""
        super().__init__(config)
        self.low_level = LowLevelController(self.robot, config.low_level)

    def get_environment_modules(self) -> EnvironmentModules:
        """Return the low level and the action term."""
        return EnvironmentModules(self.low_level, self.action_term)

    def make_runtime_controllers(self) -> dict[str, RuntimeController]:
        """Refuse, because the actor cannot run on a robot."""
        raise InputError(f"a {self.stage} reads what no robot can measure; export a student or a low level")


class DeployablePolicy[ConfigT: HierarchicalPolicyConfig](HierarchicalPolicy[ConfigT]):
    """A high-level actor that reads only `proprio` and the groups of its `perception`, and so runs on the robot.

    Subclasses assign `action_term` and `perception` in their constructor.
    """

    perception: Perception

    def get_environment_modules(self) -> EnvironmentModules:
        """Return the low level, the action term and the perception."""
        return replace(super().get_environment_modules(), perception=self.perception)

    def make_runtime_controllers(self) -> dict[str, RuntimeController]:
        """Return the low level and the high level, if the action term is safe on a robot."""
        self.action_term.check_deployable()
        high_level = HighLevelRuntime(self.low_level, self.action_term, self.perception, self)
        return {"low_level": LowLevelRuntime(self.low_level), "student": high_level}
