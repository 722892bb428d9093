"""Renders one world from any viewpoint, with shadows. It uses the rasterizer, so it needs no display and no OpenGL."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from locograsp.objects.asset import ObjectAsset
from locograsp.rendering.lighting import compute_illumination
from locograsp.rendering.rasterizer import compute_relative_transform, rasterize_parts, transform_point
from locograsp.rendering.sensor_model import MAX_LEVEL
from locograsp.rendering.triangle_buffer import build_triangle_buffer, compute_unit_normals, exclude_body_geoms
from locograsp.sim.simulator import Simulator
from locograsp.utils.jit import cached_njit

SUN_DIRECTION_W = np.array((-0.35, -0.45, 0.82))  # towards the sun
_SUN_INTENSITY = 0.5
_AMBIENT_INTENSITY = 0.58
_AMBIENT_UPWARD_GAIN = 0.14  # The ambient light changes by this times the z component of a surface's normal.

# The shadow map is a depth image from a distant camera in the direction of the sun.
_SUN_DISTANCE_M = 30.0
_SHADOW_MAP_PIXELS = 700
_SHADOW_MAP_WIDTH_M = 4.0
_SHADOW_FOCAL = _SHADOW_MAP_PIXELS * _SUN_DISTANCE_M / _SHADOW_MAP_WIDTH_M
_SHADOW_BIAS_M = 0.025  # This keeps a surface from shadowing itself.

_SKY_COLOR = (0.84, 0.89, 0.95)
_TARGET_COLOR = (0.9, 0.2, 0.15)
_CHECKER_CELLS_PER_METER = 2
_CHECKER_CONTRAST = 0.08
_HAZE_START_M = 3
_HAZE_RANGE_M = 12  # Over this further distance, a surface fades to the sky's color.

_SIDE_COUNT = 24  # facets around a round geom
_GROUND_OFFSET_M = 1e-3  # The ground is rendered this much lower, so that a surface at height 0 is still visible.
_WORLD_BODY_ID = 0


class _TriangleShading(NamedTuple):
    """The shader's inputs, each with one row per triangle."""

    colors: np.ndarray
    is_ground: np.ndarray
    sun_cosines: np.ndarray
    ambient_intensities: np.ndarray


def compute_look_at_transform(eye_w: np.ndarray, target_w: np.ndarray) -> np.ndarray:
    """Return the 3x4 world transform of a camera without roll at `eye_w` that looks at `target_w`."""
    forward = (target_w - eye_w) / np.linalg.norm(target_w - eye_w)
    left = np.cross((0, 0, 1), forward)
    left /= np.linalg.norm(left)
    up = np.cross(forward, left)
    return np.column_stack((forward, left, up, eye_w))


@cached_njit(inline="always")
def _is_in_shadow(point: np.ndarray, camera_to_sun: np.ndarray, shadow_map: np.ndarray) -> bool:
    """Return whether `point`, in the camera's frame, is behind another surface as seen from the sun."""
    distance, left, up = transform_point(camera_to_sun, point)
    row = int(_SHADOW_MAP_PIXELS / 2 - _SHADOW_FOCAL * up / distance)
    column = int(_SHADOW_MAP_PIXELS / 2 - _SHADOW_FOCAL * left / distance)
    is_in_map = 0 <= row < _SHADOW_MAP_PIXELS and 0 <= column < _SHADOW_MAP_PIXELS
    return is_in_map and 0 < shadow_map[row, column] < distance - _SHADOW_BIAS_M


@cached_njit(inline="always")
def _is_dark_checker_cell(point: np.ndarray, camera_transform: np.ndarray) -> bool:
    x, y, _ = transform_point(camera_transform, point)
    cell_sum = int(np.floor(_CHECKER_CELLS_PER_METER * x)) + int(np.floor(_CHECKER_CELLS_PER_METER * y))
    return cell_sum % 2 == 1


