"""Reads the arm's actuator log from a recording of the runtime."""

from pathlib import Path

import numpy as np

from locograsp.control.types import CONTROL_PERIOD, LEG_JOINT_COUNT
from locograsp.errors import InputError
from locograsp.identification.actuator_log import GAIN_TOLERANCE, ActuatorLog, JointSignals, get_constant_gain
from locograsp.log_analysis.recording import Recording, read_control_steps
from locograsp.tasks.articulation import compute_feedforward_torque

MAX_TILT = 0.1  # rad
RECORD_REMEDY = "record one with `locograsp-deploy excite`"


def read_recording_log(path: Path) -> ActuatorLog:
    """Read the arm's joints from the recording at `path`. The legs are left out, because they rest on the ground."""
    recording = read_control_steps(path)
    _check_recording(path, recording)
    signals = _select_steps_with_final_gains(recording.signals)
    # The runtime moves the arm's position targets linearly, with one step in each of the driver's packets.
    packet_count = round(CONTROL_PERIOD / float(recording.header["arm_period_s"]))
    packet_offsets = np.arange(packet_count) / packet_count
    setpoint_time = (signals["time"][:, None] + CONTROL_PERIOD * packet_offsets).ravel()
    packet_fractions = packet_offsets + 1 / packet_count

    joints = {}
    joint_names = recording.header["joints"].split(",")
    for column, joint in enumerate(joint_names[LEG_JOINT_COUNT:], start=LEG_JOINT_COUNT):
        stiffness = get_constant_gain(signals["stiffness"][:, column], f"{path}: the stiffness of {joint}")
        damping = get_constant_gain(signals["damping"][:, column], f"{path}: the damping of {joint}", may_be_zero=True)
        target_pos = signals["target_pos"][:, column, None]
        target_change = np.diff(target_pos, axis=0, prepend=target_pos[:1])
        packet_target_pos = target_pos - (1 - packet_fractions) * target_change
        torque = compute_feedforward_torque(signals["target_vel"], signals["target_torque"], signals["damping"])
        setpoint = (packet_target_pos + torque[:, column, None] / stiffness).ravel()
        joint_pos = signals["joint_pos"][:, column]
        joints[joint] = JointSignals(joint_pos, signals["joint_vel"][:, column], setpoint, stiffness, damping)
    return ActuatorLog(path, signals["time"], setpoint_time, joints)


def _select_steps_with_final_gains(signals: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Drop the first steps, in which `excite` lowers the arm's gains. The time of the result starts at zero."""
    stiffness = signals["stiffness"]
    is_final = np.isclose(stiffness, stiffness[-1], rtol=GAIN_TOLERANCE / 2).all(axis=1)
    selected = {name: values[is_final.argmax() :] for name, values in signals.items()}
    selected["time"] = selected["time"] - selected["time"][0]
    return selected


def _check_recording(path: Path, recording: Recording) -> None:
    signals = recording.signals
    if "stiffness" not in signals:
        raise InputError(f"{path} holds no step with the joints' gains; {RECORD_REMEDY}")
    if signals["velocity"].any():
        raise InputError(f"the robot walks in {path}, and its trunk must be still; {RECORD_REMEDY}")
    tilt = abs(signals["tilt"]).max()
    if tilt > MAX_TILT:
        raise InputError(f"the trunk leans by {tilt:.2f} rad in {path}; level it to {MAX_TILT}, and {RECORD_REMEDY}")
