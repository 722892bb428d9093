"""Exports a scene as unisim takes it: one MJCF file for the static geometry, and one for each free body."""

from pathlib import Path

import mujoco
import numpy as np
import trimesh
import unisim
from scipy.spatial.transform import Rotation
from unisim.dr import FixedVariantPlan, ModelSourceDescriptor
from unisim.scene import SceneCfg

from locograsp.robots.spec_builders import BOX, CollisionGroup
from locograsp.sim.backends.cpu import CpuSimulator
from locograsp.sim.scene import CONTACT_DATA_FORCE, PAD_CONDIM

# The floor is a slab whose top is at this height. Isaac Gym adds a ground plane at 0, with its own friction, which a
# table that is sunk into the floor would hit.
FLOOR_HEIGHT_M = 1.5
FLOOR_HALF_WIDTH_M = 10.0
_FLOOR_HALF_THICKNESS_M = 0.25
_FLOOR_GEOM_ID = 0
_WORLD_BODY_ID = 0

_STATIC_ENTITY = "scenery"
_LIFT_JOINT = "slide"
# With these values a mocap body, which a servo lifts, sags by 0.1 mm.
_LIFT_MASS_KG = 20
_LIFT_STIFFNESS = 2e6  # N/m
_LIFT_DAMPING = 2e4  # N s/m
_LIFT_MAX_FORCE = 1e5  # N

# This is a tetrahedron of 1 mm about the origin, which fills an unused mesh slot.
_PLACEHOLDER_VERTICES = 1e-3 * (np.eye(4, 3) - 0.25)


def _find_colliding_geoms(model: mujoco.MjModel, root_body_id: int | np.integer) -> np.ndarray:
    """Return the ids of the geoms that can collide in the kinematic tree of `root_body_id`."""
    in_tree = model.body_rootid[model.geom_bodyid] == root_body_id
    can_collide = (model.geom_contype | model.geom_conaffinity) > 0
    return np.flatnonzero(in_tree & can_collide)


def _add_servo(spec: mujoco.MjSpec, joint: str, stiffness: float, damping: float, max_force: float) -> None:
    servo = spec.add_actuator(
        name=joint, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=(-max_force, max_force)
    )
    servo.set_to_position(kp=stiffness, kv=damping)


def _copy_geom(body: mujoco.MjsBody, model: mujoco.MjModel, geom_id: int, friction: float) -> mujoco.MjsGeom:
    """Add a copy of a geom of `model` to `body`, with `friction` as its sliding friction."""
    geom = model.geom(geom_id)
    return body.add_geom(
        name=f"geom{geom_id}",
        type=int(geom.type[0]),
        contype=int(geom.contype[0]),
        conaffinity=int(geom.conaffinity[0]),
        condim=int(geom.condim[0]),
        friction=(friction, geom.friction[1], geom.friction[2]),
        size=geom.size,
        pos=geom.pos,
        quat=geom.quat,
        solref=geom.solref,
        solimp=geom.solimp,
    )


def _copy_bodies(spec: mujoco.MjSpec, model: mujoco.MjModel, root_body_id: int) -> dict[int, mujoco.MjsBody]:
    """Copy the bodies of one kinematic tree, and return the copies and the world body by their ids in `model`."""
    bodies = {_WORLD_BODY_ID: spec.worldbody}
    for body_id in np.flatnonzero(model.body_rootid == root_body_id):
        body = model.body(body_id)
        bodies[body.id] = bodies[body.parentid[0]].add_body(
            name=f"body{body.id}",
            pos=body.pos,
            quat=body.quat,
            explicitinertial=True,
            mass=body.mass[0],
            ipos=body.ipos,
            iquat=body.iquat,
            inertia=body.inertia,
        )
    return bodies


def _copy_joints(model: mujoco.MjModel, bodies: dict[int, mujoco.MjsBody]) -> None:
    for joint_id in range(model.njnt):
        joint = model.joint(joint_id)
        body = bodies.get(joint.bodyid[0])
        if body is None:
            continue
        if joint.type == mujoco.mjtJoint.mjJNT_FREE:
            body.add_freejoint(name="root")
            continue
        body.add_joint(
            name=f"joint{joint_id}",
            type=int(joint.type[0]),
            axis=joint.axis,
            pos=joint.pos,
            range=joint.range,
            armature=joint.armature[0],
            frictionloss=joint.frictionloss[0],
        )


def _copy_servos(spec: mujoco.MjSpec, model: mujoco.MjModel, bodies: dict[int, mujoco.MjsBody]) -> None:
    for actuator_id, joint_id in enumerate(model.actuator_trnid[:, 0]):
        if model.jnt_bodyid[joint_id] not in bodies:
            continue
        stiffness = model.actuator_gainprm[actuator_id, 0]
        # Isaac Gym's adapter has no passive joint damping, so the servo's damping includes it.
        damping = model.dof_damping[model.jnt_dofadr[joint_id]] - model.actuator_biasprm[actuator_id, 2]
        _add_servo(spec, f"joint{joint_id}", stiffness, damping, model.jnt_actfrcrange[joint_id, 1])


