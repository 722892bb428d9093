"""Queries on the joints and bodies of an imported model."""

from collections.abc import Collection
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.robots.model_import import ImportedModel
from locograsp.robots.spec_builders import Vector

WORLD_BODY_ID = 0
NO_JOINT = ""  # in place of a joint's name, for what is fixed to the base
MIN_GEOM_RADIUS = 0.002  # m; vendors mark sensors with smaller geoms
MIN_MASS = 1e-9  # kg; a lighter link is massless
MAX_DUMMY_MASS_FRACTION = 0.01  # of the model; some tools require a token mass on links that only define a frame


class LinkPose(NamedTuple):
    """A pose in the frame of the link that `joint` moves. `pos` is `(3,)`, in m."""

    joint: str
    pos: np.ndarray
    rotation: Rotation


class KinematicTree:
    """An imported model at zero joint positions. The suffix `_b` marks the frame of its base link.

    A fixed base is the model's root. A floating base is the trunk, which may have massless links above it.

    Attributes:
        source: The imported model.
        model: Its compiled model.
        data: Its kinematics at zero joint positions.
        joint_ids: The id of each joint by name, without free joints.
        root_id: The id of the topmost body.
        base_id: The id of the base link.
        base_pos_w: The base link's position, `(3,)`, in m.
        world_to_base: The rotation from the world frame to the base link's, `(3, 3)`.
        is_collision_geom: Whether each geom collides and is larger than a marker, `(geoms,)`.
    """

    def __init__(self, source: ImportedModel, floating_base: bool = False) -> None:
        """Compute the kinematics of `source`. Raise InputError if it has no joints."""
        model = source.model
        self.source = source
        self.model = model
        movable_ids = np.flatnonzero(model.jnt_type != mujoco.mjtJoint.mjJNT_FREE).tolist()
        if not movable_ids:
            raise InputError(f"{source.path} has no joints; give the machine's whole model")
        self.joint_ids = {model.joint(joint_id).name: joint_id for joint_id in movable_ids}
        self.data = mujoco.MjData(model)
        self.data.qpos[model.jnt_qposadr[list(self.joint_ids.values())]] = 0
        mujoco.mj_kinematics(model, self.data)
        self.root_id = model.body_rootid[model.jnt_bodyid[min(self.joint_ids.values())]]
        self.base_id = self._find_trunk() if floating_base else self.root_id
        self.base_pos_w = self.data.xpos[self.base_id].copy()
        self.world_to_base = self.data.xmat[self.base_id].reshape(3, 3).T.copy()
        can_collide = (model.geom_contype | model.geom_conaffinity) > 0
        self.is_collision_geom = can_collide & (model.geom_rbound > MIN_GEOM_RADIUS)

    def _find_trunk(self) -> int:
        """Return the first body with a mass among the common ancestors of all joints, or else the last of them."""
        body_chains = [self.get_body_chain(self.get_parent_body(joint)) for joint in self.joint_ids]
        ancestor_ids = [body_id for body_id in body_chains[0] if all(body_id in chain for chain in body_chains)]
        if not ancestor_ids:
            return self.root_id
        min_mass = MAX_DUMMY_MASS_FRACTION * self.model.body_subtreemass[self.root_id]
        return next((body_id for body_id in ancestor_ids if self.model.body_mass[body_id] > min_mass), ancestor_ids[-1])

    def get_body_chain(self, body_id: int) -> list[int]:
        """Return the ids of the bodies from the root down to `body_id`, inclusive."""
        if body_id == WORLD_BODY_ID:
            return []
        return [*self.get_body_chain(self.model.body_parentid[body_id]), body_id]

    def get_joint_chain(self, body_id: int) -> list[str]:
        """Return the names of the joints from the root down to the body `body_id`."""
        joints = []
        for ancestor_id in self.get_body_chain(body_id):
            joints += [joint for joint in self.joint_ids if self.get_joint_body(joint) == ancestor_id]
        return joints

    def get_ancestor_joints(self, joint: str) -> list[str]:
        """Return the names of the joints from the root down to `joint`, without it."""
        return self.get_joint_chain(self.get_joint_body(joint))[:-1]

    def get_joint_body(self, joint: str) -> int:
        """Return the id of the body that `joint` moves."""
        return int(self.model.jnt_bodyid[self.joint_ids[joint]])

    def get_parent_body(self, joint: str) -> int:
        """Return the id of the body that `joint` is mounted on."""
        return int(self.model.body_parentid[self.get_joint_body(joint)])

    def get_link_name(self, joint: str) -> str:
        """Return the vendor's name for the link that `joint` moves, or the joint's if the link has none."""
        return self.model.body(self.get_joint_body(joint)).name or joint

    def get_joint_pos_b(self, joint: str) -> np.ndarray:
        """Return the anchor of `joint`, `(3,)`, in m. That of `NO_JOINT` is the origin."""
        if joint == NO_JOINT:
            return np.zeros(3)
        return self.convert_to_base_frame(self.data.xanchor[self.joint_ids[joint]])

    def convert_to_base_frame(self, points_w: np.ndarray) -> np.ndarray:
        """Return `points_w`, `(..., 3)`, in the base link's frame."""
        return (points_w - self.base_pos_w) @ self.world_to_base.T

    def find_body(self, name: str) -> int:
        """Return the id of the link `name`, from which a prefix such as `wx250s/` may be omitted."""
        full_names = [self.model.body(body_id).name for body_id in range(1, self.model.nbody)]
        for body_id, full_name in enumerate(full_names, start=1):
            if name in (full_name, full_name.split("/")[-1]):
                return body_id
        raise InputError(f"{self.source.path}: {make_unknown_choice_error('link', name, full_names)}")

    def find_parent_joint(self, body_id: int, kept_joints: Collection[str]) -> str:
        """Return the last of `kept_joints` that moves the body `body_id`, or `NO_JOINT`."""
        return next((joint for joint in reversed(self.get_joint_chain(body_id)) if joint in kept_joints), NO_JOINT)

    def is_missing_collision_mesh(self, body_ids: list[int]) -> bool:
        """Return whether one of these bodies has a collision mesh whose file is absent."""
        return any(self.model.body(body_id).name in self.source.links_missing_collision_mesh for body_id in body_ids)

    def find_collision_geoms(self, body_ids: list[int]) -> list[int]:
        """Return the ids of the collision geoms of these bodies."""
        return np.flatnonzero(np.isin(self.model.geom_bodyid, body_ids) & self.is_collision_geom).tolist()

    def has_collision_shapes(self, joint: str) -> bool:
        """Return whether `joint` moves a collision geom, counting those whose mesh file is absent."""
        body_ids = [body_id for body_id in range(self.model.nbody) if joint in self.get_joint_chain(body_id)]
        return bool(self.find_collision_geoms(body_ids)) or self.is_missing_collision_mesh(body_ids)

    def resolve_pose(self, link: str, pos: Vector, rpy: Vector, kept_joints: Collection[str]) -> LinkPose:
        """Convert a pose on the vendor's `link`, in m and rad, to one on the merged link that contains it."""
        body_id = self.find_body(link)
        joint = self.find_parent_joint(body_id, kept_joints)
        body_to_world = self.data.xmat[body_id].reshape(3, 3)
        pos_b = self.convert_to_base_frame(self.data.xpos[body_id] + body_to_world @ pos)
        rotation = Rotation.from_matrix(self.world_to_base @ body_to_world) * Rotation.from_euler("xyz", rpy)
        return LinkPose(joint, pos_b - self.get_joint_pos_b(joint), rotation)
