"""Compares objects by the shape encoder's features."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from locograsp.objects.asset import ObjectAsset
from locograsp.objects.descriptors import make_labeled_point_clouds
from locograsp.objects.procedural import generate_objects

REFERENCE_OBJECT_COUNT = 128


class NearestCategoryClassifier:
    """Finds the category of the generated object whose shape features are nearest to a given object's."""

    def __init__(self, encoder: Callable[[Tensor], Tensor]) -> None:
        """Encode the generated objects. `encoder` maps points, `(objects, points, 3)`, to `(objects, features)`."""
        self.encoder = encoder
        self.reference_objects = generate_objects(REFERENCE_OBJECT_COUNT, seed=0)
        self.reference_features = self.compute_features(self.reference_objects)

    @torch.no_grad()
    def compute_features(self, objects: Sequence[ObjectAsset]) -> Tensor:
        """Return the shape features of `objects`, `(objects, features)`."""
        return self.encoder(make_labeled_point_clouds(objects)["points"])

    def find_category(self, features: Tensor) -> str:
        """Return the category for one object's `features`, `(features,)`."""
        distances = torch.cdist(features[None], self.reference_features)
        return self.reference_objects[int(distances.argmin())].category
