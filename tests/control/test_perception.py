"""The perception interface, and dead reckoning against hand arithmetic."""

import math

import pytest
import torch
from torch.testing import assert_close

from locograsp.control.depth_features import DepthFeatureConfig, MaskedDepthFeatureExtractor
from locograsp.control.perception import apply_dead_reckoning
from locograsp.control.segmentation_features import SegmentationFeatureConfig, SegmentationFeatureExtractor
from locograsp.control.types import DECISION_PERIOD
from locograsp.robots import B1_Z1, GO1_WX250S


@pytest.mark.parametrize("dimension", [2, 3])
def test_dead_reckoning_translates_and_then_rotates(dimension):
    points_h = torch.tensor([[[3.0, 1.0, 0.5]]])
    velocity = torch.tensor([[1.0, math.pi / 2]]) / DECISION_PERIOD
    expected = torch.tensor([[[1.0, -2.0, 0.5]]])
    assert_close(apply_dead_reckoning(points_h[..., :dimension], velocity), expected[..., :dimension])


@pytest.mark.parametrize(
    ("extractor_class", "robot", "config"),
    [
        (MaskedDepthFeatureExtractor, B1_Z1, DepthFeatureConfig(frames=2)),
        (MaskedDepthFeatureExtractor, B1_Z1, DepthFeatureConfig(geometry=False)),
        (SegmentationFeatureExtractor, GO1_WX250S, SegmentationFeatureConfig(frames=1)),
    ],
    ids=["depth", "depth without geometry", "segmentation"],
)
def test_observations_keep_their_declared_shapes_after_a_frame(extractor_class, robot, config):
    extractor = extractor_class(robot, config)
    pose = extractor.make_example_pose()
    encoded = extractor.encode_inputs(extractor.make_example_inputs())
    state = extractor.update_state(encoded, pose, torch.zeros(1, 2), extractor.create_initial_state(1))
    observations = extractor.compute_observations(pose, state)
    assert {name: group.shape[1:] for name, group in observations.items()} == extractor.observation_shapes
