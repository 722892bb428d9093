"""The Warp renderers against the Numba ones, on the same body poses."""

import pytest
from engine_helpers import WARP_ENGINES, WORLD_COUNT, make_pick_task, run_policy

from locograsp.api import make_task

pytestmark = [pytest.mark.usefixtures("sample_on_host"), pytest.mark.parametrize("engine", WARP_ENGINES)]


def render_labeled_images(task, body_poses):
    task.set_seed(1)
    outputs = task.rgb_sensor.render_training_batch(body_poses.to(task.device), 0.01, 0.05, 0.05)
    return [output.cpu() for output in outputs]


def test_warp_renders_the_cpu_engines_masks_and_depth(engine, student, objects):
    scene_count = 5  # fewer than Warp renders at once
    cpu_task = make_pick_task(student, "cpu", objects)
    warp_task = make_pick_task(student, engine, objects)
    run_policy(cpu_task, student, 22)
    cpu_renderer = cpu_task.depth_sensor.renderer
    all_inputs = (cpu_renderer.rig.get_body_poses(), cpu_task.camera_randomizer.mounts, cpu_task.object_index)
    cpu_inputs = [tensor[:scene_count] for tensor in all_inputs]
    warp_inputs = [tensor.to(warp_task.device) for tensor in cpu_inputs]
    expected_mask, expected_depth = cpu_renderer.render(*cpu_inputs)
    mask, depth = (image.cpu() for image in warp_task.depth_sensor.renderer.render(*warp_inputs))

    intersection = mask & expected_mask
    assert expected_mask.sum() > 300
    assert intersection.sum() / (mask | expected_mask).sum() > 0.98
    assert (depth - expected_depth)[intersection].abs().quantile(0.99) < 1e-4


def test_warp_renders_the_cpu_engines_colors_classes_and_depth(engine, slim_student):
    scene_count = 11  # more than Warp renders at once
    cpu_task = make_task(slim_student, WORLD_COUNT, sim="cpu")
    warp_task = make_task(slim_student, WORLD_COUNT, sim=engine)
    run_policy(cpu_task, slim_student, 40)
    body_poses = cpu_task.rgb_sensor.renderer.rig.get_body_poses().repeat(2, 1, 1)[:scene_count]
    expected_image, expected_class_ids, expected_depth = render_labeled_images(cpu_task, body_poses)
    image, class_ids, depth = render_labeled_images(warp_task, body_poses)

    assert expected_image.float().std() > 20
    assert (expected_image.float() - image).abs().mean() < 1.5
    assert len(expected_class_ids.unique()) > 5
    assert (class_ids == expected_class_ids).float().mean() > 0.995
    assert ((depth - expected_depth).abs() < 0.02 * expected_depth + 1e-3).float().mean() > 0.97
