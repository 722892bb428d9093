"""The object library's geom slots against plain MuJoCo."""

import mujoco
import numpy as np
import pytest
import torch

from locograsp.api import make_task
from locograsp.objects.procedural import generate_objects
from locograsp.robots import B1_Z1
from locograsp.sim.engines import SimConfig
from locograsp.tasks.pick.scene import OBJECT_BODY, TABLE_BODY, ObjectLibrary, build_pick_scene

TABLE_POS = (0, 0, -0.2)
TABLE_HEIGHT = 0.3
ANGULAR_VELOCITY = (3.0, 2.0, 1.0)


@pytest.fixture(scope="module")
def assets():
    return generate_objects(16, 0)


def assign_own_objects(library, assets, world_ids):
    masses = torch.tensor([assets[index].mass for index in world_ids], dtype=torch.float32)
    library.assign_objects(world_ids, world_ids, masses)


def build_single_object_model(batched_model, asset):
    slot = batched_model.geom(batched_model.body(OBJECT_BODY).geomadr[0])
    table = batched_model.geom(TABLE_BODY)
    spec = mujoco.MjSpec()
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=table.size, pos=TABLE_POS, friction=table.friction)
    body = spec.worldbody.add_body(mass=asset.mass, ipos=(0, 0, 0), explicitinertial=True)
    body.fullinertia = asset.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
    body.add_freejoint()
    contact = {"friction": slot.friction, "solimp": slot.solimp, "solref": slot.solref}
    for index, piece in enumerate(asset.pieces):
        spec.add_mesh(name=str(index), uservert=piece.ravel())
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=str(index), **contact)
    model = spec.compile()
    for option in ("timestep", "integrator", "cone", "impratio", "fricmix"):
        setattr(model.opt, option, getattr(batched_model.opt, option))
    return model


def test_an_object_in_slots_tumbles_as_in_a_model_of_its_own(teacher, assets):
    task = make_task(teacher, 8, objects=assets, table_height=(TABLE_HEIGHT, TABLE_HEIGHT))
    task.set_episode_count(8)
    task.reset()
    sim = task.sim
    object_poses = task.object_pose_w
    object_poses[:, 2] += 0.12
    task.object_velocity[:, 3:] = torch.tensor(ANGULAR_VELOCITY)
    start_poses = object_poses.clone()
    sim.step(45)
    for world, asset in enumerate(assets[:8]):
        model = build_single_object_model(sim.batch.get_model(world), asset)
        data = mujoco.MjData(model)
        data.qpos = start_poses[world]
        data.qvel[3:] = ANGULAR_VELOCITY
        mujoco.mj_step(model, data, 45)
        assert data.qpos[2] > float(start_poses[world, 2]) - 0.2  # It has landed, and not fallen through.
        assert object_poses[world].numpy() == pytest.approx(data.qpos, abs=2e-3), asset.name


def test_bounding_spheres_contain_their_pieces_after_other_worlds_are_reassigned(assets):
    sim = SimConfig().build_simulator(build_pick_scene(B1_Z1, assets), 16)
    library = ObjectLibrary(sim, assets)
    assign_own_objects(library, assets, torch.arange(16))
    assign_own_objects(library, assets, torch.tensor([0, 5]))
    for world in range(16):
        model = sim.batch.get_model(world)
        for geom_id in np.flatnonzero((model.geom_contype > 0) & (model.geom_bodyid == library.body.id)):
            mesh = model.mesh(model.geom_dataid[geom_id])
            vertices = model.mesh_vert[mesh.vertadr[0] : mesh.vertadr[0] + mesh.vertnum[0]]
            assert np.linalg.norm(vertices, axis=1).max() < model.geom_rbound[geom_id] + 1e-6
