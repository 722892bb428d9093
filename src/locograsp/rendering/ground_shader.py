"""The shader of the floor and the sky, in Numba for the CPU and in torch for Warp's device.

The torch version is too slow to replace the Numba one on a CPU. Change both together: a test compares them.
"""

import numpy as np
import torch
from torch import Tensor

from locograsp.rendering.appearance import TEXTURE_SIZE, AppearanceParameters
from locograsp.rendering.lighting import compute_illumination
from locograsp.rendering.rasterizer import transform_point
from locograsp.utils.jit import cached_njit

HORIZON_SLOPE = 0.01  # A ray that descends less than this per unit of depth hits the sky.
_TEXEL_OFFSET = 1 << 18  # This keeps texel indices positive, so that truncation rounds them down.
_TEXEL_WRAP_MASK = TEXTURE_SIZE - 1
# The shade mask is sampled along the floor's diagonals, with coordinates shifted right by this to enlarge its patches.
_SHADE_SHIFT_BITS = 2
_SHADE_CHANNEL = 3


@cached_njit(fastmath=True, error_model="numpy")
def shade_ground_numba(
    camera_transform: np.ndarray,
    focal: float,
    floor_textures: np.ndarray,
    appearance: AppearanceParameters,
    scene: int,
    colors: np.ndarray,
) -> None:
    """Fill `colors`, `(height, width, 3)`, with the floor and the sky of one scene.

    Args:
        camera_transform: The camera's transform in the world frame, `(3, 4)`.
        focal: The focal length in pixels, including the zoom.
        floor_textures: All floor textures.
        appearance: The parameters of all scenes, as NumPy arrays.
        scene: The index of the scene in `appearance`.
        colors: The output.
    """
    height, width = colors.shape[:2]
    texture = floor_textures[appearance.floor_texture_index[scene]]
    sky_color = appearance.sky_color[scene]
    shade_strength = appearance.floor_shade_strength[scene]
    illumination = compute_illumination(
        appearance.ambient_color[scene], appearance.sun_color[scene], appearance.sun_direction_w[scene, 2]
    )
    texels_per_meter = np.float32(appearance.floor_tiles_per_meter[scene] * TEXTURE_SIZE)
    ray_step_w = camera_transform[:, 1] * np.float32(-1 / focal)  # from one column to the next
    for row in range(height):
        first_ray = np.array((1.0, (width - 1) / 2 / focal, ((height - 1) / 2 - row) / focal))
        ray_end_w = transform_point(camera_transform, first_ray)
        first_ray_x = np.float32(ray_end_w[0] - camera_transform[0, 3])
        first_ray_y = np.float32(ray_end_w[1] - camera_transform[1, 3])
        first_ray_z = np.float32(ray_end_w[2] - camera_transform[2, 3])
        for column in range(width):
            step_count = np.float32(column)
            ray_z = first_ray_z + ray_step_w[2] * step_count
            if ray_z > -HORIZON_SLOPE:
                for channel in range(3):
                    colors[row, column, channel] = sky_color[channel]
                continue
            depth = -camera_transform[2, 3] / ray_z
            floor_x = camera_transform[0, 3] + depth * (first_ray_x + ray_step_w[0] * step_count)
            floor_y = camera_transform[1, 3] + depth * (first_ray_y + ray_step_w[1] * step_count)
            u = int(floor_x * texels_per_meter + np.float32(_TEXEL_OFFSET))
            v = int(floor_y * texels_per_meter + np.float32(_TEXEL_OFFSET))
            shade_u = ((u + v) >> _SHADE_SHIFT_BITS) & _TEXEL_WRAP_MASK
            shade_v = ((u - v) >> _SHADE_SHIFT_BITS) & _TEXEL_WRAP_MASK
            shade = np.float32(1) - shade_strength * texture[shade_u, shade_v, _SHADE_CHANNEL]
            for channel in range(3):
                texel = texture[u & _TEXEL_WRAP_MASK, v & _TEXEL_WRAP_MASK, channel]
                colors[row, column, channel] = texel * illumination[channel] * shade


@cached_njit(error_model="numpy")
def compute_ground_depth_numba(camera_transform: np.ndarray, focal: float, depth: np.ndarray) -> None:
    """Fill `depth`, `(height / 2, width / 2)`, with the floor's depth (m) at the center of each 2x2 block of pixels.

    The sky has depth 0. The arguments are as in `shade_ground_numba`.
    """
    row_count, column_count = depth.shape
    for row in range(row_count):
        center_ray_z = camera_transform[2, 0] + camera_transform[2, 2] * (row_count - 1.0 - 2 * row) / focal
        for column in range(column_count):
            descent = -center_ray_z - camera_transform[2, 1] * (column_count - 1.0 - 2 * column) / focal
            depth[row, column] = camera_transform[2, 3] / descent if descent > HORIZON_SLOPE else 0


def shade_ground_torch(
    camera_transforms: Tensor, rays: Tensor, floor_textures: Tensor, appearance: AppearanceParameters
) -> tuple[Tensor, Tensor]:
    """Render the floor and the sky of all scenes.

    Args:
        camera_transforms: Each scene's camera transform in the world frame, `(scenes, 3, 4)`.
        rays: Each pixel's direction at unit depth and without zoom, in the camera's frame, `(height, width, 3)`.
        floor_textures: All floor textures.
        appearance: The parameters of the scenes.

    Returns:
        The colors, `(scenes, height, width, 3)`, and the depth in m, `(scenes, height, width)`, which is 0 for the sky.
    """
    inverse_zoom = 1 / appearance.zoom
    ray_scale = torch.stack((torch.ones_like(inverse_zoom), inverse_zoom, inverse_zoom), -1)
    rays_w = rays @ (camera_transforms[..., :3] * ray_scale.unsqueeze(1)).mT.unsqueeze(1)
    camera_pos_w = camera_transforms[:, None, None, :, 3]
    depth = (-camera_pos_w[..., 2] / rays_w[..., 2]).where(rays_w[..., 2] <= -HORIZON_SLOPE, 0)

    floor_pos_w = (camera_pos_w + depth.unsqueeze(-1) * rays_w)[..., :2]
    texel_pos = floor_pos_w * TEXTURE_SIZE * appearance.floor_tiles_per_meter[:, None, None, None] + _TEXEL_OFFSET
    u, v = texel_pos.long().unbind(-1)
    shade_u = ((u + v) >> _SHADE_SHIFT_BITS) & _TEXEL_WRAP_MASK
    shade_v = ((u - v) >> _SHADE_SHIFT_BITS) & _TEXEL_WRAP_MASK
    texture_index = appearance.floor_texture_index[:, None, None]
    shade_mask = floor_textures[..., _SHADE_CHANNEL][texture_index, shade_u, shade_v]
    shade = 1 - appearance.floor_shade_strength[:, None, None] * shade_mask

    texels = floor_textures[texture_index, u & _TEXEL_WRAP_MASK, v & _TEXEL_WRAP_MASK][..., :3]
    illumination = compute_illumination(
        appearance.ambient_color, appearance.sun_color, appearance.sun_direction_w[:, 2:]
    )
    floor_colors = texels * illumination[:, None, None] * shade.unsqueeze(-1)
    return floor_colors.where(depth.unsqueeze(-1) > 0, appearance.sky_color[:, None, None]), depth
