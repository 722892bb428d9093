"""Point clouds of objects, and the grasp-related measurements that the shape encoder is trained to predict."""

from collections.abc import Sequence

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor

from locograsp.objects.asset import ObjectAsset

SLICE_COUNT = 3
DESCRIPTOR_COUNT = 2 * 3 + SLICE_COUNT * 2 * 2  # two corners in 3D, and two in 2D for each slice


def make_labeled_point_clouds(objects: Sequence[ObjectAsset]) -> TensorDict:
    """Return `points`, `(objects, points, 3)` in m, and `category`, `(objects,)`, which indexes `CATEGORIES`."""
    points = torch.tensor(np.array([asset.points for asset in objects]), dtype=torch.float32)
    category_indices = [asset.category_index for asset in objects]
    return TensorDict(points=points, category=category_indices, batch_size=len(objects))


def compute_shape_descriptors(points: Tensor) -> Tensor:
    """Return each cloud's bounding box, and then the x and y bounds of its horizontal slices.

    `points` is `(objects, points, 3)`, and the result is `(objects, DESCRIPTOR_COUNT)`, both in m.
    """
    minimum, maximum = points.aminmax(dim=1)
    heights = points[..., 2] - minimum[:, 2:]
    total_heights = (maximum - minimum)[:, 2:]
    slice_indices = (SLICE_COUNT * heights / total_heights).long().clamp(max=SLICE_COUNT - 1)
    indices = slice_indices.unsqueeze(-1).expand(-1, -1, 2)
    zeros = points.new_zeros(len(points), SLICE_COUNT, 2)
    slice_minima = zeros.scatter_reduce(1, indices, points[..., :2], "amin", include_self=False)
    slice_maxima = zeros.scatter_reduce(1, indices, points[..., :2], "amax", include_self=False)
    return torch.cat((minimum, maximum, slice_minima.flatten(1), slice_maxima.flatten(1)), -1)
