"""The scene randomization, read back from each world's plain MuJoCo model."""

import mujoco
import numpy as np
import pytest

from locograsp import make_task
from locograsp.tasks.pick.scene_randomization import DISTRACTOR_GEOMS

WORLD_COUNT = 32
SHARE_NAMES = ("heavy_share", "crowded_share", "legged_share", "rough_share", "wide_share")


@pytest.fixture(scope="module")
def task(teacher, objects, run_steps):
    shares = dict.fromkeys(SHARE_NAMES, 0.5)
    task = make_task(teacher, WORLD_COUNT, objects=objects, variety=shares, table_height=(0.3, 0.5))
    run_steps(task, 3)
    return task


def iterate_worlds(task):
    for world in range(WORLD_COUNT):
        model = task.sim.batch.get_model(world)
        data = task.sim.batch.get_data(world)
        mujoco.mj_forward(model, data)
        yield world, model, data


def test_heavy_objects_span_the_mass_range_with_a_scaled_inertia(task):
    heavy_masses = []
    for world, model, _ in iterate_worlds(task):
        asset = task.objects[task.object_index[world]]
        body = model.body("object")
        assert body.inertia == pytest.approx(np.linalg.eigvalsh(asset.inertia) * body.mass / asset.mass, rel=1e-4)
        if abs(body.mass[0] - asset.mass) > 1e-6:
            heavy_masses.append(body.mass[0])
    assert 0.2 <= min(heavy_masses) < 0.4
    assert 0.8 < max(heavy_masses) <= 1


def test_a_ray_passes_under_about_half_of_the_tables(task):
    miss_count = 0
    for world, model, data in iterate_worlds(task):
        origin_w = (0, 2, float(task.table_height[world]) - 0.1)
        miss_count += mujoco.mj_ray(model, data, origin_w, (0, -1, 0), None, True, -1, None) < 0
    assert 6 < miss_count < 26


def test_about_half_of_the_robots_stand_on_rough_terrain(task):
    rough_count = sum(model.geom("bumps").id in data.contact.geom for _, model, data in iterate_worlds(task))
    assert 6 < rough_count < 26


def test_distractors_rest_on_about_half_of_the_tables(task):
    crowded_count = 0
    for world, _, data in iterate_worlds(task):
        heights = [data.body(name).xpos[2] - float(task.table_height[world]) for name in DISTRACTOR_GEOMS]
        assert all(height > 1000 or height == pytest.approx(0.06, abs=0.003) for height in heights)
        crowded_count += min(heights) < 1
    assert 6 < crowded_count < 26


def test_nothing_starts_inside_the_object(task):
    assert task.view.rise.abs().max() < 0.005


def test_the_initial_distance_spans_the_extended_range(task):
    distance = -0.3 - task.articulation.qpos[:, 0]
    assert distance.min() > 0.45
    assert 2.1 < distance.max() < 2.55
