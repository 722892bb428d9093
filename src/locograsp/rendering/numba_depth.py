"""The depth renderer on CPU threads."""

from collections.abc import Sequence
from functools import partial
from typing import override

import numpy as np
import torch
from torch import Tensor

from locograsp.objects.asset import ObjectAsset
from locograsp.rendering.camera_rig import CameraRig
from locograsp.rendering.protocols import DepthRenderer
from locograsp.rendering.rasterizer import compute_relative_transform, rasterize_parts, rasterize_triangles
from locograsp.rendering.thread_pool import run_in_chunks
from locograsp.rendering.triangle_buffer import build_triangle_buffer, find_occluding_geoms
from locograsp.robots import Robot
from locograsp.sim.simulator import Simulator
from locograsp.utils.jit import cached_njit

_SIDE_COUNT = 12  # facets around a round geom
_WINDOW_MARGIN_PIXELS = 2  # The depth extends this far around the target, for mask noise and blur to use.


@cached_njit(nogil=True)
def _render_masked_depth(
    triangles: np.ndarray,
    occluder_parts: np.ndarray,
    bounding_spheres: np.ndarray,
    focal: float,
    target_parts: np.ndarray,
    body_transforms: np.ndarray,
    camera_transforms: np.ndarray,
    masks: np.ndarray,
    depths: np.ndarray,
    first_scene: int,
    end_scene: int,
) -> None:
    """For each scene and camera, rasterize the scene's target part, then the occluders in a window around it."""
    height, width = depths.shape[2:]
    whole_image = (0, height - 1, 0, width - 1)
    triangle_ids = np.empty((height, width), np.int32)
    target_transform = np.empty((3, 4))
    for scene in range(first_scene, end_scene):
        target_body_id, start, end = target_parts[scene]
        scene_transforms = body_transforms[scene]
        for camera in range(camera_transforms.shape[1]):
            camera_transform = camera_transforms[scene, camera]
            depth = depths[scene, camera]
            compute_relative_transform(camera_transform, scene_transforms[target_body_id], target_transform)
            top, bottom, left, right = rasterize_triangles(
                triangles, start, end, target_transform, focal, whole_image, depth, triangle_ids
            )
            if bottom < 0:
                continue
            window = (
                max(top - _WINDOW_MARGIN_PIXELS, 0),
                min(bottom + _WINDOW_MARGIN_PIXELS, height - 1),
                max(left - _WINDOW_MARGIN_PIXELS, 0),
                min(right + _WINDOW_MARGIN_PIXELS, width - 1),
            )
            rasterize_parts(
                triangles,
                occluder_parts,
                bounding_spheres,
                scene_transforms,
                camera_transform,
                focal,
                window,
                depth,
                triangle_ids,
            )
            for row in range(top, bottom + 1):
                for column in range(left, right + 1):
                    is_target = depth[row, column] > 0 and start <= triangle_ids[row, column] < end
                    masks[scene, camera, row, column] = is_target


class NumbaDepthRenderer(DepthRenderer):
    """Rasterizes only a small window around the target. The depth is 0 outside it."""

    def __init__(self, sim: Simulator, robot: Robot, target_body: str, object_assets: Sequence[ObjectAsset]) -> None:
        """Triangulate the scene. The arguments are those of `create_depth_renderer`."""
        self.rig = CameraRig(sim, robot)
        geom_ids = find_occluding_geoms(sim.model, target_body)
        target_body_id = sim.model.body(target_body).id
        object_meshes = [(target_body_id, asset.triangles) for asset in object_assets]
        self._buffer = build_triangle_buffer(sim.model, geom_ids, _SIDE_COUNT, object_meshes)
        self._occluder_parts = self._buffer.parts[: len(geom_ids)]
        self._object_parts = self._buffer.parts[len(geom_ids) :]

    @override
    def render(self, body_poses: Tensor, mounts: Tensor, object_indices: Tensor) -> tuple[Tensor, Tensor]:
        body_transforms, camera_transforms = self.rig.compute_world_transforms(body_poses, mounts)
        intrinsics = self.rig.intrinsics
        scene_count, camera_count = camera_transforms.shape[:2]
        masks = torch.zeros(scene_count, camera_count, intrinsics.height, intrinsics.width, dtype=torch.bool)
        depths = torch.zeros(masks.shape)
        kernel = partial(
            _render_masked_depth,
            self._buffer.triangles,
            self._occluder_parts,
            self._buffer.bounding_spheres,
            intrinsics.focal,
            self._object_parts[object_indices.numpy()],
            body_transforms.numpy(),
            camera_transforms.numpy(),
            masks.numpy(),
            depths.numpy(),
        )
        run_in_chunks(kernel, scene_count)
        return masks, depths
