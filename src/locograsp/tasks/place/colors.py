"""Random colors, which are sampled in HSV. All channels range from 0 to 1."""

import torch
from torch import Tensor

from locograsp.tasks.sampling import Range, Sampler

HUE_SECTOR_COUNT = 6
CHANNEL_SECTOR_OFFSETS = (5, 3, 1)  # of red, green and blue


def convert_hsv_to_rgb(hsv: Tensor) -> Tensor:
    """Convert `(..., 3)` colors. The hue wraps around."""
    hue, saturation, value = hsv.split(1, -1)
    sector = (hsv.new_tensor(CHANNEL_SECTOR_OFFSETS) + HUE_SECTOR_COUNT * hue) % HUE_SECTOR_COUNT
    return value * (1 - saturation * torch.minimum(sector, 4 - sector).clamp(0, 1))


def sample_colors(sampler: Sampler, saturation_range: Range, value_range: Range, *shape: int) -> Tensor:
    """Return RGB colors of any hue, `(*shape, 3)`."""
    hue = sampler.sample_uniform((0, 1), *shape)
    saturation = sampler.sample_uniform(saturation_range, *shape)
    value = sampler.sample_uniform(value_range, *shape)
    return convert_hsv_to_rgb(torch.stack((hue, saturation, value), -1))
