"""The student's camera, compared with MuJoCo's ray casting and with its OpenGL renderer."""

import mujoco
import numpy as np
import pytest
import torch

from locograsp import make_task
from locograsp.control.segmentation_classes import FINGER_CLASS, FIRST_BASKET_CLASS, FIRST_CUBE_CLASS
from locograsp.tasks.place.scene import BASKET_BODIES, CUBE_BODIES

LABEL_BLOCKS = (36, 2, 64, 2)  # Each label pixel covers 2 x 2 image pixels.


def iterate_views(task, policy, iterate_steps):
    """Yield the exact body poses and the nominal camera mounts at several moments of an episode."""
    rig = task.rgb_sensor.renderer.rig
    for step_index, _ in enumerate(iterate_steps(task, policy, 130)):
        if step_index % 16 == 15:
            task.sim.forward()
            yield rig.get_body_poses(), rig.nominal_mounts.expand(len(task.worlds), -1, -1, -1)


def cast_camera_rays(task, world_index):
    """Return the class id and the depth of every image pixel by MuJoCo's ray casting, each `LABEL_BLOCKS`."""
    model = task.sim.batch.get_model(world_index)
    data = task.sim.batch.get_data(world_index)
    mujoco.mj_forward(model, data)
    site = data.site("wrist")
    rays = task.rgb_sensor.renderer.rig.intrinsics.compute_rays().reshape(-1, 3)
    directions = (rays @ site.xmat.reshape(3, 3).T).ravel()
    geom_ids = np.zeros(len(rays), np.int32)
    depth = np.zeros(len(rays))
    mujoco.mj_multiRay(model, data, site.xpos, directions, None, True, -1, geom_ids, depth, None, len(rays), 100)

    body_classes = np.zeros(model.nbody, int)
    jaw_ids = [model.body(name).id for name in task.articulation.robot.arm.jaws]
    body_classes[jaw_ids] = FINGER_CLASS
    object_ids = [model.body(name).id for name in (*CUBE_BODIES, *BASKET_BODIES)]
    first_classes = np.array((FIRST_CUBE_CLASS, FIRST_CUBE_CLASS, FIRST_BASKET_CLASS, FIRST_BASKET_CLASS))
    body_classes[object_ids] = first_classes + task.appearance.color_indices[world_index].numpy()
    class_ids = np.where(geom_ids >= 0, body_classes[model.geom_bodyid[geom_ids]], 0)
    return class_ids.reshape(LABEL_BLOCKS), depth.reshape(LABEL_BLOCKS)


def find_saturated_pixels(images):
    return images.amax(-1) - images.amin(-1) > 25


def test_class_ids_and_depth_match_mujocos_rays(slim_student, iterate_steps):
    task = make_task(slim_student, 3)
    intersection = 0
    union = 0
    depth_errors = []
    for body_poses, mounts in iterate_views(task, slim_student, iterate_steps):
        _, class_ids, depth = task.rgb_sensor.renderer.render(body_poses, mounts, task.appearance, task.worlds)
        for world_index in range(3):
            ray_classes, ray_depth = cast_camera_rays(task, world_index)
            expected = ray_classes.max((1, 3))
            actual = class_ids[world_index].numpy()
            intersection += ((actual == expected) & (expected > 0)).sum()
            union += (actual + expected > 0).sum()
            depth_error = np.abs(ray_depth - depth[world_index].numpy()[:, None, :, None]).min((1, 3))
            depth_errors.extend(depth_error[expected >= FIRST_BASKET_CLASS])
    assert intersection / union > 0.995
    assert len(depth_errors) > 1000
    assert np.quantile(depth_errors, 0.99) < 1e-4


@pytest.mark.extended
def test_both_renderers_draw_the_objects_on_the_same_pixels(slim_student, opengl, iterate_steps):
    task = make_task(slim_student, 2, renderer="opengl", looks={"floor_saturation": (0, 0), "tint": 0})
    sensor = task.rgb_sensor
    intersection = 0
    union = 0
    for body_poses, mounts in iterate_views(task, slim_student, iterate_steps):
        # With these fields at 0, only the objects have a saturated color.
        zeroed_fields = ("box_colors", "sky_color", "blur", "noise_std")
        zeros = {name: torch.zeros_like(getattr(task.appearance, name)) for name in zeroed_fields}
        appearance = task.appearance._replace(**zeros)
        raster_images, _, _ = sensor.renderer.render(body_poses, mounts, appearance, task.worlds)
        raster_mask = find_saturated_pixels(raster_images)
        opengl_mask = find_saturated_pixels(sensor.opengl_renderer.render(body_poses, mounts, appearance))
        intersection += (raster_mask & opengl_mask).sum()
        union += (raster_mask | opengl_mask).sum()
    assert union > 2000
    assert intersection / union > 0.88


def test_the_task_runs_the_policys_own_segmentation_network(slim_student):
    assert make_task(slim_student).segmenter.network is slim_student.perception.network
