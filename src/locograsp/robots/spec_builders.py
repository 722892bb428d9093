"""Functions that add links, joints and geoms to a MuJoCo `MjSpec`."""

from collections.abc import Sequence
from enum import IntFlag
from typing import Self

import msgspec
import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

Vector = Sequence[float]

BOX = mujoco.mjtGeom.mjGEOM_BOX
CAPSULE = mujoco.mjtGeom.mjGEOM_CAPSULE
CYLINDER = mujoco.mjtGeom.mjGEOM_CYLINDER
MESH = mujoco.mjtGeom.mjGEOM_MESH
SPHERE = mujoco.mjtGeom.mjGEOM_SPHERE

ORIGIN = (0, 0, 0)
X_AXIS = (1, 0, 0)
Y_AXIS = (0, 1, 0)
Z_AXIS = (0, 0, 1)

COLLISION_GEOM_GROUP = 0
VISUAL_GEOM_GROUP = 1  # Physics and the depth cameras ignore this group.
SITE_SIZE = (1e-3, 1e-3, 1e-3)  # m
COUPLING_SOLREF = (0.01, 1)  # the time constant in s, and the damping ratio
LIGHT_GRAY = (0.72, 0.74, 0.77)
DARK_GRAY = (0.2, 0.21, 0.24)

# The indices that convert between a symmetric matrix and MuJoCo's order of its entries: xx, yy, zz, xy, xz, yz.
_MATRIX_INDICES = [[0, 3, 4], [3, 1, 5], [4, 5, 2]]
_ENTRY_ROWS = [0, 1, 2, 0, 0, 1]
_ENTRY_COLUMNS = [0, 1, 2, 1, 2, 2]


class CollisionGroup(IntFlag):
    """The bits of `contype` and `conaffinity`. Two geoms collide if one's `contype` is in the other's `conaffinity`."""

    WORLD = 1  # the ground, furniture and objects
    TRUNK = 2


WORLD_AND_TRUNK = CollisionGroup.WORLD | CollisionGroup.TRUNK


class Inertial(msgspec.Struct, frozen=True):
    """A link's mass properties, in the link's frame.

    Attributes:
        mass: The mass, in kg.
        center: The center of mass, in m.
        inertia: The inertia about the center of mass as xx, yy, zz, xy, xz and yz, in kg m².
    """

    mass: float
    center: Vector = msgspec.field(name="centre")
    inertia: Vector

    def mirror_axes(self, x_sign: int = 1, y_sign: int = 1) -> Self:
        """Return the properties of the link's mirror image. A sign of -1 reverses that axis."""
        center = np.multiply(self.center, (x_sign, y_sign, 1))
        inertia = np.multiply(self.inertia, (1, 1, 1, x_sign * y_sign, x_sign, y_sign))
        return msgspec.structs.replace(self, center=center.tolist(), inertia=inertia.tolist())

    def rotate_inertia(self, rpy: Vector) -> Self:
        """Return the properties with `inertia` converted to the link's frame from one that is rotated by `rpy`."""
        rotation = Rotation.from_euler("xyz", rpy).as_matrix()
        matrix = rotation @ np.take(self.inertia, _MATRIX_INDICES) @ rotation.T
        return msgspec.structs.replace(self, inertia=flatten_inertia(matrix))


def flatten_inertia(matrix: np.ndarray) -> tuple[float, ...]:
    """Return the entries xx, yy, zz, xy, xz and yz of a `(3, 3)` inertia matrix."""
    return tuple(matrix[_ENTRY_ROWS, _ENTRY_COLUMNS].tolist())


def create_spec() -> mujoco.MjSpec:
    """Return an empty spec that takes angles in rad, and that fuses each fixed body with its parent."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.compiler.fusestatic = True
    return spec


def add_link(parent: mujoco.MjsBody, name: str, pos: Vector, inertial: Inertial) -> mujoco.MjsBody:
    """Add a body at `pos`, in m in the frame of `parent`, and return it."""
    return parent.add_body(
        name=name,
        pos=pos,
        mass=inertial.mass,
        ipos=inertial.center,
        fullinertia=inertial.inertia,
        explicitinertial=True,
    )


def add_hinge(
    link: mujoco.MjsBody,
    name: str,
    axis: Vector,
    limits: Vector,
    max_torque: float,
    armature: float,
    damping: float = 0,
) -> None:
    """Add a revolute joint. `limits` is in rad, `max_torque` in N m, `armature` in kg m², `damping` in N m s/rad."""
    joint = link.add_joint(name=name, axis=axis, range=limits, actfrcrange=(-max_torque, max_torque), armature=armature)
    joint.damping[0] = damping


def add_joint_coupling(spec: mujoco.MjSpec, follower: str, leader: str, factor: float, offset: float) -> None:
    """Constrain the position of the joint `follower` to `factor` times that of `leader`, plus `offset`."""
    equality = spec.add_equality(
        type=mujoco.mjtEq.mjEQ_JOINT,
        objtype=mujoco.mjtObj.mjOBJ_JOINT,
        name1=follower,
        name2=leader,
        solref=COUPLING_SOLREF,
    )
    equality.data[:2] = (offset, factor)


def add_collision_geom(
    link: mujoco.MjsBody, geom_type: mujoco.mjtGeom, size: Vector, color: Vector, **attributes: object
) -> None:
    """Add a visible geom that collides with the world. `attributes` are those of `MjsGeom`, and take precedence."""
    defaults = {"contype": 0, "conaffinity": CollisionGroup.WORLD, "group": COLLISION_GEOM_GROUP}
    padded_size = np.zeros(3)
    padded_size[: len(size)] = size
    link.add_geom(type=geom_type, size=padded_size, rgba=(*color, 1), **(defaults | attributes))


def add_visual_geom(
    link: mujoco.MjsBody, geom_type: mujoco.mjtGeom, size: Vector, color: Vector, **attributes: object
) -> None:
    """Add a geom that collides with nothing."""
    add_collision_geom(link, geom_type, size, color, conaffinity=0, group=VISUAL_GEOM_GROUP, **attributes)


def add_frame_site(link: mujoco.MjsBody, name: str, pos: Vector, quat: Vector = (1, 0, 0, 0)) -> None:
    """Add a site that marks a frame on `link`, such as a camera's."""
    link.add_site(name=name, pos=pos, quat=quat, size=SITE_SIZE, group=VISUAL_GEOM_GROUP)
