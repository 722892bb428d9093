"""Whether shape features describe shape: linear probes are fitted on generated objects, and scored on others."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from locograsp.networks.pointnet import PointNet2
from locograsp.objects.asset import CATEGORIES, ObjectAsset
from locograsp.objects.descriptors import compute_shape_descriptors, make_labeled_point_clouds
from locograsp.objects.procedural import generate_objects
from locograsp.tasks.episodes import Metrics

PROBE_OBJECT_COUNT = 1024
RIDGE_WEIGHT = 1e-3
ENCODER_BATCH_SIZE = 256


@torch.no_grad()
def evaluate_shape_encoder(encoder: PointNet2, objects: Sequence[ObjectAsset], seed: int) -> Metrics:
    """Return the accuracy with which ridge regression recovers the category and the dimensions of `objects`."""
    fit_clouds = make_labeled_point_clouds(generate_objects(PROBE_OBJECT_COUNT, seed + 1))
    test_clouds = make_labeled_point_clouds(objects)
    fit_features = _compute_probe_inputs(encoder, fit_clouds["points"])
    fit_dimensions = compute_shape_descriptors(fit_clouds["points"]).double()
    fit_targets = torch.cat((one_hot(fit_clouds["category"], len(CATEGORIES)), fit_dimensions), -1)
    gram_matrix = fit_features.T @ fit_features + RIDGE_WEIGHT * torch.eye(fit_features.shape[1])
    probe_weights = torch.linalg.solve(gram_matrix, fit_features.T @ fit_targets)

    predictions = _compute_probe_inputs(encoder, test_clouds["points"]) @ probe_weights
    category_scores, predicted_dimensions = predictions.tensor_split([len(CATEGORIES)], -1)
    true_dimensions = compute_shape_descriptors(test_clouds["points"])
    return {
        "objects": len(objects),
        "category_accuracy": float((category_scores.argmax(-1) == test_clouds["category"]).float().mean()),
        "measurement_error_m": float((predicted_dimensions - true_dimensions).abs().mean()),
        "measurement_error_without_features_m": float((fit_dimensions.mean(0) - true_dimensions).abs().mean()),
    }


def _compute_probe_inputs(encoder: PointNet2, points: Tensor) -> Tensor:
    """Return each cloud's features, followed by a 1 for the probe's bias."""
    features = torch.cat([encoder(batch) for batch in points.split(ENCODER_BATCH_SIZE)])
    return pad(features, (0, 1), value=1).double()
