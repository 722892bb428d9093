"""The procedures that end a run: the states sit and damp."""

import math

import numpy as np

from locograsp_deploy.common.constants import CONTROL_PERIOD_S, DECISION_PERIOD_S, LEG_JOINT_COUNT
from locograsp_deploy.common.states import ControlState, Fault
from locograsp_deploy.control.command_limiter import are_commands_equal
from locograsp_deploy.control.drive_limiter import MAX_LEG_DAMPING_SCALE
from locograsp_deploy.control.hardware_interface import HIP_JOINTS, DriverPhase
from locograsp_deploy.control.motions import Procedure, ProcedureContext, run_concurrently

DEFAULT_COMMAND_DURATION_S = 0.6  # for which the policy balances with its default command, before it is stopped
SETTLE_DURATION_S = 0.4
STANCE_BLEND_DURATION_S = 0.1
GAIN_BLEND_DURATION_S = 0.3
LOWER_DURATION_S = 2.5
SPREAD_DURATION_S = 1.0
LEG_RELAX_DURATION_S = 0.5
MIN_DAMP_DURATION_S = 1.5

ARM_FOLD_SETTLE_DURATION_S = 0.3
# An arm that is not folded loses its stiffness in two phases, and then comes to rest against its damping.
ARM_SOFT_STIFFNESS_SCALE = 0.1
ARM_SOFTEN_DURATION_S = 2.0
ARM_RELAX_DURATION_S = 3.0
ARM_SINK_DURATION_S = 3.0
RELEASE_TIMEOUT_S = 5.0


def run_sit(context: ProcedureContext) -> Procedure:
    """Stop walking, retract the arm, lie down, fold the arm, and switch off."""
    if context.is_controller_active:
        yield from _return_to_default_command(context)
    yield from run_concurrently(_lower_legs(context), _retract_arm(context))
    yield from _fold_arm(context)
    yield from _switch_off(context)


def run_verified_sit(context: ProcedureContext) -> Procedure:
    """Sit, but enter damp if the legs do not follow, because the factory controller may be driving them."""
    for _ in run_sit(context):
        if context.legs.target_drive.stiffness.any() and context.has_leg_tracking_error():
            cause = "the legs do not follow; lower the robot with its remote"
            context.state_machine.handle_fault(Fault.LEGS_ASTRAY, cause)
        yield


def run_damp(context: ProcedureContext) -> Procedure:
    """Let the legs sink against their damping. Hold an unfolded arm still until the operator ends the run."""
    legs = context.legs
    arm = context.arm
    context.is_controller_active = False
    leg_drive = legs.make_holding_drive(legs.target_drive.pos, stiffness_scale=0, damping_scale=MAX_LEG_DAMPING_SCALE)
    legs.set_target_drive(leg_drive, context.now)
    arm.set_target_drive(arm.target_drive._replace(vel=np.zeros_like(arm.target_drive.vel)), context.now)
    yield from context.wait_for(MIN_DAMP_DURATION_S)
    yield from context.wait_until(lambda: context.flags.shutdown_requested or arm.is_arm_folded(), math.inf)
    has_tipped_over = Fault.TILT in context.state_machine.faults
    if not has_tipped_over and not arm.is_arm_folded():
        yield from _fold_arm(context)
    yield from _switch_off(context)


def _return_to_default_command(context: ProcedureContext) -> Procedure:
    """While the controller still balances, stop walking and bring the arm to its default pose. The grip is kept."""
    assert context.controller is not None
    state_machine = context.state_machine
    limiter = context.controller.command_limiter
    target = {name: value for name, value in limiter.default_command.items() if name != "close"}
    step_scale = CONTROL_PERIOD_S / DECISION_PERIOD_S
    remaining_step_count = round(DEFAULT_COMMAND_DURATION_S / CONTROL_PERIOD_S)
    while context.is_controller_active and remaining_step_count > 0:
        state_machine.command = limiter.step_towards(state_machine.command, target, step_scale)
        if are_commands_equal(target, state_machine.command):
            remaining_step_count -= 1
        context.step_controller()
        yield
    context.is_controller_active = False


def _lower_legs(context: ProcedureContext) -> Procedure:
    legs = context.legs
    if context.flags.is_upright:
        # The robot may be in mid-stride, so it comes to rest on all four feet before the stiffness is reduced.
        stance_drive = legs.make_posture_drive(context.stance_pos)
        stiff_drive = stance_drive._replace(stiffness=np.maximum(stance_drive.stiffness, legs.stiffness))
        yield from context.interpolate_drive(legs, stiff_drive, STANCE_BLEND_DURATION_S)
        yield from context.wait_for(SETTLE_DURATION_S)
        yield from context.interpolate_drive(legs, stance_drive, GAIN_BLEND_DURATION_S)
        context.flags.is_upright = False
    if legs.target_drive.stiffness.any():
        # The hips abduct last. While the trunk is high, loaded feet would slip outwards at once, and drop it.
        tucked_pos = legs.folded_pos.copy()
        tucked_pos[HIP_JOINTS] = legs.target_drive.pos[HIP_JOINTS]
        folded_drive = legs.make_posture_drive(legs.folded_pos)
        damping_drive = folded_drive._replace(stiffness=np.zeros(LEG_JOINT_COUNT))
        yield from context.interpolate_drive(legs, legs.make_posture_drive(tucked_pos), LOWER_DURATION_S)
        yield from context.interpolate_drive(legs, folded_drive, SPREAD_DURATION_S)
        yield from context.interpolate_drive(legs, damping_drive, LEG_RELAX_DURATION_S)


def _retract_arm(context: ProcedureContext) -> Procedure:
    if context.flags.is_arm_extended:
        yield from context.move_arm(context.arm.default_pos)
        context.flags.is_arm_extended = False


def _fold_arm(context: ProcedureContext) -> Procedure:
    yield from _retract_arm(context)
    yield from context.move_arm(context.arm.folded_pos)
    yield from context.wait_for(ARM_FOLD_SETTLE_DURATION_S)


def _reduce_arm_stiffness(context: ProcedureContext, stiffness_scale: float, duration_s: float) -> Procedure:
    arm = context.arm
    yield from context.interpolate_drive(arm, arm.make_holding_drive(arm.target_drive.pos, stiffness_scale), duration_s)


def _switch_off(context: ProcedureContext) -> Procedure:
    if context.arm.is_arm_folded():
        # It settles onto its stops against its damping, which it loses with its power.
        yield from _reduce_arm_stiffness(context, 0, SETTLE_DURATION_S)
        yield from context.wait_for(SETTLE_DURATION_S)
    else:
        # It is blocked, or the robot has tipped over, so it sinks slowly from wherever it is.
        yield from _reduce_arm_stiffness(context, ARM_SOFT_STIFFNESS_SCALE, ARM_SOFTEN_DURATION_S)
        yield from _reduce_arm_stiffness(context, 0, ARM_RELAX_DURATION_S)
        yield from context.wait_for(ARM_SINK_DURATION_S)

    def is_released() -> bool:
        return context.arm.phase == DriverPhase.RELEASED and context.legs.phase == DriverPhase.RELEASED

    context.monitoring_start_time = math.inf  # A released machine is sent no packets, and may stop replying.
    context.arm.release()
    context.legs.release()
    yield from context.wait_until(is_released, RELEASE_TIMEOUT_S)
    context.state_machine.enter_state(ControlState.OFF)
