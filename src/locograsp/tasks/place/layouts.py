"""The arrangements of the cubes and baskets around a robot at the origin."""

import math

import torch
from torch import Tensor

from locograsp.tasks.place.scene import BASKET_BODIES, CUBE_BODIES
from locograsp.tasks.sampling import Sampler

BODY_COUNT = len(CUBE_BODIES) + len(BASKET_BODIES)
SQUARE_CORNERS = ((1, 1), (1, -1), (-1, 1), (-1, -1))  # m
MAX_CORNER_DISTANCE = 0.5  # m
PAIR_BEARINGS = (0, math.pi)  # rad from the robot's heading
PAIR_DISTANCE = (0.9, 1.1)  # m from the robot
PAIR_HALF_WIDTH = (0.15, 0.25)  # m
MAX_PAIR_ROTATION = 0.3  # rad from the perpendicular to the pair's bearing


def convert_angle_to_direction(angle: Tensor) -> Tensor:
    """Return the horizontal unit vector at each `angle`, in rad, on a new last axis of size 2."""
    return torch.stack((angle.cos(), angle.sin()), -1)


def sample_standard_positions(heading: Tensor, sampler: Sampler) -> Tensor:
    """Return one position within 0.5 m of each corner of a 2 m square, `(worlds, 4, 2)`."""
    count = len(heading)
    radius = MAX_CORNER_DISTANCE * sampler.sample_uniform((0, 1), count, BODY_COUNT, 1).sqrt()
    direction = convert_angle_to_direction(sampler.sample_symmetric(math.pi, count, BODY_COUNT))
    return heading.new_tensor(SQUARE_CORNERS) + radius * direction


def sample_cluttered_positions(heading: Tensor, sampler: Sampler) -> Tensor:
    """Return two pairs of positions, 0.3-0.5 m wide, about 1 m ahead of and behind the robot, `(worlds, 4, 2)`."""
    shape = (len(heading), len(PAIR_BEARINGS))
    bearing = heading[:, None] + heading.new_tensor(PAIR_BEARINGS)
    center = sampler.sample_uniform(PAIR_DISTANCE, *shape, 1) * convert_angle_to_direction(bearing)
    half_width = sampler.sample_uniform(PAIR_HALF_WIDTH, *shape, 1)
    axis_angle = bearing + math.pi / 2 + sampler.sample_symmetric(MAX_PAIR_ROTATION, *shape)
    offset = half_width * convert_angle_to_direction(axis_angle)
    return torch.cat((center + offset, center - offset), 1)


LAYOUTS = {"standard": sample_standard_positions, "cluttered": sample_cluttered_positions}


def sample_layout(layout: str, heading: Tensor, sampler: Sampler) -> Tensor:
    """Assign the positions of `layout` to the objects in a random order.

    Args:
        layout: A key of `LAYOUTS`.
        heading: The robot's yaw, `(worlds,)`, in rad.
        sampler: The random number generator.

    Returns:
        The x and y of both cubes and then both baskets in the world frame, `(worlds, 4, 2)`, in m.
    """
    permutation = sampler.sample_uniform((0, 1), len(heading), BODY_COUNT).argsort(-1)
    positions_w = LAYOUTS[layout](heading, sampler)
    return positions_w.take_along_dim(permutation.unsqueeze(-1), 1)
