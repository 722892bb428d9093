"""Converts an imported model to link descriptions, by merging the bodies that move together."""

from collections.abc import Collection

import mujoco
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from locograsp.errors import InputError
from locograsp.robots.collision_geometry import (
    convert_to_floats,
    make_fallback_box,
    make_fallback_capsule,
    make_hull_geom,
    make_jaw_geoms,
)
from locograsp.robots.description import GeomDescription, JointDescription, LinkDescription
from locograsp.robots.dimensions import get_mesh_vertices
from locograsp.robots.kinematic_tree import MIN_MASS, NO_JOINT, KinematicTree
from locograsp.robots.spec_builders import MESH, ORIGIN, Inertial, flatten_inertia

# The vendor may give no mass to an arm's base, because it is normally fixed to the ground.
PLACEHOLDER_INERTIAL = Inertial(1e-3, ORIGIN, (1e-7, 1e-7, 1e-7, 0, 0, 0))
CONTINUOUS_JOINT_RANGE = (-np.pi, np.pi)  # rad


def merge_links(
    tree: KinematicTree,
    root_name: str,
    kept_joints: list[str],
    jaw_joints: Collection[str] = (),
    jaw_axis_b: np.ndarray | None = None,
) -> list[LinkDescription]:
    """Return the root link, and then one link for each kept joint, named after that joint.

    Args:
        tree: The imported model.
        root_name: The name to give the root link.
        kept_joints: The joints that stay movable. All others are fixed at zero.
        jaw_joints: The joints whose links are jaws.
        jaw_axis_b: The unit direction out of the jaws, `(3,)`, along which their meshes are sliced.
    """
    all_body_ids = _list_physical_bodies(tree)
    links = []
    for joint in (NO_JOINT, *kept_joints):
        body_ids = [body_id for body_id in all_body_ids if tree.find_parent_joint(body_id, kept_joints) == joint]
        origin_b = tree.get_joint_pos_b(joint)
        inertial = _merge_inertials(tree, body_ids, origin_b)
        geoms = []
        for geom_id in tree.find_collision_geoms(body_ids):
            geoms += _convert_geom(tree, geom_id, origin_b, jaw_axis_b if joint in jaw_joints else None)

        if joint == NO_JOINT:
            link = LinkDescription(root_name, "", convert_to_floats(origin_b), inertial, None, geoms)
        else:
            _check_moving_link(tree, joint, body_ids)
            parent_joint = tree.find_parent_joint(tree.get_parent_body(joint), kept_joints)
            pos = convert_to_floats(origin_b - tree.get_joint_pos_b(parent_joint))
            link = LinkDescription(joint, parent_joint or root_name, pos, inertial, _convert_joint(tree, joint), geoms)
        if tree.is_missing_collision_mesh(body_ids):
            link.geoms.append(make_fallback_capsule(inertial) if link.joint else make_fallback_box(inertial))
        links.append(link)
    return links


def _list_physical_bodies(tree: KinematicTree) -> list[int]:
    """Return the ids of the robot's bodies, without frames such as `base_footprint`, whose geoms are only markers."""
    ancestor_ids = tree.get_body_chain(tree.base_id)
    frame_ids = [body_id for body_id in ancestor_ids if not np.allclose(tree.data.xpos[body_id], tree.base_pos_w)]
    body_ids = np.flatnonzero(tree.model.body_rootid == tree.root_id).tolist()
    return [body_id for body_id in body_ids if body_id not in frame_ids]


def _check_moving_link(tree: KinematicTree, joint: str, body_ids: list[int]) -> None:
    if not body_ids:
        raise InputError(f"{tree.source.path}: {joint} shares its link with another joint; give each its own")
    if tree.model.body_mass[body_ids].sum() < MIN_MASS:
        raise InputError(f"{tree.source.path}: the link {tree.get_link_name(joint)} has no mass; give it an inertial")


