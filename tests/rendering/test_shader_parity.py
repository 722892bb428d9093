"""The Numba and torch versions of each shading step agree. These tests need no Warp."""

import numpy as np
import pytest
import torch

from locograsp.rendering.appearance import TEXTURE_SIZE, AppearanceParameters
from locograsp.rendering.ground_shader import shade_ground_numba, shade_ground_torch
from locograsp.rendering.label_pooling import pool_labels_numba, pool_labels_torch
from locograsp.rendering.sensor_model import apply_sensor_model_numba, apply_sensor_model_torch, create_noise_table
from locograsp.rendering.video_renderer import compute_look_at_transform
from locograsp.robots import B1_Z1

CAMERA = B1_Z1.cameras[0]
IMAGE_SHAPE = (CAMERA.height, CAMERA.width)


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


def test_the_ground_shaders_agree():
    appearance = AppearanceParameters(
        color_indices=torch.zeros(1, 0, dtype=torch.long),
        body_colors=torch.zeros(1, 0, 3),
        box_transforms=torch.zeros(1, 0, 3, 4),
        box_colors=torch.zeros(1, 0, 3),
        floor_texture_index=torch.tensor([1]),
        floor_tiles_per_meter=torch.tensor([0.7]),
        floor_shade_strength=torch.tensor([0.3]),
        sun_direction_w=torch.tensor([[0.6, 0.0, 0.8]]),
        sun_color=torch.rand(1, 3),
        ambient_color=torch.rand(1, 3),
        sky_color=torch.rand(1, 3),
        blur=torch.zeros(1),
        noise_std=torch.zeros(1),
        zoom=torch.tensor([1.05]),
    )
    textures = torch.rand(2, TEXTURE_SIZE, TEXTURE_SIZE, 4)
    transform = compute_look_at_transform(np.array((0.1, 0.2, 0.5)), np.array((2.0, 1.0, 0.0))).astype(np.float32)
    rays = torch.tensor(CAMERA.compute_rays()).float()
    expected, depth = shade_ground_torch(torch.from_numpy(transform)[None], rays, textures, appearance)
    colors = np.empty((*IMAGE_SHAPE, 3), np.float32)
    arrays = AppearanceParameters._make(values.numpy() for values in appearance)
    shade_ground_numba(transform, 1.05 * CAMERA.focal, textures.numpy(), arrays, 0, colors)
    assert 0.1 < (depth == 0).float().mean() < 0.5
    # Rounding can move a pixel across the border of a texel.
    assert np.isclose(colors, expected[0], atol=1e-5).mean() > 0.97


def test_the_sensor_models_agree():
    colors = torch.rand(1, *IMAGE_SHAPE, 3)
    noise_table = create_noise_table(*IMAGE_SHAPE)
    expected = apply_sensor_model_torch(
        colors, torch.tensor([0.125]), torch.tensor([4.0]), torch.from_numpy(noise_table), torch.tensor([17])
    )
    image = np.empty((CAMERA.height, 3 * CAMERA.width), np.uint8)
    apply_sensor_model_numba(colors[0].flatten(1).numpy(), np.float32(0.125), np.float32(4), noise_table[17:], image)
    assert (image == expected[0].flatten(1).numpy()).mean() > 0.999


def test_both_label_poolings_keep_the_highest_class_and_its_depth():
    class_ids = torch.tensor([[0, 3, 0, 0, 9, 9], [2, 0, 0, 0, 9, 9]], dtype=torch.uint8)
    geom_depth = torch.tensor([[1.0, 2, 0, 0, 0, 0], [3, 0, 0, 4, 0, 0]])
    is_geom = geom_depth > 0
    ground_depth = 7.0
    numba_class_ids = np.zeros((1, 3), np.uint8)
    numba_depth = np.full((1, 3), ground_depth, np.float32)
    pool_labels_numba(class_ids.numpy(), geom_depth.numpy(), numba_class_ids, numba_depth)
    depth = geom_depth.where(is_geom, ground_depth)
    torch_class_ids, torch_depth = pool_labels_torch(class_ids[None].float(), depth[None], is_geom[None])
    assert numba_class_ids.tolist() == torch_class_ids[0].tolist() == [[3, 0, 0]]
    assert numba_depth.tolist() == torch_depth[0].tolist() == [[2, 4, 7]]
