"""Generated objects."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import Delaunay

from locograsp.objects.asset import CATEGORIES
from locograsp.objects.procedural import generate_objects
from locograsp.policies.serialization import load_policy
from locograsp.robots import B1_Z1
from locograsp.tasks.shapes.evaluation import evaluate_shape_encoder


def test_categories_alternate(objects):
    assert [asset.category for asset in objects[:8]] == list(CATEGORIES)


def test_same_seed_gives_same_objects(objects):
    for asset, expected in zip(generate_objects(16, 0), objects, strict=True):
        assert np.array_equal(asset.triangles, expected.triangles)


def test_other_seed_gives_other_objects(objects):
    assert not np.array_equal(generate_objects(1, 1)[0].triangles, objects[0].triangles)


def test_copy_of_reference_robot_gets_unfiltered_objects(objects, monkeypatch):
    monkeypatch.setattr("locograsp.objects.procedural.can_span_object", lambda robot, asset: False)
    names = [asset.name for asset in generate_objects(16, 0, replace(B1_Z1))]
    assert names == [asset.name for asset in objects]


def test_only_cups_and_bowls_are_hollow(objects):
    for asset in objects:
        if asset.category in ("drill", "other"):
            continue
        is_hollow = all(Delaunay(piece).find_simplex((0, 0, 0.005)) < 0 for piece in asset.pieces)
        assert is_hollow == (asset.category in ("cup", "bowl")), asset.name


@pytest.mark.extended
def test_shipped_shape_encoder_generalizes_to_unseen_objects():
    encoder = load_policy("vbc/shape_encoder").shape_encoder
    metrics = evaluate_shape_encoder(encoder, generate_objects(64, 7), seed=7)
    assert metrics["category_accuracy"] > 0.85
    assert metrics["measurement_error_m"] < 0.25 * metrics["measurement_error_without_features_m"]
