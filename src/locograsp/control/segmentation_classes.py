"""The channels of the maps that the segmentation network predicts: one logit per pixel class, and then nearness."""

import torch
from torch import Tensor

from locograsp_deploy.common.instruction import COLOURS

BACKGROUND_CLASS = 0
FINGER_CLASS = 1
# Baskets and cubes each have one class per color, in the order of `COLOURS`.
FIRST_BASKET_CLASS = 2
FIRST_CUBE_CLASS = FIRST_BASKET_CLASS + len(COLOURS)
CLASS_COUNT = FIRST_CUBE_CLASS + len(COLOURS)
NEARNESS_CHANNEL = CLASS_COUNT

HALF_NEARNESS_DEPTH = 0.3  # m; the depth whose nearness is 0.5
MIN_NEARNESS = 0.05  # It bounds the depth that a predicted nearness converts to.


def convert_depth_to_nearness(depth: Tensor) -> Tensor:
    """Map `depth`, m, to a nearness that is 1 at the lens and 0 at infinity. A depth of 0 stands for infinity."""
    return torch.where(depth > 0, HALF_NEARNESS_DEPTH / (HALF_NEARNESS_DEPTH + depth), 0.0)


def convert_nearness_to_depth(nearness: Tensor) -> Tensor:
    """Map a predicted `nearness` to a finite, non-negative depth, m."""
    return (HALF_NEARNESS_DEPTH / nearness.clamp(min=MIN_NEARNESS) - HALF_NEARNESS_DEPTH).clamp(min=0)
