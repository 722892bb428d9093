"""The RGB renderer on CPU threads."""

from functools import partial
from typing import NamedTuple, override

import numpy as np
import torch
import trimesh
from torch import Tensor

from locograsp.rendering.appearance import BACKGROUND_BOX_COUNT, BACKGROUND_CLASS_ID, AppearanceParameters, BodyClasses
from locograsp.rendering.camera_rig import CameraRig
from locograsp.rendering.ground_shader import compute_ground_depth_numba, shade_ground_numba
from locograsp.rendering.label_pooling import POOL_SIZE, pool_labels_numba
from locograsp.rendering.lighting import compute_illumination
from locograsp.rendering.protocols import RgbRenderer
from locograsp.rendering.rasterizer import rasterize_parts, transform_point
from locograsp.rendering.rgb_scene import CLASS_CHANNEL, RgbScene
from locograsp.rendering.sensor_model import apply_sensor_model_numba, create_noise_table
from locograsp.rendering.thread_pool import run_in_chunks
from locograsp.rendering.triangle_buffer import build_triangle_buffer, compute_unit_normals
from locograsp.robots import Robot
from locograsp.sim.simulator import Simulator
from locograsp.utils.jit import cached_njit

_SIDE_COUNT = 8  # facets around a round geom
# This is the radius of a background box's bounding sphere. The rasterizer does not apply the box's scale to it.
_BOX_BOUNDING_RADIUS_M = 1.8


class _StaticArrays(NamedTuple):
    """The kernel's inputs that never change. The first three are those of a `TriangleBuffer`."""

    triangles: np.ndarray
    parts: np.ndarray
    bounding_spheres: np.ndarray
    normals: np.ndarray  # of each triangle, in its body's frame
    part_of_triangle: np.ndarray
    floor_textures: np.ndarray
    noise_table: np.ndarray


@cached_njit(inline="always")
def _compute_sun_cosine(body_transform: np.ndarray, normal: np.ndarray, sun_direction_w: np.ndarray) -> float:
    """Return the cosine between the sun and a normal in a body's frame, or 0 if it is negative."""
    tip_w = transform_point(body_transform, normal)
    x = tip_w[0] - body_transform[0, 3]
    y = tip_w[1] - body_transform[1, 3]
    z = tip_w[2] - body_transform[2, 3]
    projection = max(x * sun_direction_w[0] + y * sun_direction_w[1] + z * sun_direction_w[2], 0)
    return projection / np.sqrt(x * x + y * y + z * z)  # A background box's transform scales the normal.


@cached_njit(error_model="numpy")
def _shade_geoms(
    static: _StaticArrays,
    body_transforms: np.ndarray,
    materials: np.ndarray,
    appearance: AppearanceParameters,
    scene: int,
    depth: np.ndarray,
    triangle_ids: np.ndarray,
    colors: np.ndarray,
    class_ids: np.ndarray,
) -> None:
    """Write the rasterized geoms of one scene over the ground in `colors`, and their classes to `class_ids`."""
    height, width = depth.shape
    sun_direction_w = appearance.sun_direction_w[scene]
    sun_color = appearance.sun_color[scene]
    ambient_color = appearance.ambient_color[scene]
    # Numba would count a reference at each access to a field inside the loop.
    part_of_triangle = static.part_of_triangle
    parts = static.parts
    normals = static.normals
    # Triangles are flat-shaded, so these are recomputed only when the triangle changes.
    triangle_id = -1
    color = np.empty(3, np.float32)
    class_id = BACKGROUND_CLASS_ID
    for row in range(height):
        for column in range(width):
            if depth[row, column] == 0:
                continue
            if triangle_ids[row, column] != triangle_id:
                triangle_id = triangle_ids[row, column]
                part = part_of_triangle[triangle_id]
                body_transform = body_transforms[parts[part, 0]]
                cosine = _compute_sun_cosine(body_transform, normals[triangle_id], sun_direction_w)
                for channel in range(3):
                    illumination = compute_illumination(ambient_color[channel], sun_color[channel], cosine)
                    color[channel] = materials[part, channel] * illumination
                class_id = int(materials[part, CLASS_CHANNEL])
            for channel in range(3):
                colors[row, column, channel] = color[channel]
            class_ids[row, column] = class_id


