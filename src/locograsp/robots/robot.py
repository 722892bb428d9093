"""A robot: a quadruped, a manipulator and cameras, composed into one MuJoCo model."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from locograsp.robots.joint_parameters import JointParameters
from locograsp.robots.spec_builders import BOX, X_AXIS, Y_AXIS, Vector, add_frame_site, add_visual_geom

TRUNK = "trunk"  # the name of the floating body
ARM = "arm/"  # the prefix of every name in the mounted arm
GRIPPER_SITE = "gripper_point"  # Its x axis points out of the jaws, and its z axis towards the moving jaw.

# The signs of each hip's x and y in the trunk frame, in the order of Unitree's SDK.
LEG_SIGNS = {"FR": (1, -1), "FL": (1, 1), "RR": (-1, -1), "RL": (-1, 1)}
LEG_JOINT_AXES = (X_AXIS, Y_AXIS, Y_AXIS)  # of the hip, the thigh and the calf
FOOT_GEOMS = tuple(f"{leg_name}_foot" for leg_name in LEG_SIGNS)

DEFAULT_HORIZONTAL_FOV = math.radians(69.0)  # of a D435's color image, to which its depth is aligned
CAMERA_HOUSING_HALF_SIZE = (0.0125, 0.045, 0.0125)  # m
CAMERA_HOUSING_OFFSET = 0.0135  # m behind the optical center
CAMERA_HOUSING_COLOR = (0.75, 0.77, 0.8)


@dataclass(frozen=True)
class PositionServo:
    """The PD controller of one joint. A prismatic joint has m and N in place of rad and N m.

    Policy files store these field names.

    Attributes:
        joint: The joint's name.
        default: The default joint position, in rad.
        stiffness: The position gain, in N m/rad.
        damping: The velocity gain, in N m s/rad.
        speed: The maximum speed, in rad/s.
        per_radian: The joint's travel for each rad of its motor. It is 1 for a revolute joint.
    """

    joint: str
    default: float
    stiffness: float
    damping: float
    speed: float
    per_radian: float = 1.0


@dataclass(frozen=True)
class Quadruped:
    """A trunk with four legs, each of a hip, a thigh and a calf joint, in the order of `LEG_SIGNS`.

    Attributes:
        name: The hardware model, which selects the driver.
        build_spec: Returns a new spec of the quadruped, without actuators.
        servos: The controllers of the 12 joints.
        feet: The names of the feet's sphere geoms.
        standing_height: The trunk's height in the default pose, in m.
        delay: The latency of the joint targets, in s. Every task adds 0-20 ms to it.
    """

    name: str
    build_spec: Callable[[], mujoco.MjSpec]
    servos: tuple[PositionServo, ...]
    feet: tuple[str, ...]
    standing_height: float
    delay: float = 0.0


@dataclass(frozen=True)
class Manipulator:
    """A serial arm with a gripper.

    Attributes:
        name: The hardware model, which selects the driver.
        build_spec: Returns a new spec of the arm, without actuators and without the prefix `ARM`.
        servos: The controllers of the joints. The last one drives the gripper.
        jaws: The names of the two bodies that hold an object.
        gripper_open: The position of the gripper's joint when open, in rad or m.
        gripper_closed: The position of the gripper's joint when closed, in rad or m.
        squeeze: The feedforward torque once the gripper has closed, in N m or N.
        followers: The default positions of the joints that are coupled to the gripper's. They are last in the model.
        delay: The latency of the joint targets, in s.
    """

    name: str
    build_spec: Callable[[], mujoco.MjSpec]
    servos: tuple[PositionServo, ...]
    jaws: tuple[str, str]
    gripper_open: float
    gripper_closed: float
    squeeze: float
    followers: tuple[float, ...] = ()
    delay: float = 0.0


@dataclass(frozen=True)
class PinholeCamera:
    """A camera whose optical axis is the x axis of its frame, with z up in the image.

    Policy files store these field names.

    Attributes:
        name: The name of the camera, and of its site.
        body: The name of the body that it is mounted on.
        pos: Its position in that body's frame, in m.
        rpy: Its roll, pitch and yaw in that body's frame, in rad.
        width: The image's width, in pixels.
        height: The image's height, in pixels.
        horizontal_fov: The horizontal field of view, in rad.
    """

    name: str
    body: str
    pos: Vector
    rpy: Vector
    width: int = 96
    height: int = 54
    horizontal_fov: float = DEFAULT_HORIZONTAL_FOV

    @property
    def rotation(self) -> np.ndarray:
        """The rotation from the camera's frame to its body's, `(3, 3)`."""
        return Rotation.from_euler("xyz", self.rpy).as_matrix()

    @property
    def focal(self) -> float:
        """The focal length, in pixels."""
        return self.width / 2 / np.tan(self.horizontal_fov / 2)

    @property
    def fovy(self) -> float:
        """The vertical field of view in degrees, as MuJoCo takes it."""
        return math.degrees(2 * math.atan(self.height / 2 / self.focal))

    def compute_rays(self) -> np.ndarray:
        """Return the point at unit depth behind each pixel, in the camera's frame, `(height, width, 3)`."""
        left = ((self.width - 1) / 2 - np.arange(self.width)) / self.focal
        up = ((self.height - 1) / 2 - np.arange(self.height)) / self.focal
        return np.stack(np.broadcast_arrays(1.0, left[None], up[:, None]), -1)


