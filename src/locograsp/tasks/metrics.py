"""Running means of a task's metrics, accumulated on its device so that a step never waits for a GPU."""

import math

from torch import Tensor

MetricNames = tuple[str, ...]


class MetricAccumulator:
    """Sums samples of named metrics until `pop_means` is called."""

    def __init__(self) -> None:
        """Start with no samples."""
        self.sums: dict[MetricNames, Tensor] = {}
        self.counts: dict[MetricNames, Tensor | int] = {}

    def add_samples(self, names: MetricNames, samples: Tensor, mask: Tensor | None = None) -> None:
        """Add one row of `samples`, `(len(names), count)`, to each metric, or only the entries of a true `mask`."""
        if mask is None:
            total = samples.sum(-1)
            count: Tensor | int = samples.shape[-1]
        else:
            total = (samples * mask).sum(-1)
            count = mask.sum(-1)
        self.sums[names] = self.sums.get(names, 0.0) + total
        self.counts[names] = self.counts.get(names, 0) + count

    def pop_means(self) -> dict[str, float]:
        """Return the mean of each metric that has samples, and discard all samples."""
        means: dict[str, float] = {}
        for names, count in self.counts.items():
            for name, mean in zip(names, (self.sums[names] / count).tolist(), strict=True):
                if not math.isnan(mean):
                    means[name] = mean
        self.sums.clear()
        self.counts.clear()
        return means
