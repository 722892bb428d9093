"""The schema of a robot file, which names the vendors' models and adds what they omit. docs/robots.md has the keys."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from locograsp_deploy.common.yaml_file import Section

Length = Annotated[float, Meta(ge=-2, le=2)]  # m
Angle = Annotated[float, Meta(ge=-7, le=7)]  # rad, or m for a prismatic joint
NonNegative = Annotated[float, Meta(ge=0, le=1e5)]
Identifier = Annotated[str, Meta(pattern=r"^[a-z0-9_]{1,40}$")]
Position = tuple[Length, Length, Length]
RollPitchYaw = tuple[Angle, Angle, Angle]
PerJoint = NonNegative | list[NonNegative]


class ActuatorSection(Section, frozen=True, kw_only=True):
    """Actuator settings in SI units, each one number for all joints or one per joint. None keeps the model's value."""

    stiffness: PerJoint
    damping: PerJoint
    armature: PerJoint | None = None
    friction: PerJoint | None = None
    torque: PerJoint | None = None
    speed: PerJoint | None = None


class TrunkBoxSection(Section, frozen=True):
    """An additional collision box, with its full `size` and its center `pos` in the trunk frame."""

    size: Position
    pos: Position = (0.0, 0.0, 0.0)


class ComponentSection(ActuatorSection, frozen=True, kw_only=True):
    """The keys that `legs` and `arm` share.

    Attributes:
        name: The hardware model, which selects the driver.
        model: The vendor's URDF or MJCF.
        rest: The default joint positions, in rad.
        delay: The latency of the joint targets, in s.
    """

    name: Identifier
    model: Path
    rest: list[Angle]
    delay: Annotated[float, Meta(ge=0, le=0.05)] = 0.0


class QuadrupedSection(ComponentSection, frozen=True, kw_only=True):
    """The `legs` section. Each list of joint values has three numbers, which apply to every leg."""

    trunk_boxes: list[TrunkBoxSection] = []


class ManipulatorSection(ComponentSection, frozen=True, kw_only=True):
    """The `arm` section. `mount` is the position of the arm's base in the trunk frame."""

    mount: Position


class LinkFrameSection(Section, frozen=True):
    """A pose in the frame of the vendor's `link`."""

    link: str
    pos: Position = (0.0, 0.0, 0.0)
    rpy: RollPitchYaw = (0.0, 0.0, 0.0)


class GripperSection(ActuatorSection, frozen=True, kw_only=True):
    """The `gripper` section.

    Attributes:
        joint: The name of the joint to which the other keys refer.
        open: Its position when open.
        closed: Its position when closed.
        point: The pose of the gripper point, whose x axis points out of the jaws.
        squeeze: The feedforward torque or force once the gripper has closed.
        per_radian: The travel of a prismatic joint for each rad of its motor, in m.
    """

    joint: str
    open: Angle
    closed: Angle
    point: LinkFrameSection
    squeeze: NonNegative = 0.0
    per_radian: Annotated[float, Meta(gt=0, le=1)] | None = None


class RobotModelFile(Section, frozen=True):
    """A whole robot file."""

    name: Identifier
    legs: QuadrupedSection
    arm: ManipulatorSection
    gripper: GripperSection
    cameras: Annotated[dict[Identifier, LinkFrameSection], Meta(min_length=1, max_length=4)]
