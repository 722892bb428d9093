"""The depth renderer and its baseline, for `locograsp bench`."""

from functools import partial
from typing import override

import mujoco
import numpy as np

from locograsp.robots.spec_builders import COLLISION_GEOM_GROUP
from locograsp.sim.backends.cpu import CpuSimulator
from locograsp.tasks.pick.task import PickTask
from locograsp.tasks.render_benchmark import RenderBenchmark, RenderCalls


class DepthRenderBenchmark(RenderBenchmark):
    """Compares the depth renderer with `Batch.ray`, which casts one ray for every pixel of every frame."""

    def __init__(self, task: PickTask) -> None:
        """Use the cameras of `task`, which must have a perception and run on the CPU engine."""
        assert task.depth_sensor is not None and isinstance(task.sim, CpuSimulator)
        self._task = task
        self._batch = task.sim.batch
        self._renderer = task.depth_sensor.renderer
        self._mounts = task.depth_sensor.camera_randomizer.mounts
        self._rays = self._renderer.rig.intrinsics.compute_rays().reshape(-1, 3)  # in the camera's frame
        self._geom_group_mask = np.arange(mujoco.mjNGROUP) == COLLISION_GEOM_GROUP

    @override
    def prepare_calls(self) -> RenderCalls:
        rig = self._renderer.rig
        body_poses = rig.get_body_poses()
        _, camera_transforms = rig.compute_world_transforms(body_poses, self._mounts)
        transforms_w = camera_transforms.double().numpy()
        origins_w = np.repeat(transforms_w[..., 3], len(self._rays), axis=1)
        directions_w = (self._rays @ transforms_w[..., :3].swapaxes(-1, -2)).reshape(origins_w.shape)
        num_worlds, camera_count = transforms_w.shape[:2]
        return RenderCalls(
            frame_count=num_worlds * camera_count,
            render_frames=partial(self._renderer.render, body_poses, self._mounts, self._task.object_index),
            render_baseline_frames=partial(self._batch.ray, origins_w, directions_w, self._geom_group_mask),
        )
