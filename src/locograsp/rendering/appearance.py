"""The inputs that decide the colors and the class ids in an RGB image."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from torch import Tensor

BACKGROUND_BOX_COUNT = 10  # in each scene
TEXTURE_SIZE = 64  # texels along each side of a floor texture; a power of two
NOISE_OFFSET_COUNT = 4096  # distinct noise patterns
BACKGROUND_CLASS_ID = 0


@dataclass(frozen=True)
class BodyClasses:
    """The segmentation class of each body, by the body's name. All other pixels have `BACKGROUND_CLASS_ID`.

    Where several classes share a label pixel, the highest id wins.

    Attributes:
        fixed: The class id of each body that keeps the model's colors.
        recolored: The bodies whose color is chosen for each scene, in the order of the columns of
            `AppearanceParameters.body_colors`. A body's class id is its value here plus its color index.
    """

    fixed: Mapping[str, int] = field(default_factory=dict)
    recolored: Mapping[str, int] = field(default_factory=dict)


class AppearanceParameters(NamedTuple):
    """The appearance of each scene in a batch. Colors are RGB from 0 to 1.

    Attributes:
        color_indices: The integer added to the class id of each recolored body, `(scenes, recolored bodies)`.
        body_colors: The color of each recolored body, `(scenes, recolored bodies, 3)`.
        box_transforms: The transforms, with scale, from a cube of half-width 1 to each background box in the world
            frame, `(scenes, BACKGROUND_BOX_COUNT, 3, 4)`.
        box_colors: The color of each background box, `(scenes, BACKGROUND_BOX_COUNT, 3)`.
        floor_texture_index: The integer index of the floor's texture, `(scenes,)`.
        floor_tiles_per_meter: How often that texture repeats, `(scenes,)`.
        floor_shade_strength: The fraction of the light that the floor's shaded patches lose, `(scenes,)`.
        sun_direction_w: The unit vector towards the sun in the world frame, `(scenes, 3)`.
        sun_color: The color of the directional light, `(scenes, 3)`.
        ambient_color: The color of the ambient light, `(scenes, 3)`.
        sky_color: The color above the horizon, `(scenes, 3)`.
        blur: The weight that a pixel gives each of its two neighbors along each axis, `(scenes,)`.
        noise_std: The standard deviation of the sensor noise, in levels out of 255, `(scenes,)`.
        zoom: The factor on the camera's focal length, `(scenes,)`.
    """

    color_indices: Tensor
    body_colors: Tensor
    box_transforms: Tensor
    box_colors: Tensor
    floor_texture_index: Tensor
    floor_tiles_per_meter: Tensor
    floor_shade_strength: Tensor
    sun_direction_w: Tensor
    sun_color: Tensor
    ambient_color: Tensor
    sky_color: Tensor
    blur: Tensor
    noise_std: Tensor
    zoom: Tensor

    def select_worlds(self, index: Tensor | slice | int) -> Self:
        """Return the parameters with `index` applied to the first axis of every field."""
        return type(self)(*(values[index] for values in self))
