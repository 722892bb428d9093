"""Observation normalization by running statistics."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

VARIANCE_EPSILON = 1e-4
MAX_NORMALIZED_VALUE = 8.0  # standard deviations


class EmpiricalNormalization(nn.Module):
    """Standardizes inputs by the mean and variance of all samples passed to `update_statistics`."""

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, size: int) -> None:
        """Start with zero mean and unit variance for each of `size` inputs."""
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("count", torch.zeros(()))

    @torch.no_grad()
    def update_statistics(self, samples: Tensor, reduce_sum: Callable[[Tensor], Tensor]) -> None:
        """Merge a batch into the running mean and variance.

        Args:
            samples: This process's samples, `(batch, size)`.
            reduce_sum: A function that sums a tensor over all processes, so that their statistics stay equal.
                For a single process it is the identity.
        """
        batch_count = reduce_sum(samples.new_tensor(len(samples)))
        batch_mean = reduce_sum(samples.sum(0)) / batch_count
        batch_variance = reduce_sum((samples - batch_mean).square().sum(0)) / batch_count
        self.count += batch_count
        batch_weight = batch_count / self.count
        mean_difference = batch_mean - self.mean
        self.variance.lerp_(batch_variance, batch_weight)
        self.variance += batch_weight * (1 - batch_weight) * mean_difference**2
        self.mean += batch_weight * mean_difference

    def forward(self, inputs: Tensor) -> Tensor:
        """Standardize `inputs`, `(..., size)`, and clip them to ±`MAX_NORMALIZED_VALUE`."""
        normalized = (inputs - self.mean) * (self.variance + VARIANCE_EPSILON).rsqrt()
        return normalized.clamp(-MAX_NORMALIZED_VALUE, MAX_NORMALIZED_VALUE)
