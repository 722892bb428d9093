"""The positions of the cubes and baskets."""

import torch

from locograsp.tasks.place.layouts import sample_layout
from locograsp.tasks.sampling import Sampler
from locograsp.utils.devices import CPU


def sample_positions(layout):
    heading = torch.rand(500) * 6
    return heading, sample_layout(layout, heading, Sampler(0, CPU))


def test_the_standard_layout_is_within_half_a_meter_of_the_corners():
    _, positions = sample_positions("standard")
    assert 0.48 < (positions - positions.sign()).norm(dim=-1).max() <= 0.5


def test_the_standard_layout_assigns_the_corners_in_every_order():
    _, positions = sample_positions("standard")
    corner_codes = (positions.sign() @ torch.tensor([1.0, 2.0])).long()
    assert (corner_codes.sort().values == torch.tensor([-3, -1, 1, 3])).all()
    assert len(corner_codes.unique(dim=0)) == 24


def test_the_cluttered_layout_has_narrow_pairs():
    _, positions = sample_positions("cluttered")
    nearest_distance = torch.cdist(positions, positions).sort().values[..., 1]
    assert nearest_distance.min() >= 0.3
    assert nearest_distance.max() <= 0.5


def test_the_cluttered_layout_has_one_pair_ahead_and_one_behind():
    heading, positions = sample_positions("cluttered")
    forward = torch.stack((heading.cos(), heading.sin()), -1)
    forward_distance = (positions * forward[:, None]).sum(-1)
    assert (forward_distance.sign().sum(-1) == 0).all()
    assert ((forward_distance.abs() - 1).abs() < 0.2).all()
