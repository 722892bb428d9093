"""The randomized physics against plain MuJoCo."""

import mujoco
import numpy as np
import pytest
import torch

from locograsp.sim.engines import SimConfig
from locograsp.tasks.randomization import RandomizationConfig
from locograsp.tasks.tracking.config import TrackingConfig
from locograsp.tasks.tracking.task import TrackingTask
from locograsp.utils.constants import GRAVITY


@torch.no_grad()
def test_each_world_has_its_own_physics_and_ground(low_level):
    task = TrackingTask(low_level.get_environment_modules(), TrackingConfig(standing_share=1), SimConfig(), 32, 0)
    actor = low_level.actor()
    step = task.reset()
    for _ in range(45):
        _, step = task.step_and_maybe_reset(actor(step))

    weights = np.zeros(32)
    contact_heights = np.zeros(32)
    for world in range(32):
        model = task.sim.batch.get_model(world)
        data = task.sim.batch.get_data(world)
        mujoco.mj_forward(model, data)
        weights[world] = GRAVITY * model.body_subtreemass[0]
        contact_heights[world] = np.abs(data.contact.pos[:, 2]).max()
        observed_friction = float(task.articulation.physics_parameters[world, 0]) / 2 + 1
        assert data.contact.friction[:, 0] == pytest.approx(observed_friction, abs=1e-5)
    assert np.ptp(weights) > 100
    total_foot_force = task.feet[..., 3].sum(-1).abs().numpy()
    assert np.median(total_foot_force / weights) == pytest.approx(1, abs=0.02)
    assert contact_heights[~task.is_rough].max() < 0.005
    assert 0.005 < np.median(contact_heights[task.is_rough]) < 0.04


def measure_torque_after_15_ms(low_level, leg_delay):
    config = TrackingConfig(randomisation=RandomizationConfig(leg_delay=(leg_delay, leg_delay)))
    task = TrackingTask(low_level.get_environment_modules(), config, SimConfig(timestep=0.005), 1, 0)
    task.articulation.ctrl[:, 1] = 0.2
    task.sim.step(3)
    return float(task.leg_torque[0, 1].abs())


def test_leg_targets_arrive_after_the_leg_delay(low_level):
    assert measure_torque_after_15_ms(low_level, 0.0) > 20
    assert measure_torque_after_15_ms(low_level, 0.02) < 2