@cached_njit(nogil=True)
def _shade_image(
    depth: np.ndarray,
    triangle_ids: np.ndarray,
    shading: _TriangleShading,
    camera_transform: np.ndarray,
    camera_to_sun: np.ndarray,
    focal: float,
    shadow_map: np.ndarray,
) -> np.ndarray:
    """Return the `uint8` image, `(height, width, 3)`, for the rasterizer's buffers."""
    height, width = depth.shape
    image = np.empty((height, width, 3), np.uint8)
    point = np.empty(3)
    for row in range(height):
        for column in range(width):
            distance = depth[row, column]
            triangle = triangle_ids[row, column]
            point[0] = distance
            point[1] = distance * ((width - 1) / 2 - column) / focal
            point[2] = distance * ((height - 1) / 2 - row) / focal
            cosine = 0.0 if _is_in_shadow(point, camera_to_sun, shadow_map) else shading.sun_cosines[triangle]
            illumination = compute_illumination(shading.ambient_intensities[triangle], _SUN_INTENSITY, cosine)
            if shading.is_ground[triangle] and _is_dark_checker_cell(point, camera_transform):
                illumination *= 1 - _CHECKER_CONTRAST
            haze = 1.0 if distance == 0 else min(max(distance - _HAZE_START_M, 0) / _HAZE_RANGE_M, 1)
            for channel in range(3):
                surface = (1 - haze) * illumination * shading.colors[triangle, channel]
                image[row, column, channel] = MAX_LEVEL * min(surface + haze * _SKY_COLOR[channel], 1)
    return image


