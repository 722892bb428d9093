"""PointNet++ (Qi et al., 2017) with single-scale grouping."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from locograsp.networks.layers import make_mlp

POINT_SCALE = 20.0  # 1/m. Point clouds are not normalized, because an object's size decides its grasp.
NEIGHBOR_COUNT = 12
FINE_CENTER_COUNT = 48
FINE_RADIUS = 0.03  # m
COARSE_CENTER_COUNT = 16
COARSE_RADIUS = 0.08  # m


@dataclass
class PointNetConfig:
    """The sizes of the PointNet++ shape encoder.

    Args:
        width: This is the layer width of the shape encoder's first level. Each later level doubles it.
        features: This is the size of an object's shape feature vector.
    """

    width: int = 32
    features: int = 64


class SetAbstraction(nn.Module):
    """Pools the features of each center's neighbors within a radius."""

    def __init__(self, center_count: int, radius: float, sizes: Sequence[int]) -> None:
        """Build one level. `radius` has the unit of the points, and `sizes[0]` is 3 plus the feature size."""
        super().__init__()
        self.center_count = center_count
        self.radius = radius
        self.mlp = make_mlp(sizes, "relu")

    def forward(self, points: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the centers, `(batch, center_count, 3)`, and their features, `(batch, center_count, sizes[-1])`.

        Args:
            points: The points, `(batch, point_count, 3)`, in farthest-point order, so that the centers are a prefix.
            features: The features of the points, `(batch, point_count, size)`.
        """
        centers = points[:, : self.center_count]
        distances, neighbor_indices = torch.cdist(centers, points).topk(NEIGHBOR_COUNT, largest=False)
        # The nearest point replaces each neighbor that is outside the radius.
        neighbor_indices = neighbor_indices.where(distances < self.radius, neighbor_indices[..., :1])
        cloud_starts = points.shape[1] * torch.arange(len(points), device=points.device)
        flat_indices = neighbor_indices + cloud_starts[:, None, None]
        offsets = (points.flatten(0, 1)[flat_indices] - centers.unsqueeze(2)) / self.radius
        neighbor_features = features.flatten(0, 1).index_select(0, flat_indices.flatten())
        neighbor_features = neighbor_features.unflatten(0, flat_indices.shape)
        encoded = self.mlp(torch.cat((offsets, neighbor_features), -1))
        return centers, encoded.amax(2).relu()


class PointNet2(nn.Module):
    """Encodes an object's surface points as a shape feature vector."""

    def __init__(self, config: PointNetConfig) -> None:
        """Build two set abstraction levels and a global one."""
        super().__init__()
        width = config.width
        # The input of each level is a 3-D offset and a feature. The first level's features are the points themselves.
        self.fine = SetAbstraction(FINE_CENTER_COUNT, FINE_RADIUS * POINT_SCALE, (3 + 3, width, width))
        self.coarse = SetAbstraction(
            COARSE_CENTER_COUNT, COARSE_RADIUS * POINT_SCALE, (3 + width, 2 * width, 2 * width)
        )
        self.global_mlp = make_mlp((3 + 2 * width, 4 * width, config.features), "relu")

    def forward(self, points: Tensor) -> Tensor:
        """Map surface points, `(batch, point_count, 3)`, m, to layer-normalized features, `(batch, features)`."""
        scaled_points = POINT_SCALE * points
        centers, features = self.fine(scaled_points, scaled_points)
        centers, features = self.coarse(centers, features)
        pooled = self.global_mlp(torch.cat((centers, features), -1)).amax(1)
        return nn.functional.layer_norm(pooled, pooled.shape[1:])