@dataclass(frozen=True, eq=False)
class Robot:
    """A quadruped with an arm and cameras.

    Attributes:
        name: The name that commands and policy files use.
        legs: The quadruped.
        arm: The manipulator.
        mount: The position of the arm's base in the trunk frame, in m.
        cameras: The cameras. Those on the trunk are first.
        description: A user's robot as JSON, or an empty string for a built-in robot.
        protocol_payload: The largest payload in evaluations, in kg. If None, it is scaled from the B1's.
        protocol_bump_height: The terrain's amplitude in evaluations, in m. If None, it is scaled from the B1's.
        joint_parameters: The identified dynamics of some servos' joints, by name. They replace the model's.
    """

    name: str
    legs: Quadruped
    arm: Manipulator
    mount: Vector
    cameras: tuple[PinholeCamera, ...]
    description: str = ""
    protocol_payload: float | None = None
    protocol_bump_height: float | None = None
    joint_parameters: Mapping[str, JointParameters] = field(default_factory=dict)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """Return the robot itself. It is immutable, so the copies of a policy can share its compiled model."""
        return self

    @property
    def servos(self) -> tuple[PositionServo, ...]:
        """The controllers of the legs, the arm and the gripper. Every joint vector has this order."""
        return self.legs.servos + self.arm.servos

    @property
    def default_joint_pos(self) -> tuple[float, ...]:
        """The default position of every joint, including the coupled ones, in the model's order."""
        return tuple(servo.default for servo in self.servos) + self.arm.followers

    @property
    def joint_delays(self) -> dict[str, float]:
        """The latency of each servo's target, in s, by its joint's name and in the order of `servos`."""
        delays = {servo.joint: part.delay for part in (self.legs, self.arm) for servo in part.servos}
        return delays | {joint: parameters.delay for joint, parameters in self.joint_parameters.items()}

    @cached_property
    def model(self) -> mujoco.MjModel:
        """The compiled model of the robot alone."""
        return self.build_spec().compile()

    def build_spec(self) -> mujoco.MjSpec:
        """Return a new spec of the robot alone. Each control is a joint target minus that joint's default position."""
        spec = self.legs.build_spec()
        mount_frame = spec.body(TRUNK).add_frame(pos=self.mount)
        spec.attach(self.arm.build_spec(), prefix=ARM, frame=mount_frame)
        for servo in self.servos:
            _add_actuator(spec, servo)
        for joint, parameters in self.joint_parameters.items():
            _set_joint_dynamics(spec.joint(joint), parameters)
        for camera in self.cameras:
            _add_camera(spec, camera)
        return spec

    def get_camera_mount(self, camera: PinholeCamera) -> tuple[np.ndarray, np.ndarray]:
        """Return the position, `(3,)` in m, and the rotation, `(3, 3)`, of `camera`.

        They are in the trunk frame for a camera on the trunk, and in the frame of `GRIPPER_SITE` for one on the arm.
        """
        if camera.body == TRUNK:
            return np.array(camera.pos), camera.rotation
        site = self.model.site(ARM + GRIPPER_SITE)
        body_to_gripper = Rotation.from_quat(site.quat, scalar_first=True).as_matrix().T
        return body_to_gripper @ (camera.pos - site.pos), body_to_gripper @ camera.rotation


def _add_actuator(spec: mujoco.MjSpec, servo: PositionServo) -> None:
    actuator = spec.add_actuator(name=servo.joint, target=servo.joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    actuator.set_to_position(kp=servo.stiffness, kv=servo.damping)
    actuator.biasprm[0] = servo.stiffness * servo.default


def _set_joint_dynamics(joint: mujoco.MjsJoint, parameters: JointParameters) -> None:
    joint.armature = parameters.armature
    joint.damping[0] = parameters.damping
    joint.frictionloss = parameters.friction


def _add_camera(spec: mujoco.MjSpec, camera: PinholeCamera) -> None:
    body = spec.body(camera.body)
    quat = Rotation.from_matrix(camera.rotation).as_quat(scalar_first=True)
    add_frame_site(body, camera.name, camera.pos, quat)
    housing_pos = camera.pos - CAMERA_HOUSING_OFFSET * camera.rotation[:, 0]
    add_visual_geom(body, BOX, CAMERA_HOUSING_HALF_SIZE, CAMERA_HOUSING_COLOR, pos=housing_pos, quat=quat)
