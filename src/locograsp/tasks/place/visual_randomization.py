"""The visual domain randomization: object colors, floors, lighting, background boxes and the image sensor."""

import colorsys
import math
from dataclasses import dataclass, field

import torch
from torch import Tensor

from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.rendering.appearance import BACKGROUND_BOX_COUNT, AppearanceParameters
from locograsp.tasks.place.colors import convert_hsv_to_rgb, sample_colors
from locograsp.tasks.place.floor_textures import generate_floor_textures
from locograsp.tasks.place.layouts import convert_angle_to_direction
from locograsp.tasks.sampling import Range, Sampler
from locograsp.utils.rotations import convert_yaw_to_matrix
from locograsp_deploy.common.instruction import COLOURS, Instruction

MAX_CHANNEL_LEVEL = 255
DEFAULT_COLOR_SAMPLES = {
    "red": [[205, 35, 35]],
    "blue": [[30, 80, 205]],
    "green": [[35, 165, 60]],
    "yellow": [[235, 205, 35]],
}
OBJECT_TYPE_COUNT = 2  # cubes and baskets

# The background boxes stand for furniture and clutter of any color, beyond where the robot walks.
MIN_BOX_HALF_SIZE = 0.1  # m
BOX_HALF_SIZE_SPAN = 0.6  # m
BOX_DISTANCE = (3.4, 5.5)  # m from the origin
HIDDEN_BOX_DEPTH = 1000  # m below the floor
BOX_SATURATION = (0, 0.9)
BOX_VALUE = (0.1, 1)
SUN_ZENITH_ANGLE = (0, 1.1)  # rad
SKY_SATURATION = (0, 0.4)
SKY_VALUE = (0, 1)
FLOOR_TILES_PER_METER = (0.4, 2.5)


@dataclass
class VisualRandomizationConfig:
    """The appearance of each episode. The defaults are the evaluation protocol's.

    Args:
        colours: RGB samples (0-255) of your own objects, for any of red, blue, green and yellow. They replace the
            built-in sample of that color.
        hue: The half-width of the shift of an object's hue from its sample, as a fraction of the color circle.
        saturation: The range of the factor on the HSV saturation of an object's sample.
        value: The range of the factor on the HSV value of an object's sample.
        floors: The number of floor textures that are generated.
        floor_saturation: The range of the HSV saturation of the floors' colors.
        background: Whether boxes of random colors stand around the workspace.
        ambient: The range of the intensity of the ambient light.
        sun: The range of the intensity of the directional light.
        tint: The half-width of the variation of each color channel of the light, as a fraction.
        shade: The range of the fraction of the light that the floor's shaded patches lose.
        blur: The range of the weight that a pixel gives to each of its neighbors.
        noise: The range of the standard deviation of the pixel noise, in levels out of 255.
    """

    colours: dict[str, list[list[int]]] = field(default_factory=dict)
    hue: float = 0.025
    saturation: Range = (0.8, 1.15)
    value: Range = (0.7, 1.1)
    floors: int = 64
    floor_saturation: Range = (0.0, 0.45)
    background: bool = True
    ambient: Range = (0.35, 0.65)
    sun: Range = (0.25, 0.7)
    tint: float = 0.08
    shade: Range = (0.0, 0.4)
    blur: Range = (0.0, 0.15)
    noise: Range = (0.0, 4.0)

    def check_values(self) -> None:
        """Raise InputError if `colours` or `floors` is invalid."""
        for name, samples in self.colours.items():
            if name not in COLOURS:
                raise make_unknown_choice_error("colour", name, COLOURS)
            if not samples or not all(_is_rgb_triple(sample) for sample in samples):
                raise InputError(
                    f"looks.colours.{name} must be a list of RGB triples from 0 to {MAX_CHANNEL_LEVEL}, "
                    f"like [[200,30,40]], got {samples}"
                )
        if self.floors < 1:
            raise InputError(f"looks.floors must be >= 1, got {self.floors}")


def _is_rgb_triple(sample: list[int]) -> bool:
    return len(sample) == 3 and all(0 <= level <= MAX_CHANNEL_LEVEL for level in sample)


def _convert_sample_to_hsv(sample: list[int]) -> tuple[float, float, float]:
    red, green, blue = (level / MAX_CHANNEL_LEVEL for level in sample)
    return colorsys.rgb_to_hsv(red, green, blue)


