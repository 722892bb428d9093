"""The options and the measurements that all cases share."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

ROUND_COUNT = 9
Rates = dict[str, float]  # one round's measurements by JSON key, which include `rate` and `baseline_rate`


@dataclass(frozen=True)
class BenchmarkOptions:
    """The options of `locograsp bench`.

    Attributes:
        num_worlds: The batch size, or None for each case's own default.
        disabled_features: Which of `compile` and `bfloat16` are turned off.
    """

    num_worlds: int | None = None
    disabled_features: Collection[str] = ()


def measure_rate(count: int, function: Callable[[], object]) -> float:
    """Call `function` once, and return `count` divided by its wall time, in 1/s."""
    start_time = time.perf_counter()
    function()
    return count / (time.perf_counter() - start_time)
