"""The constant properties of a pick task's objects, as tensors that a world's object index selects from."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from locograsp.errors import InputError
from locograsp.networks.pointnet import PointNet2
from locograsp.objects.asset import ObjectAsset
from locograsp.policies.policy import EnvironmentModules
from locograsp.utils.devices import copy_to_device

OBSERVED_POINT_COUNT = 128
ENCODER_BATCH_SIZE = 256  # objects
SAMPLING_ENTRIES_PER_OBJECT = 20  # on average; it sets the resolution of the sampling probabilities


class ObjectProperties:
    """Holds one row for each object.

    Attributes:
        points: Surface points in the object's frame, `(objects, 3, OBSERVED_POINT_COUNT)`, in m.
        bounding_radii: The largest distance of those points from the center of mass, `(objects,)`, in m.
        footprint_radii: Their largest horizontal distance from it, `(objects,)`, in m.
        rest_heights: The height of the center of mass above the supporting surface, `(objects,)`, in m.
        masses: The nominal masses, `(objects,)`, in kg.
        category_indices: The index of the category in `CATEGORIES`, `(objects,)`.
        shape_features: The shape encoder's output, `(objects, features)`, or None without a shape encoder. It is zero
            if the policy does not observe shapes.
    """

    def __init__(self, objects: Sequence[ObjectAsset], modules: EnvironmentModules, device: torch.device) -> None:
        """Compute the properties of `objects` on `device`, with the shape encoder of `modules`."""
        all_points = torch.tensor(np.array([asset.points for asset in objects]), dtype=torch.float32, device=device)
        self.points = all_points[:, :OBSERVED_POINT_COUNT].mT.contiguous()
        self.bounding_radii = self.points.norm(dim=1).amax(-1)
        self.footprint_radii = self.points[:, :2].norm(dim=1).amax(-1)
        self.rest_heights = all_points.new_tensor([asset.rest_height for asset in objects])
        self.masses = all_points.new_tensor([asset.mass for asset in objects])
        self.category_indices = torch.tensor([asset.category_index for asset in objects], device=device)
        self.shape_features: Tensor | None = None
        if modules.shape_encoder is not None:
            features = _encode_shapes(modules.shape_encoder, all_points)
            self.shape_features = features if modules.observe_shape else torch.zeros_like(features)


@torch.no_grad()
def _encode_shapes(shape_encoder: PointNet2, points: Tensor) -> Tensor:
    encoder = copy_to_device(shape_encoder, points.device)
    return torch.cat([encoder(batch) for batch in points.split(ENCODER_BATCH_SIZE)])


def make_sampling_indices(object_count: int, probabilities: Sequence[float] | None, device: torch.device) -> Tensor:
    """Return object indices, each repeated so that a uniform sample of them has about these `probabilities`."""
    indices = torch.arange(object_count, device=device)
    if probabilities is None:
        return indices
    if len(probabilities) != object_count:
        raise InputError(f"object_probabilities has {len(probabilities)} entries; expected {object_count}")
    entry_counts = torch.tensor(probabilities, device=device) * (SAMPLING_ENTRIES_PER_OBJECT * object_count)
    return indices.repeat_interleave(entry_counts.ceil().long())
