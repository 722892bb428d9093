"""The CPU backend against plain MuJoCo."""

import mujoco
import numpy as np
import pytest
import torch

from locograsp.robots import B1_Z1
from locograsp.sim.engines import SimConfig
from locograsp.sim.scene import build_robot_scene


@pytest.fixture
def stepped_sim():
    sim = SimConfig().build_simulator(build_robot_scene(B1_Z1), 3)
    sim.get_data_field("qpos")[:, 2] = 0.8
    sim.get_data_field("ctrl")[2] = 0.1
    sim.step(40)
    return sim


def test_each_world_steps_as_mujoco_does_with_its_own_controls(stepped_sim):
    data = mujoco.MjData(stepped_sim.model)
    data.qpos[2] = 0.8
    data.ctrl[:] = 0.1
    mujoco.mj_step(stepped_sim.model, data, 40)
    qpos = stepped_sim.get_data_field("qpos")
    assert np.array_equal(qpos[2], data.qpos)
    assert not np.allclose(qpos[0], data.qpos)


def test_a_reset_changes_only_its_worlds(stepped_sim):
    qpos = stepped_sim.get_data_field("qpos")
    qpos_before = qpos.clone()
    stepped_sim.reset(torch.tensor([1]))
    assert np.array_equal(qpos[1], stepped_sim.model.qpos0)
    assert torch.equal(qpos[[0, 2]], qpos_before[[0, 2]])