@cached_njit(nogil=True, error_model="numpy")
def _render_scenes(
    static: _StaticArrays,
    nominal_focal: float,
    body_transforms: np.ndarray,
    camera_transforms: np.ndarray,
    materials: np.ndarray,
    appearance: AppearanceParameters,
    noise_offsets: np.ndarray,
    images: np.ndarray,
    pooled_class_ids: np.ndarray,
    pooled_depths: np.ndarray,
    first_scene: int,
    end_scene: int,
) -> None:
    """Render a range of scenes into `images`, `pooled_class_ids` and `pooled_depths`."""
    height, width = images.shape[1:3]
    whole_image = (0, height - 1, 0, width - 1)
    colors = np.empty((height, width, 3), np.float32)
    depth = np.empty((height, width), np.float32)
    triangle_ids = np.empty((height, width), np.int32)
    class_ids = np.empty((height, width), np.uint8)
    for scene in range(first_scene, end_scene):
        camera_transform = camera_transforms[scene]
        focal = nominal_focal * appearance.zoom[scene]
        shade_ground_numba(camera_transform, focal, static.floor_textures, appearance, scene, colors)
        compute_ground_depth_numba(camera_transform, focal, pooled_depths[scene])
        depth[:] = 0
        rasterize_parts(
            static.triangles,
            static.parts,
            static.bounding_spheres,
            body_transforms[scene],
            camera_transform,
            focal,
            whole_image,
            depth,
            triangle_ids,
        )
        _shade_geoms(
            static,
            body_transforms[scene],
            materials[scene],
            appearance,
            scene,
            depth,
            triangle_ids,
            colors,
            class_ids,
        )
        pool_labels_numba(class_ids, depth, pooled_class_ids[scene], pooled_depths[scene])
        apply_sensor_model_numba(
            colors.reshape(height, -1),
            appearance.blur[scene],
            appearance.noise_std[scene],
            static.noise_table[noise_offsets[scene] :],
            images[scene].reshape(height, -1),
        )


def _convert_to_numpy(tensor: Tensor) -> np.ndarray:
    """Return a C-contiguous array, because Numba compiles the kernel again for each memory layout."""
    return tensor.contiguous().numpy()


class NumbaRgbRenderer(RgbRenderer):
    """Rasterizes flat-shaded triangles without shadows. The simulator must be on the CPU."""

    def __init__(self, sim: Simulator, robot: Robot, floor_textures: Tensor, body_classes: BodyClasses) -> None:
        """Triangulate the scene. The arguments are those of `create_rgb_renderer`."""
        self.rig = CameraRig(sim, robot)
        self.scene = RgbScene(sim, floor_textures, body_classes)
        # Each background box is one more body after those of the model.
        cube_triangles = trimesh.creation.box((2, 2, 2)).triangles
        boxes = [(sim.model.nbody + index, cube_triangles) for index in range(BACKGROUND_BOX_COUNT)]
        buffer = build_triangle_buffer(sim.model, self.scene.geom_ids.tolist(), _SIDE_COUNT, boxes)
        buffer.bounding_spheres[-BACKGROUND_BOX_COUNT:, 3] = _BOX_BOUNDING_RADIUS_M
        self._static = _StaticArrays(
            triangles=buffer.triangles,
            parts=buffer.parts,
            bounding_spheres=buffer.bounding_spheres,
            normals=compute_unit_normals(buffer.triangles),
            part_of_triangle=buffer.repeat_per_triangle(np.arange(len(buffer.parts))),
            floor_textures=_convert_to_numpy(floor_textures.cpu()),
            noise_table=create_noise_table(self.rig.intrinsics.height, self.rig.intrinsics.width),
        )

    @override
    def render(
        self, body_poses: Tensor, mounts: Tensor, appearance: AppearanceParameters, noise_offsets: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        body_transforms, camera_transforms = self.rig.compute_world_transforms(body_poses, mounts)
        intrinsics = self.rig.intrinsics
        scene_count = len(body_poses)
        images = torch.empty(scene_count, intrinsics.height, intrinsics.width, 3, dtype=torch.uint8)
        label_shape = (scene_count, intrinsics.height // POOL_SIZE, intrinsics.width // POOL_SIZE)
        class_ids = torch.full(label_shape, BACKGROUND_CLASS_ID, dtype=torch.uint8)
        depths = torch.empty(label_shape)
        kernel = partial(
            _render_scenes,
            self._static,
            intrinsics.focal,
            _convert_to_numpy(torch.cat((body_transforms, appearance.box_transforms), 1)),
            _convert_to_numpy(camera_transforms[:, 0]),
            _convert_to_numpy(self.scene.compute_materials(appearance)),
            AppearanceParameters._make(_convert_to_numpy(values) for values in appearance),
            _convert_to_numpy(noise_offsets),
            images.numpy(),
            class_ids.numpy(),
            depths.numpy(),
        )
        run_in_chunks(kernel, scene_count)
        return images, class_ids, depths