def _merge_inertials(tree: KinematicTree, body_ids: list[int], origin_b: np.ndarray) -> Inertial:
    """Return the combined mass properties of the bodies, relative to `origin_b`, by the parallel axis theorem."""
    masses = tree.model.body_mass[body_ids]
    if masses.sum() < MIN_MASS:
        return PLACEHOLDER_INERTIAL
    body_centers = tree.convert_to_base_frame(tree.data.xipos[body_ids]) - origin_b
    center = masses @ body_centers / masses.sum()
    offsets = body_centers - center
    second_moment = offsets.T * masses @ offsets
    principal_axes = tree.world_to_base @ tree.data.ximat[body_ids].reshape(-1, 3, 3)
    body_inertias = principal_axes * tree.model.body_inertia[body_ids][:, None] @ principal_axes.mT
    inertia = body_inertias.sum(0) + np.trace(second_moment) * np.eye(3) - second_moment
    return Inertial(float(masses.sum()), convert_to_floats(center), flatten_inertia(inertia))


def _convert_geom(
    tree: KinematicTree, geom_id: int, origin_b: np.ndarray, jaw_axis_b: np.ndarray | None
) -> list[GeomDescription]:
    """Return a primitive as it is, a mesh as its hull, and a jaw's mesh as several hulls."""
    model = tree.model
    pos = tree.convert_to_base_frame(tree.data.geom_xpos[geom_id]) - origin_b
    rotation = tree.world_to_base @ tree.data.geom_xmat[geom_id].reshape(3, 3)
    if model.geom_type[geom_id] != MESH:
        size = convert_to_floats(model.geom_size[geom_id])
        quat = convert_to_floats(Rotation.from_matrix(rotation).as_quat(scalar_first=True))
        return [GeomDescription(int(model.geom_type[geom_id]), size, convert_to_floats(pos), quat)]

    vertices = get_mesh_vertices(model, geom_id) @ rotation.T + pos
    if jaw_axis_b is None:
        return [make_hull_geom(vertices)]
    mesh_id = model.geom_dataid[geom_id]
    first_face = model.mesh_faceadr[mesh_id]
    faces = model.mesh_face[first_face : first_face + model.mesh_facenum[mesh_id]]
    return make_jaw_geoms(trimesh.Trimesh(vertices, faces), jaw_axis_b)


def _find_torque_limit(model: mujoco.MjModel, joint_id: int) -> float:
    """Return the lowest torque limit of the joint and its actuators, in N m or N, or 0 if there is none."""
    is_joint_actuator = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
    limits = [model.jnt_actfrcrange[joint_id, 1]]
    for actuator_id in np.flatnonzero(is_joint_actuator & (model.actuator_trnid[:, 0] == joint_id)):
        gear = model.actuator_gear[actuator_id, 0]
        limits.append(model.actuator_forcerange[actuator_id, 1] * gear)
        is_torque_controlled = model.actuator_biastype[actuator_id] == mujoco.mjtBias.mjBIAS_NONE
        if is_torque_controlled:
            limits.append(model.actuator_ctrlrange[actuator_id, 1] * gear)
    return float(min((limit for limit in limits if limit > 0), default=0))


def _convert_joint(tree: KinematicTree, name: str) -> JointDescription:
    model = tree.model
    joint_id = tree.joint_ids[name]
    dof_id = model.jnt_dofadr[joint_id]
    is_limited = model.jnt_limited[joint_id]
    return JointDescription(
        name=name,
        is_prismatic=bool(model.jnt_type[joint_id] == mujoco.mjtJoint.mjJNT_SLIDE),
        axis=convert_to_floats(tree.world_to_base @ tree.data.xaxis[joint_id]),
        range=convert_to_floats(model.jnt_range[joint_id]) if is_limited else CONTINUOUS_JOINT_RANGE,
        torque=_find_torque_limit(model, joint_id),
        damping=float(model.dof_damping[dof_id]),
        friction=float(model.dof_frictionloss[dof_id]),
        armature=float(model.dof_armature[dof_id]),
        speed=tree.source.max_speeds.get(name, 0.0),
    )
