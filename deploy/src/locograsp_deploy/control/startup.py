"""The procedures from the first reading to balancing: the states check, ramp, stand, run and hold."""

from collections.abc import Generator

import numpy as np

from locograsp_deploy.common.constants import LEG_JOINT_COUNT
from locograsp_deploy.common.states import ControlState, Fault
from locograsp_deploy.control.hardware_interface import HIP_JOINTS, KNEE_JOINTS, DriverPhase
from locograsp_deploy.control.motions import Procedure, ProcedureContext, run_concurrently

FIRST_READING_TIMEOUT_S = 3.0
MONITORING_DURATION_S = 0.4  # without a fault, before anything moves
HOLD_REPEAT_DURATION_S = 0.1  # for which a holding command is repeated before exiting, in case a datagram is lost
ENGAGE_TIMEOUT_S = 2.0
FULL_LOAD_EXTENSION = 0.5  # the knee extension from which the legs are assumed to carry the robot's whole weight

ARM_STIFFEN_DURATION_S = 0.5
TUCK_DURATION_S = 0.8
CROUCH_DURATION_S = 1.0
CROUCH_FRACTION = 0.5  # of the way from the folded to the stance targets
MIN_CROUCH_EXTENSION = 0.1  # that each knee must gain in the crouch, as a fraction of its travel to standing
ARM_SETTLE_DURATION_S = 0.2
RISE_DURATION_S = 1.5
STANCE_SETTLE_DURATION_S = 0.3


def hold_unfolded_legs(context: ProcedureContext, now: float) -> None:
    """Stop probing at the first reading with an unfolded leg, and hold the legs where they are.

    Call this after every reading of the legs. The probe has replaced the command that held a standing robot up, so
    the robot would sink if no further packet were sent.
    """
    legs = context.legs
    if legs.phase != DriverPhase.PROBING or not legs.has_unfolded_leg():
        return
    drive = legs.make_posture_drive(legs.get_measured_pos())
    drive = drive._replace(stiffness=np.maximum(drive.stiffness, legs.stiffness))  # no softer than while it stood
    # The knees carry the robot, and their stance targets exceed the default pose by the resulting deflection.
    # A robot with a leg still folded is lying, and needs no such offset.
    load_fraction = np.clip(legs.compute_knee_extension().min() / FULL_LOAD_EXTENSION, 0, 1)
    deflection = (context.stance_pos - legs.default_pos) * legs.stiffness / drive.stiffness
    drive.pos[KNEE_JOINTS] += load_fraction * deflection[KNEE_JOINTS]
    legs.engage(drive, now)


def run_check(context: ProcedureContext) -> Procedure:
    """Verify that the robot replies, has no fault and is folded. Then enter ramp, or off if there is no controller."""
    state_machine = context.state_machine

    def are_legs_held() -> bool:
        return context.legs.phase != DriverPhase.PROBING

    yield from context.wait_until(lambda: are_legs_held() or context.has_readings(), FIRST_READING_TIMEOUT_S)
    if not are_legs_held():
        context.monitoring_start_time = context.now
        yield from context.wait_until(are_legs_held, MONITORING_DURATION_S)
    if are_legs_held():
        yield from context.wait_for(HOLD_REPEAT_DURATION_S)
        remedy = "lower it with `locograsp-deploy sit`, or with the remote if its factory controller is running"
        cause = f"the legs are not folded, and are held where they are; {remedy}"
        state_machine.handle_fault(Fault.LEGS_UNFOLDED, cause)
    elif not context.arm.is_arm_folded():
        cause = "the arm is not folded; fold it by hand, or with `locograsp-deploy sit`"
        state_machine.handle_fault(Fault.ARM_ASTRAY, cause)
    elif context.controller is None:
        state_machine.enter_state(ControlState.OFF)
    else:
        state_machine.enter_state(ControlState.RAMP)


