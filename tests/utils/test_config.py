"""Overrides of config dataclasses."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from locograsp.errors import InputError
from locograsp.utils.config import apply_overrides


@dataclass
class InnerConfig:
    bounds: tuple[float, float] = (0.0, 1.0)
    count: int = 3


@dataclass
class OuterConfig:
    inner: InnerConfig = field(default_factory=InnerConfig)
    weights: dict[str, float] = field(default_factory=lambda: {"first": 1.0})


def test_a_nested_override_keeps_the_other_fields():
    config = apply_overrides(OuterConfig(InnerConfig(count=5)), {"inner": {"bounds": [2, 4]}, "weights": {"second": 2}})
    assert config == OuterConfig(InnerConfig((2.0, 4.0), 5), {"first": 1.0, "second": 2.0})


def test_numpy_values_are_accepted():
    config = apply_overrides(OuterConfig(), {"inner": {"bounds": np.array([0.5, 2]), "count": np.int64(7)}})
    assert config.inner == InnerConfig((0.5, 2.0), 7)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"inner": {"cuont": 1}}, "'inner.cuont'; choose from bounds, count"),
        ({"inner": {"count": "many"}}, "inner.count"),
    ],
)
def test_a_bad_override_is_named(overrides, message):
    with pytest.raises(InputError, match=message):
        apply_overrides(OuterConfig(), overrides)
