"""The messages between the runtime's processes. Each `time` is in s, on the control loop's clock."""

import numpy as np
from msgspec import Struct

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.common.remote import Remote
from locograsp_deploy.common.states import ControlState, Fault


class ControlEvent(Struct):
    """A change of state, a fault, or both.

    Attributes:
        time: When it occurred.
        state: The state after it.
        fault: The fault, if there was one.
        cause: The fault's cause and remedy, for the operator.
    """

    time: float
    state: ControlState
    fault: Fault | None = None
    cause: str = ""


class ControlSample(Struct):
    """The record of one control step.

    Attributes:
        time: When the step began.
        state: The state after it.
        signals: The low-level policy's sensor and command inputs, the resulting drive, and `joint_torque`.
    """

    time: float
    state: ControlState
    signals: NamedArrays


class TimingStatistics(Struct):
    """The timing of all control steps so far.

    Attributes:
        step_count: The number of steps.
        missed_step_count: The number of steps whose packet had not been sent when the next step was due.
        max_delay_s: The longest time from when a step was due until its packet was sent.
        reply_fractions: For "legs" and "arm", the valid states received for each packet sent, at most 1.
    """

    step_count: int = 0
    missed_step_count: int = 0
    max_delay_s: float = 0.0
    reply_fractions: dict[str, float] = {}


class StatusMessage(Struct):
    """What the control loop sends to the task executor once per decision period.

    Attributes:
        time: When the current control step began.
        state: The current state.
        hold_count: The number of faults so far whose safe state is hold.
        command: The command in force.
        signals: `joint_pos`, `joint_vel`, `tilt` and `gyro_b` once the legs and the arm have both been read, and
            `feedback` while the low-level policy runs.
        remote: The state of the remote.
        battery: The battery's charge in percent, if it is known.
        temperature: The temperature of the hottest motor in °C, if it is known.
        timing: The control loop's timing.
        events: The events since the previous message.
        samples: The control steps since the previous message.
        stop_count: The value of the shared stop counter that the control loop has handled.
    """

    time: float
    state: ControlState
    hold_count: int
    command: NamedArrays
    signals: NamedArrays
    remote: Remote
    battery: float | None
    temperature: float | None
    timing: TimingStatistics
    events: list[ControlEvent]
    samples: list[ControlSample]
    stop_count: int = 0


class CommandMessage(Struct):
    """The reply to a `StatusMessage`. It takes effect one decision period later, as in training.

    Attributes:
        command: The low-level policy's command, by field. If None, the robot stands still.
        fault: A fault that the task executor detected.
        cause: That fault's cause and remedy, for the operator.
        acknowledged_hold_count: The `hold_count` that the operator has seen. After a later hold, the robot ignores
            `command` and keeps holding.
    """

    command: NamedArrays | None = None
    fault: Fault | None = None
    cause: str = ""
    acknowledged_hold_count: int = -1


class CameraIntrinsics(Struct):
    """A pinhole camera's focal lengths and principal point, in pixels, with the first pixel's center at 0.

    Attributes:
        distortion: The distortion coefficients, in OpenCV's order.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()


class FrameRequest(Struct):
    """A request for a camera's newest frame, with a size in pixels, and with or without its RGB image."""

    width: int
    height: int
    include_rgb: bool = True


class CameraFrame(Struct):
    """One frame of a camera.

    Attributes:
        intrinsics: The intrinsics of all its images.
        age_s: The time since its capture.
        depth: The depth image, aligned with the RGB image, `(height, width)`, in m. Invalid pixels are 0.
        rgb: The RGB image, `(height, width, 3)`, uint8, if it was requested.
        mask: The target object's mask, `(height, width)`, if the source knows it.
    """

    intrinsics: CameraIntrinsics
    age_s: float
    depth: np.ndarray
    rgb: np.ndarray | None = None
    mask: np.ndarray | None = None


class InferenceRequest(Struct):
    """A request for one step of the student.

    Attributes:
        fingerprint: The fingerprint of the robot's export, which the server's must match.
        inputs: The graph's inputs. They include its `state`, so that a server keeps none.
    """

    fingerprint: str
    inputs: NamedArrays


class TrackingRequest(Struct):
    """A request for the target object's mask in one camera's image.

    Attributes:
        rgb: The image, `(height, width, 3)`, uint8.
        point: The x and y of a pixel on the object. If given, it starts a new track.
    """

    rgb: np.ndarray
    point: tuple[float, float] | None = None


TrackingRequests = dict[str, TrackingRequest]  # by camera name; the tracker replies with a mask for each
