"""The depth sensor's noise and latency, and its exact frames against MuJoCo's ray casts."""

import mujoco
import numpy as np
import pytest
import torch

from locograsp.sim.engines import SimConfig
from locograsp.tasks.pick.config import PickConfig
from locograsp.tasks.pick.depth_sensor import DepthSensorConfig, apply_sensor_noise
from locograsp.tasks.pick.task import PickTask
from locograsp.tasks.sampling import Sampler

FRAME_COUNT = 2000
OBJECT_GROUP = 2
UNUSED_SLOT_GROUP = 3
SCENE_AND_OBJECT_GROUPS = (1, 0, 1, 0, 0, 0)
OBJECT_ONLY_GROUPS = (0, 0, 1, 0, 0, 0)


def make_square_frames(distance=0.5, half_width=5):
    mask = torch.zeros(FRAME_COUNT, 20, 20, dtype=torch.bool)
    square = slice(10 - half_width, 10 + half_width)
    mask[:, square, square] = True
    return mask, torch.full(mask.shape, distance)


def apply_noise(frames, severity=None, **config_fields):
    return apply_sensor_noise(*frames, DepthSensorConfig(**config_fields), Sampler(0, torch.device("cpu")), severity)


@pytest.fixture(scope="module")
def noisy_frames():
    return apply_noise(make_square_frames())


@pytest.fixture
def stepped_frames():
    """Frames whose depth steps from 0.5 m to 0.7 m at column 10."""
    mask, depth = make_square_frames()
    depth[:, :, 10:] = 0.7
    return mask, depth


def test_some_masks_are_lost(noisy_frames):
    is_lost = ~noisy_frames.mask.flatten(1).any(1)
    assert is_lost.float().mean() == pytest.approx(0.05, abs=0.015)


def test_a_mask_is_ragged_within_one_pixel_of_its_edge(noisy_frames):
    mask = noisy_frames.mask[noisy_frames.mask.flatten(1).any(1)]
    assert mask[:, 6:14, 6:14].all()
    assert mask.sum() == mask[:, 4:16, 4:16].sum()
    assert mask[:, 4:6, 8].mean(0).tolist() == pytest.approx([0.5, 0.5], abs=0.05)


def test_depth_is_noisy_within_the_mask_and_zero_outside(noisy_frames):
    mask, depth = noisy_frames
    assert depth[mask > 0].std() == pytest.approx(0.005, rel=0.02)
    assert not depth[mask == 0].any()


def test_pixels_nearer_than_min_depth_are_invalid():
    assert not apply_noise(make_square_frames(distance=0.19)).depth.any()


def test_erasing_varies_by_frame(stepped_frames):
    mask, depth = apply_noise(stepped_frames, erase_share=0.5, depth_noise=0, lost_share=0)
    has_erased_pixels = ((mask > 0) & (depth == 0)).flatten(1).any(1)
    assert 0.2 < has_erased_pixels.float().mean() < 0.5


def test_blur_varies_by_frame(stepped_frames):
    depth_at_step = apply_noise(stepped_frames, blur_share=0.5, depth_noise=0, lost_share=0).depth[:, 10, 9]
    assert 0.25 < (depth_at_step > 0.501).float().mean() < 0.5
    assert depth_at_step.max() < 0.6


@pytest.mark.parametrize("severity", [1, 2])
def test_severity_scales_the_lost_masks_the_noise_and_the_ragged_edge(severity):
    frames = make_square_frames(distance=1.0, half_width=4)
    mask, depth = apply_noise(frames, torch.full((FRAME_COUNT,), severity))
    assert (mask.sum((1, 2)) == 0).float().mean() == pytest.approx(0.05 * severity, abs=0.02)
    assert depth[mask > 0].std() == pytest.approx(0.005 * severity, rel=0.05)
    assert mask[:, 10].any(0).sum() == 8 + 2 * severity


def test_images_are_sixty_to_eighty_milliseconds_old(student, objects):
    config = PickConfig(table_height=(0, 0))
    task = PickTask(student.get_environment_modules(), config, SimConfig(timestep=0.005), 64, 0, objects[:1])
    step = task.reset()
    # The object is in free flight at 1 m/s sideways, so a distance in m is an age in s.
    task.object_pose_w[:, 2] = 5.0
    task.object_velocity[:, 1] = 1.0
    for _ in range(2):
        _, step = task.step_and_maybe_reset(step.set("action", task.action_spec.zero()))
    delayed_poses = task.camera_randomizer.sample_delayed_poses(task.worlds)
    age_s = task.object_pose_w[:, 1] - delayed_poses[:, task.object_library.body.id, 1]
    assert 0.0599 < age_s.min() < 0.063
    assert 0.077 < age_s.max() < 0.0801


def cast_rays(model, data, site, rays, geom_groups, geom_slots):
    """Return which of the camera's `rays` first hit the object, and the depth of each hit."""
    geom_ids = np.zeros(len(rays), np.int32)
    depth = np.zeros(len(rays))
    directions = (rays @ site.xmat.reshape(3, 3).T).ravel()
    groups = np.array(geom_groups, np.uint8)
    mujoco.mj_multiRay(model, data, site.xpos, directions, groups, True, -1, geom_ids, depth, None, len(rays), 100)
    return (geom_ids >= geom_slots.start) & (geom_ids < geom_slots.stop), depth


def compare_with_ray_casts(task):
    """Yield one row per world and camera: the rendered, expected and unoccluded masks, and the depth error."""
    renderer = task.depth_sensor.renderer
    rays = renderer.rig.intrinsics.compute_rays().reshape(-1, 3)
    slots = task.object_library.geom_slots
    task.sim.forward()
    mounts = renderer.rig.nominal_mounts.expand(task.sim.num_worlds, -1, -1, -1)
    masks, depths = renderer.render(renderer.rig.get_body_poses(), mounts, task.object_index)
    for world in range(task.sim.num_worlds):
        model = task.sim.batch.get_model(world)
        data = task.sim.batch.get_data(world)
        mujoco.mj_forward(model, data)
        model.geom_group[slots] = np.where(model.geom_contype[slots], OBJECT_GROUP, UNUSED_SLOT_GROUP)
        for camera_index, camera in enumerate(task.articulation.robot.cameras):
            site = data.site(camera.name)
            expected_mask, expected_depth = cast_rays(model, data, site, rays, SCENE_AND_OBJECT_GROUPS, slots)
            unoccluded_mask, _ = cast_rays(model, data, site, rays, OBJECT_ONLY_GROUPS, slots)
            depth_error = np.abs(depths[world, camera_index].flatten().numpy() - expected_depth)
            yield masks[world, camera_index].flatten().numpy(), expected_mask, unoccluded_mask, depth_error


@torch.no_grad()
def test_masks_and_depth_match_mujocos_rays_including_occlusion(student, objects):
    task = PickTask(student.get_environment_modules(), PickConfig(), SimConfig(timestep=0.005), 12, 0, objects)
    actor = student.actor()
    step = task.reset()
    rows = []
    for _ in range(5):
        for _ in range(11):
            _, step = task.step_and_maybe_reset(actor(step))
        rows.extend(compare_with_ray_casts(task))

    mask, expected_mask, unoccluded_mask, depth_error = (np.stack(column) for column in zip(*rows, strict=True))
    union_area = (mask | expected_mask).sum()
    assert (mask & expected_mask).sum() / union_area > 0.995
    assert (unoccluded_mask & ~expected_mask).sum() > 0.02 * union_area
    assert np.quantile(depth_error[mask & expected_mask], 0.999) < 1e-4
