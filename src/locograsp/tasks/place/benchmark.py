"""The RGB renderer and its baseline, for `locograsp bench`."""

from functools import partial
from typing import override

import torch

from locograsp.rendering.factory import create_rgb_renderer
from locograsp.rendering.opengl import OpenGlRenderer
from locograsp.tasks.place.rgb_sensor import make_body_classes
from locograsp.tasks.place.scene import build_place_scene
from locograsp.tasks.place.task import PlaceTask
from locograsp.tasks.render_benchmark import RenderBenchmark, RenderCalls


class RgbRenderBenchmark(RenderBenchmark):
    """Compares the RGB renderer with MuJoCo's OpenGL renderer, from the nominal camera mount."""

    def __init__(self, task: PlaceTask) -> None:
        """Create both renderers for the scene of `task`, which needs no perception."""
        robot = task.articulation.robot
        floor_textures = task.appearance_sampler.floor_textures
        scene_spec = build_place_scene(robot, task.config.shape, task.config.cube_mass)
        self._task = task
        self._renderer = create_rgb_renderer(task.sim, robot, floor_textures, make_body_classes(robot))
        self._opengl_renderer = OpenGlRenderer(self._renderer, scene_spec)
        self._mounts = self._renderer.rig.nominal_mounts.expand(task.sim.num_worlds, -1, -1, -1)

    @override
    def prepare_calls(self) -> RenderCalls:
        body_poses = self._renderer.rig.get_body_poses()
        appearance = self._task.appearance
        noise_offsets = torch.zeros_like(self._task.worlds)
        return RenderCalls(
            frame_count=len(body_poses),
            render_frames=partial(self._renderer.render, body_poses, self._mounts, appearance, noise_offsets),
            render_baseline_frames=partial(self._opengl_renderer.render, body_poses, self._mounts, appearance),
        )
