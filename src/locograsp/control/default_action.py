"""The action term for a low level that has no high-level policy yet."""

from locograsp.control.actions import ActionTerm
from locograsp.control.end_effector_action import EndEffectorActionConfig, EndEffectorDeltaAction
from locograsp.control.joint_action import JointActionConfig, JointDeltaAction
from locograsp.control.low_level import LowLevelController
from locograsp.robots.scaling import scale_config_to_robot


def make_default_action_term(low_level: LowLevelController) -> ActionTerm:
    """Return the action term that gives the commands of `low_level`, with default limits for its robot."""
    if low_level.config.joint_commands:
        return JointDeltaAction(low_level, JointActionConfig())
    return EndEffectorDeltaAction(low_level, scale_config_to_robot(EndEffectorActionConfig(), low_level.robot))