def _get_mesh_vertices(model: mujoco.MjModel, geom_id: int) -> np.ndarray:
    """Return the vertices of a mesh geom in its body's frame, `(vertices, 3)`, m."""
    mesh = model.mesh(model.geom_dataid[geom_id])
    vertices = model.mesh_vert[mesh.vertadr[0] : mesh.vertadr[0] + mesh.vertnum[0]].astype(float)
    rotation = Rotation.from_quat(model.geom_quat[geom_id], scalar_first=True)
    return rotation.apply(vertices) + model.geom_pos[geom_id]


def _write_mjcf(spec: mujoco.MjSpec, path: Path) -> ModelSourceDescriptor:
    spec.compile()
    path.write_text(spec.to_xml())
    return ModelSourceDescriptor(str(path))


def _write_free_body(
    model: mujoco.MjModel, root_body_id: int, geom_ids: np.ndarray, friction: np.ndarray, path: Path
) -> ModelSourceDescriptor:
    """Write a free body and its subtree to `path`. `friction` has one value for each geom of `model`."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    bodies = _copy_bodies(spec, model, root_body_id)
    _copy_joints(model, bodies)
    _copy_servos(spec, model, bodies)
    for geom_id in geom_ids:
        geom = _copy_geom(bodies[model.geom_bodyid[geom_id]], model, geom_id, friction[geom_id])
        if geom.type != mujoco.mjtGeom.mjGEOM_MESH:
            continue
        if geom.contype or geom.conaffinity:
            vertices = _get_mesh_vertices(model, geom_id)
        else:
            # Every variant must have every slot, so an unused slot holds a placeholder inside the first mesh.
            vertices = _get_mesh_vertices(model, geom_ids[0]).mean(0) + _PLACEHOLDER_VERTICES
            geom.contype = CollisionGroup.WORLD
            geom.conaffinity = CollisionGroup.WORLD
        mesh_path = path.with_name(f"{path.stem}-{geom_id}.stl")
        trimesh.convex.convex_hull(vertices).export(mesh_path)
        spec.add_mesh(name=geom.name, file=str(mesh_path))
        geom.meshname = geom.name
        geom.pos = (0, 0, 0)
        geom.quat = (1, 0, 0, 0)
    return _write_mjcf(spec, path)


def _write_static_geometry(model: mujoco.MjModel, friction: np.ndarray, path: Path) -> ModelSourceDescriptor:
    """Write the floor and any mocap body to `path`. Motrix has no mocap bodies, so a stiff servo lifts each."""
    spec = mujoco.MjSpec()
    ground = spec.worldbody.add_body(
        name=_STATIC_ENTITY, explicitinertial=True, mass=1, inertia=(1, 1, 1), ipos=(0, 0, 0)
    )
    floor = _copy_geom(ground, model, _FLOOR_GEOM_ID, friction[_FLOOR_GEOM_ID])
    floor.type = BOX
    floor.size = (FLOOR_HALF_WIDTH_M, FLOOR_HALF_WIDTH_M, _FLOOR_HALF_THICKNESS_M)
    floor.pos = (0, 0, FLOOR_HEIGHT_M - _FLOOR_HALF_THICKNESS_M)
    for body_id in np.flatnonzero(model.body_mocapid >= 0):
        lift = ground.add_body(
            name=_LIFT_JOINT,
            pos=(0, 0, FLOOR_HEIGHT_M),
            explicitinertial=True,
            mass=_LIFT_MASS_KG,
            inertia=(1, 1, 1),
            ipos=(0, 0, 0),
        )
        lift.add_joint(name=_LIFT_JOINT, type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(0, 0, 1))
        _add_servo(spec, _LIFT_JOINT, _LIFT_STIFFNESS, _LIFT_DAMPING, _LIFT_MAX_FORCE)
        for geom_id in _find_colliding_geoms(model, body_id):
            geom = _copy_geom(lift, model, geom_id, friction[geom_id])
            geom.priority = 1  # Its contacts then use its own friction.
    return _write_mjcf(spec, path)


class UnisimSceneExporter:
    """Splits a model into unisim's entities: the robot, then any object, then the static geometry.

    Attributes:
        root_body_ids: The free bodies: the robot's base, then any object.
        geom_ids_by_tree: The colliding geoms of each free body's tree, of the world body, and of each mocap body.
        geom_ids: All of those geoms, in the backend's order.
        robot_body_ids: The robot's bodies.
        robot_body_names: The names of those bodies in the backend.
        foot_sensor_ids: The contact sensors that report a force, which are those of the feet.
    """

    def __init__(self, model: mujoco.MjModel, engine: str) -> None:
        """Index `model` for `engine`, which is `isaacgym` or `motrix`."""
        self._model = model
        self._engine = engine
        self.root_body_ids = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]
        tree_body_ids = (*self.root_body_ids, _WORLD_BODY_ID, *np.flatnonzero(model.body_mocapid >= 0))
        self.geom_ids_by_tree = [_find_colliding_geoms(model, body_id) for body_id in tree_body_ids]
        self.geom_ids = np.concatenate(self.geom_ids_by_tree)
        self.robot_body_ids = np.flatnonzero(model.body_rootid == self.root_body_ids[0])
        self.robot_body_names = [f"robot/body{body_id}" for body_id in self.robot_body_ids]
        is_contact_sensor = model.sensor_type == mujoco.mjtSensor.mjSENS_CONTACT
        reports_force = (model.sensor_intprm[:, 0] & CONTACT_DATA_FORCE) > 0
        self.foot_sensor_ids = np.flatnonzero(is_contact_sensor & reports_force)

    @property
    def object_geom_id(self) -> int:
        """The object's first geom, or the floor in a scene without an object."""
        return int(self.geom_ids_by_tree[1][0])

    def compute_friction(self, sim: CpuSimulator) -> np.ndarray:
        """Return the sliding friction to give each geom in each world, `(num_worlds, geoms)`.

        Our contacts take the lower friction of their two geoms, and these backends do not. So the jaws, which are the
        only geoms of the robot with torsional friction, are limited to the object's friction, and the rest of the
        robot to the floor's.
        """
        friction = sim.get_model_field("geom_friction")[..., 0].numpy().copy()
        robot_geom_ids = self.geom_ids_by_tree[0]
        is_jaw = self._model.geom_condim[robot_geom_ids] >= PAD_CONDIM
        partner_geom_ids = np.where(is_jaw, self.object_geom_id, _FLOOR_GEOM_ID)
        friction[:, robot_geom_ids] = np.minimum(friction[:, robot_geom_ids], friction[:, partner_geom_ids])
        return friction

    def export_scene(self, sim: CpuSimulator, directory: Path) -> SceneCfg:
        """Write the scene's files to `directory`, and return unisim's config for them.

        The last free body gets one variant for each distinct set of meshes among the worlds of `sim`.
        """
        friction = self.compute_friction(sim)[0]
        mesh_ids = sim.get_model_field("geom_dataid").numpy()
        _, variant_world_ids, variant_of_world = np.unique(mesh_ids, axis=0, return_index=True, return_inverse=True)

        entities = []
        entity_names = ("robot", "object")[: len(self.root_body_ids)]
        sources_by_entity = {}
        for index, name in enumerate(entity_names):
            world_ids = variant_world_ids.tolist() if name == entity_names[-1] else [0]
            sources = tuple(
                _write_free_body(
                    sim.batch.get_model(world_id),
                    self.root_body_ids[index],
                    self.geom_ids_by_tree[index],
                    friction,
                    directory / f"{name}{world_id}.xml",
                )
                for world_id in world_ids
            )
            sources_by_entity[name] = sources
            entities.append(
                unisim.SceneEntitySpec(name, sources[0], kind="articulation" if name == "robot" else "rigid")
            )

        static_source = _write_static_geometry(self._model, friction, directory / "scenery.xml")
        static_kind = "articulation" if self._model.nmocap else "rigid"
        entities.append(unisim.SceneEntitySpec(_STATIC_ENTITY, static_source, kind=static_kind, root_mode="fixed"))

        variant_plan = FixedVariantPlan(variant_of_world, sources_by_entity[entity_names[-1]])
        return SceneCfg(
            entity_assets=tuple(entities),
            entity_variant=unisim.EntityVariantBinding(entity_names[-1], variant_plan),
            fragment_files=[self._write_foot_sensors(directory / "feet.xml")] if len(self.foot_sensor_ids) else [],
        )

    def _write_foot_sensors(self, path: Path) -> str:
        """Write one force sensor for each foot to `path`, and return the path."""
        attributes = 'data="force" reduce="netforce"'
        # Motrix reports the force between two geoms. Isaac Gym reports only the total force on one geom's body.
        if self._engine == "motrix":
            attributes += f' geom2="{_STATIC_ENTITY}/geom{_FLOOR_GEOM_ID}"'
        sensors = ""
        for sensor_id in self.foot_sensor_ids:
            geom_id = self._model.sensor_objid[sensor_id]
            sensors += f'<contact name="foot{sensor_id}" geom1="robot/geom{geom_id}" {attributes}/>'
        path.write_text(f"<mujoco><sensor>{sensors}</sensor></mujoco>")
        return str(path)
