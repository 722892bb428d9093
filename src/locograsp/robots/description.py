"""A user's robot as plain numbers, so that a policy file holds all of it and needs none of the vendor's files.

The classes are the schema of the stored JSON, in which `field(name=...)` gives a key. Units are SI.
"""

from functools import partial
from typing import NamedTuple

import msgspec
import mujoco
from msgspec import Struct, field

from locograsp.robots.robot import (
    ARM,
    FOOT_GEOMS,
    GRIPPER_SITE,
    TRUNK,
    Manipulator,
    PinholeCamera,
    PositionServo,
    Quadruped,
    Robot,
)
from locograsp.robots.spec_builders import (
    DARK_GRAY,
    LIGHT_GRAY,
    WORLD_AND_TRUNK,
    CollisionGroup,
    Inertial,
    add_collision_geom,
    add_frame_site,
    add_joint_coupling,
    add_link,
    create_spec,
)

Floats = tuple[float, ...]
DESCRIPTION_FORMAT = 1
# The arm's base is fused with the trunk, and the links before this depth would be in permanent contact with it.
MIN_TRUNK_COLLISION_DEPTH = 2


class JointCoupling(NamedTuple):
    """A joint's position is `factor` times that of the joint `leader`, plus `offset`."""

    leader: str
    factor: float
    offset: float

    def compute_position(self, leader_position: float) -> float:
        """Return the joint's position for this position of the leader."""
        return self.factor * leader_position + self.offset


class GeomDescription(Struct, frozen=True):
    """A collision geom, in its link's frame.

    Attributes:
        geom_type: The value of a `mujoco.mjtGeom`.
        size: A primitive's size, in MuJoCo's convention.
        pos: The position.
        quat: The orientation, as w, x, y and z.
        vertices: The x, y and z of each vertex in turn, if the geom is a convex hull.
        name: The geom's name. Only a foot has one.
    """

    geom_type: int = field(name="kind")
    size: Floats = ()
    pos: Floats = (0.0, 0.0, 0.0)
    quat: Floats = (1.0, 0.0, 0.0, 0.0)
    vertices: Floats = field(default=(), name="corners")
    name: str = ""


class JointDescription(Struct):
    """A joint. The robot file's `torque`, `friction`, `armature` and `speed` replace the model's.

    Attributes:
        name: The vendor's name for the joint.
        is_prismatic: Whether it is prismatic, and not revolute.
        axis: The axis in the link's frame.
        range: The lower and upper limits.
        torque: The torque or force limit, or 0 if it is unknown.
        damping: The passive damping.
        friction: The dry friction.
        armature: The reflected inertia of the rotor.
        speed: The speed limit, or 0 if it is unknown.
        coupling: The relation to the joint that drives this one, if it has no actuator.
    """

    name: str
    is_prismatic: bool = field(name="slides")
    axis: Floats
    range: Floats
    torque: float
    damping: float
    friction: float
    armature: float
    speed: float = 0.0
    coupling: JointCoupling | None = field(default=None, name="follows")


class LinkDescription(Struct):
    """The rigid body that one joint moves. Its origin is on that joint, and at zero positions its axes are the root's.

    Attributes:
        name: The link's name, which is its joint's.
        parent: The parent link's name, or an empty string for the root.
        pos: The position in the parent's frame.
        inertial: The mass properties.
        joint: The joint, or None for the root.
        geoms: The collision geoms.
    """

    name: str
    parent: str
    pos: Floats
    inertial: Inertial
    joint: JointDescription | None
    geoms: list[GeomDescription] = field(default_factory=list, name="shapes")


class ComponentDescription(Struct, frozen=True):
    """The quadruped or the arm. In `links`, every parent precedes its children. `delay` is the targets' latency."""

    name: str
    links: list[LinkDescription]
    servos: tuple[PositionServo, ...]
    delay: float


class GripperDescription(Struct, frozen=True):
    """The gripper.

    Attributes:
        link: The name of the link that carries the fingers.
        pos: The position of `GRIPPER_SITE` in that link's frame.
        quat: The orientation of `GRIPPER_SITE` in that link's frame.
        jaws: The names of the two links that hold an object.
        closed_position: The position of the gripper's joint when closed. Its default position is the open one.
        squeeze: The feedforward torque or force once it has closed.
    """

    link: str
    pos: Floats = field(name="point")
    quat: Floats
    jaws: tuple[str, str]
    closed_position: float = field(name="closed")
    squeeze: float


class RobotDescription(Struct, frozen=True):
    """A whole robot. The fields have the meanings that they have in `Robot` and `Quadruped`."""

    name: str
    legs: ComponentDescription
    arm: ComponentDescription
    standing_height: float
    mount: Floats
    gripper: GripperDescription = field(name="hand")
    cameras: tuple[PinholeCamera, ...]
    format: int = DESCRIPTION_FORMAT


