"""Statistics of predicted segmentation masks.

A bearing is the left or up component of a pixel's ray, whose forward component is 1.
"""

from typing import NamedTuple

import torch
from torch import Tensor

DETECTION_PROBABILITY = 0.6  # A mask counts as detected only if one pixel exceeds this.
MIN_PIXEL_PROBABILITY = 0.3  # Only pixels that exceed this contribute to a mask's statistics.
AREA_EPSILON = 1e-6
MIN_BEARING_VARIANCE = 1e-6


class MaskStatistics(NamedTuple):
    """The statistics of each mask. Every tensor is `(batch, mask_count, size)`.

    Attributes:
        is_detected: Whether the mask is present, as a boolean.
        confidence: The maximum probability of any pixel.
        size: The square root of the weighted area, in pixels.
        bearing: The mean bearing, left and up.
        extent: The standard deviation of the bearing, left and up.
        nearness: The mean predicted nearness.
    """

    is_detected: Tensor
    confidence: Tensor
    size: Tensor
    bearing: Tensor
    extent: Tensor
    nearness: Tensor


def _select_window(strength: Tensor, bearings: Tensor, window_radii: Tensor) -> Tensor:
    """Return which rows or columns are near the one of greatest `strength`, `(batch, mask_count, length)`."""
    peak_bearing = bearings[strength.argmax(-1)]
    return (bearings - peak_bearing.unsqueeze(-1)).abs() < window_radii[:, None]


def _compute_bearing_moments(distribution: Tensor, bearings: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean and the standard deviation of `bearings` under `distribution`, each `(batch, mask_count)`."""
    mean = (distribution * bearings).sum(-1)
    mean_square = (distribution * bearings.square()).sum(-1)
    variance = (mean_square - mean.square()).clamp(min=MIN_BEARING_VARIANCE)
    return mean, variance.sqrt()


def compute_mask_statistics(
    masks: Tensor, nearness: Tensor, row_bearings: Tensor, column_bearings: Tensor, window_radii: Tensor
) -> MaskStatistics:
    """Summarize each mask within a window around its peak, so that false positives elsewhere do not bias it.

    Args:
        masks: The pixel probabilities, `(batch, mask_count, height, width)`.
        nearness: The predicted nearness, `(batch, height, width)`.
        row_bearings: The up bearing of each row, `(height,)`.
        column_bearings: The left bearing of each column, `(width,)`.
        window_radii: The half-width of each mask's window, as a bearing, `(mask_count,)`.
    """
    confidence = masks.amax((-1, -2)).unsqueeze(-1)
    weights = (masks - MIN_PIXEL_PROBABILITY).relu()
    # The fourth power makes one confident pixel outweigh several uncertain ones.
    strength = weights.square().square()
    row_window = _select_window(strength.sum(-1), row_bearings, window_radii)
    column_window = _select_window(strength.sum(-2), column_bearings, window_radii)
    weights = weights.where(row_window.unsqueeze(-1) & column_window.unsqueeze(-2), 0.0)

    area = weights.sum((-1, -2)).unsqueeze(-1)
    inverse_area = 1 / (area + AREA_EPSILON)
    left_mean, left_std = _compute_bearing_moments(weights.sum(-2) * inverse_area, column_bearings)
    up_mean, up_std = _compute_bearing_moments(weights.sum(-1) * inverse_area, row_bearings)
    return MaskStatistics(
        is_detected=(confidence > DETECTION_PROBABILITY) & (area > 0),
        confidence=confidence,
        size=area.sqrt(),
        bearing=torch.stack((left_mean, up_mean), -1),
        extent=torch.stack((left_std, up_std), -1),
        nearness=(weights * nearness.unsqueeze(1)).sum((-1, -2)).unsqueeze(-1) * inverse_area,
    )