class AppearanceSampler:
    """Samples `AppearanceParameters`.

    Attributes:
        floor_textures: The textures that `floor_texture_index` selects from; see `generate_floor_textures`.
        samples_hsv: The samples of all colors, in the order of `COLOURS`, `(samples, 3)`.
        sample_counts: The number of samples of each color, `(len(COLOURS),)`.
    """

    def __init__(self, config: VisualRandomizationConfig, sampler: Sampler) -> None:
        """Generate the floor textures."""
        samples_by_color = DEFAULT_COLOR_SAMPLES | config.colours
        samples_hsv = [_convert_sample_to_hsv(sample) for name in COLOURS for sample in samples_by_color[name]]
        self.config = config
        self.sampler = sampler
        self.samples_hsv = torch.tensor(samples_hsv, device=sampler.device)
        self.sample_counts = torch.tensor([len(samples_by_color[name]) for name in COLOURS], device=sampler.device)
        self.floor_textures = generate_floor_textures(config.floors, config.floor_saturation, sampler)

    def sample_color_indices(self, count: int, instruction: Instruction | None = None) -> Tensor:
        """Return indices into `COLOURS` for both cubes and then both baskets, `(count, 4)`.

        Each distractor's color differs from its target's. With an `instruction`, the targets have its colors.
        """
        targets = self.sampler.sample_integers(len(COLOURS), count, OBJECT_TYPE_COUNT)
        distractor_offsets = 1 + self.sampler.sample_integers(len(COLOURS) - 1, count, OBJECT_TYPE_COUNT)
        if instruction is not None:
            targets = targets.new_tensor(instruction).expand_as(targets)
        distractors = (targets + distractor_offsets) % len(COLOURS)
        return torch.stack((targets, distractors), -1).flatten(1)

    def sample_appearance(self, color_indices: Tensor) -> AppearanceParameters:
        """Return a random appearance for each row of `color_indices`, as `sample_color_indices` gives them."""
        count = len(color_indices)
        config = self.config
        sampler = self.sampler
        body_colors = self._sample_body_colors(color_indices)
        box_transforms = self._sample_box_transforms(count)
        zenith_angle = sampler.sample_uniform(SUN_ZENITH_ANGLE, count, 1)
        tint = 1 + sampler.sample_symmetric(config.tint, count, 3)
        sun_azimuth = convert_angle_to_direction(sampler.sample_symmetric(math.pi, count))
        return AppearanceParameters(
            color_indices=color_indices,
            body_colors=body_colors,
            box_transforms=box_transforms,
            sun_direction_w=torch.cat((zenith_angle.sin() * sun_azimuth, zenith_angle.cos()), -1),
            sun_color=tint * sampler.sample_uniform(config.sun, count, 1),
            ambient_color=tint * sampler.sample_uniform(config.ambient, count, 1),
            sky_color=sample_colors(sampler, SKY_SATURATION, SKY_VALUE, count),
            floor_texture_index=sampler.sample_integers(len(self.floor_textures), count),
            floor_tiles_per_meter=sampler.sample_uniform(FLOOR_TILES_PER_METER, count),
            floor_shade_strength=sampler.sample_uniform(config.shade, count),
            blur=sampler.sample_uniform(config.blur, count),
            noise_std=sampler.sample_uniform(config.noise, count),
            zoom=tint.new_ones(count),
            box_colors=sample_colors(sampler, BOX_SATURATION, BOX_VALUE, count, BACKGROUND_BOX_COUNT),
        )

    def _sample_body_colors(self, color_indices: Tensor) -> Tensor:
        """Choose one sample of each body's color, and return it as RGB after a perturbation in HSV."""
        shape = color_indices.shape
        first_sample_indices = self.sample_counts.cumsum(0) - self.sample_counts
        sample_offsets = (self.sampler.sample_uniform((0, 1), *shape) * self.sample_counts[color_indices]).long()
        hue, saturation, value = self.samples_hsv[first_sample_indices[color_indices] + sample_offsets].unbind(-1)
        saturation = (saturation * self.sampler.sample_uniform(self.config.saturation, *shape)).clamp(max=1)
        value = (value * self.sampler.sample_uniform(self.config.value, *shape)).clamp(max=1)
        hue = hue + self.sampler.sample_symmetric(self.config.hue, *shape)
        return convert_hsv_to_rgb(torch.stack((hue, saturation, value), -1))

    def _sample_box_transforms(self, count: int) -> Tensor:
        shape = (count, BACKGROUND_BOX_COUNT)
        half_size = MIN_BOX_HALF_SIZE + BOX_HALF_SIZE_SPAN * self.sampler.sample_uniform((0, 1), *shape, 3) ** 2
        distance = self.sampler.sample_uniform(BOX_DISTANCE, *shape, 1)
        xy_w = distance * convert_angle_to_direction(self.sampler.sample_symmetric(math.pi, *shape))
        scaled_axes = convert_yaw_to_matrix(self.sampler.sample_symmetric(math.pi, *shape)) * half_size.unsqueeze(-2)
        center_height = half_size[..., 2:]
        if not self.config.background:
            center_height = center_height - HIDDEN_BOX_DEPTH
        center_w = torch.cat((xy_w, center_height), -1)
        return torch.cat((scaled_axes, center_w.unsqueeze(-1)), -1)