def run_recovery(context: ProcedureContext) -> Procedure:
    """In place of the check, engage the robot in its measured pose, and enter sit.

    An arm that does not reply must not keep the robot standing.
    """
    legs = context.legs
    arm = context.arm
    yield from context.wait_until(context.has_readings, FIRST_READING_TIMEOUT_S)
    if legs.reading is None:
        context.monitoring_start_time = context.now  # The next step reports the cause as a fault.
        return
    if legs.phase == DriverPhase.PROBING:
        damping_drive = legs.make_posture_drive(legs.folded_pos)._replace(stiffness=np.zeros(LEG_JOINT_COUNT))
        legs.engage(damping_drive, context.now)
    if arm.reading is None:
        arm.release()  # While probing this sends nothing, which is right for an arm whose pose is unknown.
    else:
        arm.engage(arm.make_holding_drive(arm.get_measured_pos()), context.now)
    yield from context.wait_until(lambda: arm.phase != DriverPhase.ENGAGING, ENGAGE_TIMEOUT_S)
    context.flags.is_arm_extended = not arm.is_arm_folded()
    context.monitoring_start_time = context.now
    context.state_machine.enter_state(ControlState.SIT)


def run_ramp(context: ProcedureContext) -> Procedure:
    """Engage the folded robot, crouch, unfold the arm, rise, and enter stand.

    For a controller that does not require standing, the legs stay damped.
    """
    legs = context.legs
    arm = context.arm
    state_machine = context.state_machine
    assert context.controller is not None
    requires_standing = context.controller.requires_standing

    for interface in (legs, arm):
        interface.engage(interface.make_holding_drive(interface.get_measured_pos(), stiffness_scale=0), context.now)
    is_arm_engaged = yield from context.wait_until(lambda: arm.phase == DriverPhase.DRIVING, ENGAGE_TIMEOUT_S)
    if not is_arm_engaged:
        state_machine.handle_fault(Fault.ARM_ASTRAY, f"the arm does not take commands; {arm.describe_problem()}")
        return

    stiffen_arm = context.interpolate_drive(arm, arm.make_holding_drive(arm.target_drive.pos), ARM_STIFFEN_DURATION_S)
    if requires_standing:
        did_legs_follow = yield from _crouch_and_verify(context, stiffen_arm)
        if not did_legs_follow:
            cause = "the legs do not follow; stop the robot's own sport controller"
            state_machine.handle_fault(Fault.LEGS_ASTRAY, cause)
            return
    else:
        yield from stiffen_arm

    yield from context.move_arm(arm.default_pos, move_gripper=True)
    yield from context.wait_for(ARM_SETTLE_DURATION_S)
    if context.has_arm_tracking_error():
        state_machine.handle_fault(Fault.ARM_ASTRAY, "the arm does not follow; clear its way")
        return

    if requires_standing:
        yield from context.interpolate_drive(legs, legs.make_posture_drive(context.stance_pos), RISE_DURATION_S)
        yield from context.wait_for(STANCE_SETTLE_DURATION_S)
    context.flags.is_upright = requires_standing
    context.flags.is_arm_extended = True
    context.is_controller_active = True
    state_machine.enter_state(ControlState.STAND)


def run_controller(context: ProcedureContext) -> Procedure:
    """Step the low-level controller for as long as the state is stand, run or hold."""
    while True:
        context.step_controller()
        yield


def _crouch_and_verify(context: ProcedureContext, arm_procedure: Procedure) -> Generator[None, None, bool]:
    """Raise the trunk part of the way, and return whether every leg followed. `arm_procedure` runs meanwhile."""
    legs = context.legs
    start_extension = legs.compute_knee_extension()
    # The feet slide under the hips first, while the trunk is low and friction has a short lever arm.
    tucked_pos = legs.folded_pos.copy()
    tucked_pos[HIP_JOINTS] = context.stance_pos[HIP_JOINTS]
    crouched_pos = tucked_pos + CROUCH_FRACTION * (context.stance_pos - tucked_pos)
    tuck_legs = context.interpolate_drive(legs, legs.make_posture_drive(tucked_pos), TUCK_DURATION_S)
    yield from run_concurrently(arm_procedure, tuck_legs)
    yield from context.interpolate_drive(legs, legs.make_posture_drive(crouched_pos), CROUCH_DURATION_S)
    extension_gain = legs.compute_knee_extension() - start_extension
    return bool(extension_gain.min() >= MIN_CROUCH_EXTENSION) and not context.has_leg_tracking_error()
