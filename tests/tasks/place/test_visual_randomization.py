"""The colors of the cubes and baskets."""

import colorsys

import numpy as np
import pytest
import torch

from locograsp.tasks.place.colors import convert_hsv_to_rgb
from locograsp.tasks.place.visual_randomization import AppearanceSampler, VisualRandomizationConfig
from locograsp.tasks.sampling import Sampler
from locograsp.utils.devices import CPU


def test_hsv_conversion_matches_colorsys():
    hsv = torch.rand(100, 3)
    expected = [colorsys.hsv_to_rgb(*row) for row in hsv.tolist()]
    np.testing.assert_allclose(convert_hsv_to_rgb(hsv), expected, atol=1e-5)


def test_hues_are_distributed_evenly_around_a_users_samples():
    config = VisualRandomizationConfig(colours={"blue": [[0, 200, 200], [100, 0, 200]]})
    blue_indices = torch.ones(200, 4, dtype=torch.long)
    colors = AppearanceSampler(config, Sampler(0, CPU)).sample_appearance(blue_indices).body_colors
    hues = np.array([colorsys.rgb_to_hsv(*rgb)[0] for rgb in colors.flatten(0, 1).tolist()])
    hue_errors = np.abs(hues[:, None] - (0.5, 0.75))
    assert 0.02 < hue_errors.min(1).max() < 0.0251
    assert hue_errors.argmin(1).mean() == pytest.approx(0.5, abs=0.06)
