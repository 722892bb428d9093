"""The low-level network's layers against PyTorch's."""

import torch
from torch.testing import assert_close

from locograsp.networks.low_level import TemporalConvolution


def test_temporal_convolution_matches_conv1d():
    layer = TemporalConvolution(5, 3, 4, stride=2)
    history = torch.randn(6, 10, 5)
    expected = torch.nn.functional.conv1d(history.mT, layer.weight, layer.bias, stride=2)
    assert_close(layer(history).mT, expected)