class VideoRenderer:
    """Renders one world of a simulator. Call `update_scene` before rendering, and again whenever the bodies move.

    Attributes:
        triangles: The vertices of all triangles, each in its body's frame, `(triangles, 3, 3)`, m.
        parts: The body id, the first triangle and the end of the triangles of each rigid part, `(parts, 3)`.
        triangle_colors: The color of each triangle, `(triangles, 3)`.
        body_transforms: The body transforms in the world frame from the last `update_scene`, `(bodies, 3, 4)`.
    """

    def __init__(
        self, sim: Simulator, world_index: int, target_body: str | None = None, object_asset: ObjectAsset | None = None
    ) -> None:
        """Triangulate the world, with the model's current colors and the ground that this world has enabled.

        Args:
            sim: The simulator to render.
            world_index: The world to render.
            target_body: The name of a body whose own geoms are not rendered.
            object_asset: The shape to render as `target_body`.
        """
        if object_asset is not None and target_body is None:
            raise ValueError(f"object_asset={object_asset.name!r} needs a target_body, got None")
        model = sim.model
        self._body_pos_w = sim.get_data_field("xpos")[world_index]
        self._body_quat_w = sim.get_data_field("xquat")[world_index]
        sim.forward()  # A data field is empty until the first simulator call after it was requested.

        is_enabled = sim.get_model_field("geom_contype")[world_index].cpu().numpy() > 0
        is_ground = model.geom_bodyid == _WORLD_BODY_ID
        geom_ids = exclude_body_geoms(model, np.flatnonzero(is_enabled | ~is_ground), target_body)
        part_colors = model.geom_rgba[geom_ids, :3].astype(float)
        target_parts = []
        if object_asset is not None:
            target_parts.append((model.body(target_body).id, object_asset.triangles))
            part_colors = np.vstack((part_colors, _TARGET_COLOR))
        buffer = build_triangle_buffer(model, geom_ids, _SIDE_COUNT, target_parts)
        is_ground_triangle = buffer.repeat_per_triangle(buffer.parts[:, 0] == _WORLD_BODY_ID)
        buffer.triangles[is_ground_triangle, :, 2] -= _GROUND_OFFSET_M

        self.triangles = buffer.triangles
        self.parts = buffer.parts
        self.triangle_colors = buffer.repeat_per_triangle(part_colors)
        self.body_transforms = np.tile(np.eye(3, 4), (model.nbody, 1, 1))
        self._bounding_spheres = buffer.bounding_spheres
        self._normals = compute_unit_normals(self.triangles)
        self._shading = _TriangleShading(
            colors=self.triangle_colors,
            is_ground=is_ground_triangle,
            sun_cosines=np.zeros(len(self.triangles)),
            ambient_intensities=np.zeros(len(self.triangles)),
        )
        self._sun_transform = compute_look_at_transform(_SUN_DISTANCE_M * SUN_DIRECTION_W, np.zeros(3))
        self._shadow_map = np.zeros((_SHADOW_MAP_PIXELS, _SHADOW_MAP_PIXELS), np.float32)

    def update_scene(self, shadow_center_w: np.ndarray, body_poses: np.ndarray | None = None) -> None:
        """Pose the bodies, and recompute their lighting and shadows.

        Args:
            shadow_center_w: The point in the world frame around which shadows are cast, `(3,)`, m.
            body_poses: The pose of every body in the world frame, `(bodies, 7)`, or None for the simulator's.
        """
        if body_poses is None:
            body_poses = np.concatenate((self._body_pos_w.cpu().numpy(), self._body_quat_w.cpu().numpy()), -1)
        rotations = Rotation.from_quat(body_poses[:, 3:], scalar_first=True).as_matrix()
        self.body_transforms = np.concatenate((rotations, body_poses[:, :3, None]), -1)
        for body_id, start, end in self.parts:
            normals_w = self._normals[start:end] @ rotations[body_id].T
            self._shading.sun_cosines[start:end] = (normals_w @ SUN_DIRECTION_W).clip(0)
            self._shading.ambient_intensities[start:end] = _AMBIENT_INTENSITY + _AMBIENT_UPWARD_GAIN * normals_w[:, 2]
        sun_pos_w = shadow_center_w + _SUN_DISTANCE_M * SUN_DIRECTION_W
        self._sun_transform = compute_look_at_transform(sun_pos_w, shadow_center_w)
        self._shadow_map = self.render_depth(self._sun_transform, _SHADOW_FOCAL, _SHADOW_MAP_PIXELS, _SHADOW_MAP_PIXELS)

    def render_depth(self, camera_transform: np.ndarray, focal: float, width: int, height: int) -> np.ndarray:
        """Return the depth in m, `(height, width)`, which is 0 for the sky. The arguments are as in `render_image`."""
        depth, _ = self._rasterize_scene(camera_transform, focal, width, height)
        return depth

    def render_image(
        self, camera_transform: np.ndarray, focal: float, width: int, height: int, oversample: int = 2
    ) -> Image.Image:
        """Return an RGB image.

        Args:
            camera_transform: The camera's transform in the world frame, `(3, 4)`.
            focal: The focal length in pixels.
            width: The image's width in pixels.
            height: The image's height in pixels.
            oversample: The number of samples along each side of a pixel, for antialiasing.
        """
        sample_focal = oversample * focal
        depth, triangle_ids = self._rasterize_scene(
            camera_transform, sample_focal, oversample * width, oversample * height
        )
        camera_to_sun = np.empty((3, 4))
        compute_relative_transform(self._sun_transform, camera_transform, camera_to_sun)
        samples = _shade_image(
            depth, triangle_ids, self._shading, camera_transform, camera_to_sun, sample_focal, self._shadow_map
        )
        return Image.fromarray(samples).reduce(oversample)

    def _rasterize_scene(
        self, camera_transform: np.ndarray, focal: float, width: int, height: int
    ) -> tuple[np.ndarray, np.ndarray]:
        depth = np.zeros((height, width), np.float32)
        triangle_ids = np.zeros((height, width), np.int32)
        whole_image = (0, height - 1, 0, width - 1)
        rasterize_parts(
            self.triangles,
            self.parts,
            self._bounding_spheres,
            self.body_transforms,
            camera_transform,
            focal,
            whole_image,
            depth,
            triangle_ids,
        )
        return depth, triangle_ids
