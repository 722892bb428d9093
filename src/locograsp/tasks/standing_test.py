"""Tests whether a robot stands under the reference controller alone, which is the policy that training starts from."""

from dataclasses import dataclass

import torch

from locograsp.control.default_action import make_default_action_term
from locograsp.control.low_level import LowLevelController
from locograsp.control.low_level_config import LowLevelConfig
from locograsp.control.types import CONTROL_PERIOD, LEG_JOINT_COUNT
from locograsp.errors import InputError
from locograsp.policies.policy import EnvironmentModules
from locograsp.robots import Robot
from locograsp.robots.dimensions import make_posed_data
from locograsp.robots.scaling import scale_config_to_robot
from locograsp.tasks.hierarchical_task import HierarchicalTask
from locograsp.tasks.terminations import RUNNING

STANDING_DURATION = 3.0  # s
MAX_RELATIVE_HEIGHT_ERROR = 0.15
MAX_TILT = 0.1  # rad
MAX_ARM_DEFLECTION = 0.2  # rad


@dataclass(frozen=True)
class StandingResult:
    """The robot's state at the end of the test.

    Attributes:
        height: The trunk's height, in m.
        tilt: The larger of the trunk's absolute roll and pitch, in rad.
        arm_deflection: The largest deviation of an arm joint from its default position, in rad.
        has_terminated: Whether the physics diverged, or one of the task's termination conditions held.
    """

    height: float
    tilt: float
    arm_deflection: float
    has_terminated: bool


def make_reference_modules(robot: Robot) -> EnvironmentModules:
    """Return the default controllers for `robot`, with a residual policy whose output is zero."""
    low_level = LowLevelController(robot, scale_config_to_robot(LowLevelConfig(), robot))
    for parameter in low_level.parameters():
        torch.nn.init.zeros_(parameter)
    return EnvironmentModules(low_level, make_default_action_term(low_level))


@torch.no_grad()
def run_standing_test(task: HierarchicalTask) -> StandingResult:
    """Hold the initial command in the one-world `task` for `STANDING_DURATION`, and measure the robot."""
    command = task.action_term.get_command(task.high_level_state)
    task.run_low_level_steps(command, round(STANDING_DURATION / CONTROL_PERIOD))
    state = task.articulation.get_ground_truth()
    joint_errors = state.joint_pos[0] - task.articulation.default_joint_pos
    return StandingResult(
        height=float(state.pos_w[0, 2]),
        tilt=float(state.rpy[0, :2].abs().max()),
        arm_deflection=float(joint_errors[LEG_JOINT_COUNT:-1].abs().max()),
        has_terminated=bool(task.sim.get_diverged_mask() | ~task.termination.has_reason(RUNNING)),
    )


def check_standing_result(robot: Robot, result: StandingResult) -> None:
    """Raise an InputError that names the keys of the robot file to change, if `robot` failed the test."""
    if make_posed_data(robot).ncon:
        raise InputError("in the default pose, the arm touches the trunk; change arm.rest or arm.mount")
    height_error = abs(result.height / robot.legs.standing_height - 1)
    if result.has_terminated or height_error > MAX_RELATIVE_HEIGHT_ERROR or result.tilt > MAX_TILT:
        raise InputError(
            f"{robot.name} does not stand (height {result.height:.2f} m, tilt {result.tilt:.2f} rad); "
            "raise legs.stiffness, legs.damping or legs.torque"
        )
    if result.arm_deflection > MAX_ARM_DEFLECTION:
        raise InputError(f"the arm sags by {result.arm_deflection:.2f} rad; raise arm.stiffness or arm.torque")
