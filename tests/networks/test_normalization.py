"""Running statistics against those of all samples at once."""

import torch
from torch.testing import assert_close

from locograsp.networks.normalization import EmpiricalNormalization


def test_running_statistics_match_those_of_all_batches():
    normalizer = EmpiricalNormalization(3)
    samples = torch.randn(100, 3) * 3 + torch.arange(100)[:, None]
    for batch in samples.split(30):
        normalizer.update_statistics(batch, reduce_sum=lambda values: values)
    assert_close(normalizer.mean, samples.mean(0))
    assert_close(normalizer.variance, samples.var(0, correction=0))
