"""Reduces class ids and depth to half the image's resolution, in Numba for the CPU and in torch for Warp's device.

In each 2x2 block of pixels the highest class id wins, so that a distant object is never lost, and any geom wins over
the floor and the sky. The block takes the depth of a winning pixel: the last one in Numba, and the first in torch.

The torch version is too slow to replace the Numba one on a CPU. Change both together: a test compares them.
"""

import numpy as np
from torch import Tensor
from torch.nn.functional import max_pool2d

from locograsp.utils.jit import cached_njit

POOL_SIZE = 2


@cached_njit()
def pool_labels_numba(
    class_ids: np.ndarray, depth: np.ndarray, pooled_class_ids: np.ndarray, pooled_depth: np.ndarray
) -> None:
    """Merge one image's geoms into labels of shape `(height / 2, width / 2)` that start as those of the ground.

    `class_ids` and `depth` are `(height, width)`. A pixel belongs to a geom where its `depth` is not 0.
    """
    height, width = depth.shape
    for row in range(height):
        pooled_row = row // POOL_SIZE
        for column in range(width):
            if depth[row, column] == 0:
                continue
            pooled_column = column // POOL_SIZE
            if class_ids[row, column] >= pooled_class_ids[pooled_row, pooled_column]:
                pooled_class_ids[pooled_row, pooled_column] = class_ids[row, column]
                pooled_depth[pooled_row, pooled_column] = depth[row, column]


def pool_labels_torch(class_ids: Tensor, depth: Tensor, is_geom: Tensor) -> tuple[Tensor, Tensor]:
    """Return the pooled `uint8` class ids and depth, each `(scenes, height / 2, width / 2)`.

    The arguments are `(scenes, height, width)`. `class_ids` is floating-point, and is ignored where not `is_geom`.
    """
    priority = (class_ids + 1).where(is_geom, 0)
    pooled_priority, winner_indices = max_pool2d(priority.unsqueeze(1), POOL_SIZE, return_indices=True)
    pooled_class_ids = (pooled_priority[:, 0] - 1).clamp(min=0).byte()
    pooled_depth = depth.flatten(1).gather(1, winner_indices.flatten(1))
    return pooled_class_ids, pooled_depth.view_as(pooled_class_ids)
