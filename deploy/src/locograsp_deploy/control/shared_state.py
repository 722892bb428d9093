"""The memory that the control loop shares with its supervisor: enough to stop it, and to take over if it dies."""

import ctypes
from multiprocessing.sharedctypes import RawArray, RawValue

import numpy as np

from locograsp_deploy.common.states import ORDERED_STATES, ControlState
from locograsp_deploy.drivers import Drive


class ControlFlags(ctypes.Structure):
    """Counters and flags in shared memory. All start at zero.

    Attributes:
        heartbeat: The number of iterations of the legs' loop.
        state_index: The index of `state` in `ORDERED_STATES`.
        stop_count: The number of presses of a stop button.
        shutdown_requested: Whether the robot must sit down and end the run.
        is_upright: Whether the legs are at standing height.
        is_arm_extended: Whether the arm may have left the path between its folded and its default pose.
    """

    _fields_ = (
        ("heartbeat", ctypes.c_int),
        ("state_index", ctypes.c_int),
        ("stop_count", ctypes.c_int),
        ("shutdown_requested", ctypes.c_bool),
        ("is_upright", ctypes.c_bool),
        ("is_arm_extended", ctypes.c_bool),
    )
    heartbeat: int
    state_index: int
    stop_count: int
    shutdown_requested: bool
    is_upright: bool
    is_arm_extended: bool

    @property
    def state(self) -> ControlState:
        """The state of the safety state machine."""
        return ORDERED_STATES[self.state_index]

    @state.setter
    def state(self, state: ControlState) -> None:
        self.state_index = ORDERED_STATES.index(state)


class SharedControlState:
    """The flags and the latest drive. A child process that is given this object shares its memory."""

    def __init__(self, joint_count: int) -> None:
        """Allocate shared memory for a robot with `joint_count` joints."""
        self.flags: ControlFlags = RawValue(ControlFlags)
        self._drive_buffer = RawArray(ctypes.c_double, len(Drive._fields) * joint_count)

    @property
    def drive(self) -> np.ndarray:
        """A writable view of the latest drive of all joints, with one row for each field, `(5, joint_count)`."""
        return np.ctypeslib.as_array(self._drive_buffer).reshape(len(Drive._fields), -1)
