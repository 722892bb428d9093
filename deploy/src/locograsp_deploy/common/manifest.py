"""The schema of an export's metadata, which `locograsp export` writes and the runtime reads."""

import math
from typing import Any

from msgspec import Struct

EXPORT_FORMAT = 2
METADATA_KEY = "locograsp"  # of the ONNX metadata entry that holds the JSON
Vector3 = tuple[float, float, float]


class JointSpec(Struct, frozen=True):
    """One actuated joint, in rad and N m, or for a prismatic joint in m and N.

    Attributes:
        joint: The joint's name.
        default: Its default position.
        stiffness: The trained position gain.
        damping: The trained velocity gain.
        speed: Its speed limit.
        range: Its lower and upper position limits.
        torque: Its torque limit.
        per_radian: How far the joint moves for one radian of its motor.
    """

    joint: str
    default: float
    stiffness: float
    damping: float
    speed: float
    range: tuple[float, float]
    torque: float
    per_radian: float = 1.0


class CameraSpec(Struct, frozen=True):
    """A camera as in training. It looks along its x axis, with z up in the image.

    Attributes:
        name: The camera's name.
        body: The name of the body that carries it.
        pos: Its position in that body's frame, in m.
        rpy: Its roll, pitch and yaw in that body's frame, in rad.
        width: The image's width, in pixels.
        height: The image's height, in pixels.
        horizontal_fov: The horizontal field of view, in rad.
        on_trunk: Whether that body is the trunk.
    """

    name: str
    body: str
    pos: Vector3
    rpy: Vector3
    width: int
    height: int
    horizontal_fov: float
    on_trunk: bool

    @property
    def focal(self) -> float:
        """The focal length, in pixels."""
        return self.width / 2 / math.tan(self.horizontal_fov / 2)


class CameraToleranceSpec(Struct, frozen=True):
    """The half-widths of training's camera displacement, along each axis (m) and about each axis (rad)."""

    shift_m: float
    turn_rad: float


class CommandBounds(Struct, frozen=True, omit_defaults=True):
    """The limits of one field of a command. `step` is its largest change in one decision."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    step: float = math.inf


class Manifest(Struct, frozen=True, kw_only=True):
    """What an export tells a runtime about the policy, the robot and the cameras.

    Attributes:
        format: The export format.
        stage: The training stage of the policy.
        fingerprint: An id of the policy's weights, which all graphs of one export share.
        blueprint: The policy's config, for information only.
        student_inputs: The inputs of `student.onnx` that come from cameras or the operator, or None without a student.
        robot: The robot's name. `legs` and `arm` name its two machines.
        joints: The twelve leg joints, then the arm's, then the gripper's.
        gripper_closed: The position of the closed gripper's joint.
        stance: The leg targets of the robot standing still, in rad.
        rest_command: The command that holds the default pose, by field.
        command_limits: The limits of each field of a command.
        cameras: The cameras.
        camera_tolerance: How far training displaced the cameras, or None if the policy reads none.
        board_b: The 3x4 transform of the calibration board's center in the trunk's frame.
        viewing_poses: Arm joint positions from which the wrist camera sees that board, in rad.
    """

    format: int = EXPORT_FORMAT
    stage: str
    fingerprint: str
    blueprint: dict[str, Any]
    student_inputs: tuple[str, ...] | None
    robot: str
    legs: str
    arm: str
    joints: tuple[JointSpec, ...]
    gripper_closed: float
    stance: tuple[float, ...]
    rest_command: dict[str, tuple[float, ...]]
    command_limits: dict[str, CommandBounds]
    cameras: tuple[CameraSpec, ...]
    camera_tolerance: CameraToleranceSpec | None
    board_b: tuple[tuple[float, ...], ...]
    viewing_poses: tuple[tuple[float, ...], ...]

    @property
    def has_student(self) -> bool:
        """Whether the export has a high-level graph."""
        return self.student_inputs is not None

    @property
    def needs_masks(self) -> bool:
        """Whether the student reads masks of a target object."""
        return "mask" in (self.student_inputs or ())

    @property
    def needs_instruction(self) -> bool:
        """Whether the student reads an instruction."""
        return "instruction" in (self.student_inputs or ())

    @property
    def needs_cameras(self) -> bool:
        """Whether the student has any input from a camera."""
        return any(name != "instruction" for name in self.student_inputs or ())


class GraphMetadata(Struct, frozen=True):
    """The metadata that differs between the graphs of an export. `frames.onnx` has none.

    Attributes:
        period_s: The time between two steps of the graph, in s.
        state_layout: The size of each part of the graph's `state` input, in order.
        observation_layout: The size of each proprioceptive term that the graph's actor reads, in order.
    """

    period_s: float | None = None
    state_layout: dict[str, int] = {}
    observation_layout: dict[str, int] = {}