def build_robot(description: RobotDescription) -> Robot:
    """Return the robot that `description` defines, with the description as JSON in `Robot.description`."""
    legs = description.legs
    quadruped = Quadruped(
        name=legs.name,
        build_spec=partial(_build_quadruped_spec, legs.links),
        servos=legs.servos,
        feet=FOOT_GEOMS,
        standing_height=description.standing_height,
        delay=legs.delay,
    )
    return Robot(
        name=description.name,
        legs=quadruped,
        arm=_build_manipulator(description.arm, description.gripper),
        mount=description.mount,
        cameras=description.cameras,
        description=msgspec.json.encode(description).decode(),
    )


def parse_robot_description(text: str) -> Robot:
    """Return the robot whose `Robot.description` is `text`. Raise ValueError if the text does not fit the schema."""
    description = msgspec.json.decode(text, type=RobotDescription)
    if description.format != DESCRIPTION_FORMAT:
        raise ValueError(f"its robot has format {description.format}, and this version reads {DESCRIPTION_FORMAT}")
    return build_robot(description)


def _build_manipulator(arm: ComponentDescription, gripper: GripperDescription) -> Manipulator:
    open_position = arm.servos[-1].default
    couplings = [link.joint.coupling for link in arm.links if link.joint and link.joint.coupling]
    return Manipulator(
        name=arm.name,
        build_spec=partial(_build_arm_spec, arm.links, gripper),
        servos=arm.servos,
        jaws=(ARM + gripper.jaws[0], ARM + gripper.jaws[1]),
        gripper_open=open_position,
        gripper_closed=gripper.closed_position,
        squeeze=gripper.squeeze,
        followers=tuple(coupling.compute_position(open_position) for coupling in couplings),
        delay=arm.delay,
    )


def _build_quadruped_spec(links: list[LinkDescription]) -> mujoco.MjSpec:
    spec = _build_link_tree(links, is_arm=False)
    spec.body(TRUNK).add_freejoint(name=TRUNK)
    return spec


def _build_arm_spec(links: list[LinkDescription], gripper: GripperDescription) -> mujoco.MjSpec:
    spec = _build_link_tree(links, is_arm=True)
    add_frame_site(spec.body(gripper.link), GRIPPER_SITE, gripper.pos, gripper.quat)
    return spec


def _build_link_tree(links: list[LinkDescription], is_arm: bool) -> mujoco.MjSpec:
    spec = create_spec()
    depths: dict[str, int] = {}
    for link in links:
        parent = spec.body(link.parent) if link.parent else spec.worldbody
        depth = depths[link.parent] + 1 if link.parent else 0
        depths[link.name] = depth
        body = add_link(parent, link.name, link.pos, link.inertial)
        if link.joint:
            _add_joint(spec, body, link.joint)

        collision_masks = {}
        if link.name == TRUNK:
            collision_masks["contype"] = CollisionGroup.TRUNK
        if is_arm and depth >= MIN_TRUNK_COLLISION_DEPTH:
            collision_masks["conaffinity"] = WORLD_AND_TRUNK
        color = DARK_GRAY if depth % 2 else LIGHT_GRAY
        for geom in link.geoms:
            _add_geom(spec, body, geom, color, **collision_masks)
    return spec


def _add_joint(spec: mujoco.MjSpec, body: mujoco.MjsBody, joint: JointDescription) -> None:
    spec_joint = body.add_joint(
        name=joint.name,
        type=mujoco.mjtJoint.mjJNT_SLIDE if joint.is_prismatic else mujoco.mjtJoint.mjJNT_HINGE,
        axis=joint.axis,
        range=joint.range,
        actfrcrange=(-joint.torque, joint.torque),
        armature=joint.armature,
        frictionloss=joint.friction,
    )
    spec_joint.damping[0] = joint.damping
    if joint.coupling:
        add_joint_coupling(spec, joint.name, joint.coupling.leader, joint.coupling.factor, joint.coupling.offset)


def _add_geom(
    spec: mujoco.MjSpec, body: mujoco.MjsBody, geom: GeomDescription, color: Floats, **attributes: object
) -> None:
    if geom.vertices:
        mesh = spec.add_mesh(name=f"{body.name}/{len(body.geoms)}", uservert=geom.vertices)
        attributes["meshname"] = mesh.name
    geom_type = mujoco.mjtGeom(geom.geom_type)
    add_collision_geom(body, geom_type, geom.size, color, pos=geom.pos, quat=geom.quat, name=geom.name, **attributes)
