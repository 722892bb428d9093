"""The state machine's response to commands and stop requests, without a robot."""

import numpy as np
import pytest
from deployment_files import make_setup

from locograsp_deploy.common.onnx_model import read_manifest
from locograsp_deploy.common.states import ControlState, Fault
from locograsp_deploy.control.command_limiter import make_command_limiter
from locograsp_deploy.control.hardware_interface import HardwareInterface
from locograsp_deploy.control.sequencer import ProcedureSequencer
from locograsp_deploy.control.shared_state import SharedControlState
from locograsp_deploy.control.state_machine import SafetyStateMachine
from locograsp_deploy.transport.messages import CommandMessage

JOINT_COUNT = 19
MAX_VELOCITY = [0.3, 0.6]


@pytest.fixture
def state_machine(exports):
    """A state machine that has been walking since a command at time 0."""
    limiter = make_command_limiter(read_manifest(exports / "vbc"))
    state_machine = SafetyStateMachine(SharedControlState(JOINT_COUNT).flags, limiter)
    state_machine.state = ControlState.STAND
    state_machine.apply_command(make_walking_message(state_machine))
    return state_machine


def make_walking_message(state_machine, acknowledged_hold_count=-1):
    command = state_machine.command | {"velocity": np.ones(2)}
    return CommandMessage(command, acknowledged_hold_count=acknowledged_hold_count)


def apply_command_at(state_machine, now, message):
    state_machine.now = now
    state_machine.apply_command(message)


def assert_state(state_machine, state, velocity):
    assert state_machine.state == state
    assert state_machine.command["velocity"].tolist() == velocity


def test_a_command_is_clipped_to_the_trained_range(state_machine):
    assert_state(state_machine, ControlState.RUN, MAX_VELOCITY)


def test_the_last_command_stays_in_force_until_the_timeout(state_machine):
    apply_command_at(state_machine, 0.3, None)
    assert_state(state_machine, ControlState.RUN, MAX_VELOCITY)
    apply_command_at(state_machine, 0.4, None)
    assert_state(state_machine, ControlState.HOLD, [0, 0])


def test_a_late_command_does_not_end_the_hold(state_machine):
    apply_command_at(state_machine, 0.4, None)
    apply_command_at(state_machine, 0.5, make_walking_message(state_machine, acknowledged_hold_count=0))
    assert_state(state_machine, ControlState.HOLD, [0, 0])


def test_a_command_that_acknowledges_the_hold_ends_it(state_machine):
    apply_command_at(state_machine, 0.4, None)
    apply_command_at(state_machine, 0.5, make_walking_message(state_machine, acknowledged_hold_count=1))
    assert_state(state_machine, ControlState.RUN, MAX_VELOCITY)


def test_a_stop_pressed_before_the_control_loop_starts_keeps_the_robot_down(exports, tmp_path):
    setup = make_setup(tmp_path, exports)
    shared_state = SharedControlState(JOINT_COUNT)
    shared_state.flags.stop_count = 1
    legs = HardwareInterface(setup.driver("legs"))
    arm = HardwareInterface(setup.driver("arm"))
    sequencer = ProcedureSequencer(setup, legs, arm, None, shared_state)
    sequencer.step(0.0)
    assert sequencer.state_machine.state == ControlState.OFF
    assert sequencer.state_machine.faults == {Fault.STOP_BUTTON}
