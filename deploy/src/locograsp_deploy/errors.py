"""The error for bad input, which both distributions raise and their commands show without a traceback."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause and the remedy."""


def make_unknown_choice_error(description: str, value: object, accepted_values: Iterable[str]) -> InputError:
    """Return the error for a `value` that is not one of `accepted_values`. `description` says what it names."""
    return InputError(f"unknown {description} {value!r}; choose from {', '.join(sorted(accepted_values))}")
