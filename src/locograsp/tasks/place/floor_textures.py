"""Procedural floor textures: mottled like carpet or grass, or as tiles and planks with joints."""

import torch
from torch import Tensor

from locograsp.rendering.appearance import TEXTURE_SIZE
from locograsp.tasks.place.colors import sample_colors
from locograsp.tasks.sampling import Range, Sampler

NOISE_STRETCH = (-3, 6)  # Values below 1 count as 1, so that some textures have no grain.
NOISE_CORNER_FREQUENCY = 0.02  # cycles per texel; the spectrum is flat below it
MIN_TILE_SIZE_EXPONENT = 3  # A tile's side is a power of two, from 8 to 64 texels.
TILE_SIZE_COUNT = 4
CHECKER_PROBABILITY = 0.4
JOINT_PROBABILITY = 0.4
MOTTLE_SPECTRAL_EXPONENT = (0, 2.5)
MOTTLE_AMPLITUDE = (0, 0.4)
FLOOR_VALUE = (0.15, 0.95)  # in HSV
COLOR_CONTRAST = (0.15, 1)  # the weight of the second color where the blend is 1
SHADE_SPECTRAL_EXPONENT = (1.5, 3)
SHADE_THRESHOLD = 0.6  # standard deviations


def generate_floor_textures(count: int, saturation_range: Range, sampler: Sampler) -> Tensor:
    """Return `count` tiling textures, each a blend of two colors whose saturation is within `saturation_range`.

    The shape is `(count, TEXTURE_SIZE, TEXTURE_SIZE, 4)`. The channels are RGB, and a mask of the shaded patches.
    """
    tile_pattern = _sample_tile_pattern(count, sampler)
    mottle = _sample_tiling_noise(count, MOTTLE_SPECTRAL_EXPONENT, sampler)
    mottle_amplitude = sampler.sample_uniform(MOTTLE_AMPLITUDE, count, 1, 1)
    blend = (0.5 + tile_pattern + mottle * mottle_amplitude).clamp(0, 1)
    first_color, second_color = sample_colors(sampler, saturation_range, FLOOR_VALUE, 2, count, 1, 1)
    second_color = first_color.lerp(second_color, sampler.sample_uniform(COLOR_CONTRAST, count, 1, 1, 1))
    color = first_color.lerp(second_color, blend.unsqueeze(-1))
    is_shaded = _sample_tiling_noise(count, SHADE_SPECTRAL_EXPONENT, sampler) > SHADE_THRESHOLD
    return torch.cat((color, is_shaded.unsqueeze(-1)), -1)


def _sample_tile_pattern(count: int, sampler: Sampler) -> Tensor:
    """Return offsets of the blend, `(count, size, size)`: ±0.5 on checkered tiles, and -1 more on their joints."""
    column = torch.arange(TEXTURE_SIZE, device=sampler.device)
    row = column[:, None]
    size_exponents = MIN_TILE_SIZE_EXPONENT + sampler.sample_integers(TILE_SIZE_COUNT, 2, count, 1, 1)
    tile_height, tile_width = 2**size_exponents
    checker = (row // tile_height + column // tile_width) % 2 - 0.5
    is_joint = (row % tile_height == 0) | (column % tile_width == 0)
    has_checker = sampler.sample_bernoulli(CHECKER_PROBABILITY, count, 1, 1)
    has_joints = sampler.sample_bernoulli(JOINT_PROBABILITY, count, 1, 1)
    return checker.where(has_checker, 0.0) - (is_joint & has_joints).float()


def _sample_tiling_noise(count: int, exponent_range: Range, sampler: Sampler) -> Tensor:
    """Return power-law noise of unit standard deviation, `(count, size, size)`. A higher exponent is smoother."""
    frequency = torch.fft.fftfreq(TEXTURE_SIZE, device=sampler.device)
    stretch = sampler.sample_uniform(NOISE_STRETCH, count, 1, 1).clamp(min=1)
    radial_frequency = torch.hypot(frequency[:, None] * stretch, frequency)
    exponent = sampler.sample_uniform(exponent_range, count, 1, 1)
    gain = (radial_frequency + NOISE_CORNER_FREQUENCY) ** -exponent
    gain = gain.where(radial_frequency > 0, 0.0)
    white_noise = sampler.sample_normal(1, count, TEXTURE_SIZE, TEXTURE_SIZE)
    noise = torch.fft.ifft2(torch.fft.fft2(white_noise) * gain).real
    return noise / noise.std((1, 2), keepdim=True)
