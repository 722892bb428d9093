"""Selects the reward terms of a task, from its built-in ones and from installed packages."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from torch import Tensor

from locograsp.errors import InputError
from locograsp.utils.plugins import load_entry_point

ENTRY_POINT_GROUP = "locograsp.rewards"
RewardTerm = Callable[[Any], Tensor]  # from the task to an unweighted `(num_worlds,)` tensor


def select_reward_terms(builtin_terms: Mapping[str, RewardTerm], weights: Mapping[str, float]) -> dict[str, RewardTerm]:
    """Return the term for each key of `weights`. A key that is not built in must be an installed entry point."""
    for name, weight in weights.items():
        if not math.isfinite(weight):
            raise InputError(f"the weight of the reward term {name!r} is {weight}; it must be finite")
    if not any(weights.values()):
        raise InputError("every reward weight is 0; give at least one term under `rewards` a weight")
    return {name: builtin_terms.get(name) or _load_reward_term(name, builtin_terms) for name in weights}


def _load_reward_term(name: str, builtin_names: Iterable[str]) -> RewardTerm:
    """Return the installed term `name`, wrapped in a check that it returns one value per world."""
    term = load_entry_point(ENTRY_POINT_GROUP, name, "reward term", builtin_names)

    def compute_checked_term(task: Any) -> Tensor:
        value = term(task)
        expected_shape = (task.sim.num_worlds,)
        if isinstance(value, Tensor) and value.shape == expected_shape:
            return value
        actual = f"shape {tuple(value.shape)}" if isinstance(value, Tensor) else f"a {type(value).__name__}"
        raise InputError(
            f"the reward term {name!r} returned {actual}; it must return a tensor of shape (num_worlds,), "
            f"here {expected_shape}"
        )

    return compute_checked_term
