"""Helpers for configuration values that are addressed by dotted keys, such as `model.ppo.clip`."""

from collections.abc import Iterable, Mapping
from typing import Any


def flatten_config(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the leaves of a nested mapping by dotted key. Tuples become lists, so that values compare equal."""
    values: dict[str, Any] = {}
    for name, value in config.items():
        if isinstance(value, Mapping):
            values |= flatten_config(value, f"{prefix}{name}.")
        else:
            values[f"{prefix}{name}"] = list(value) if isinstance(value, tuple) else value
    return values


def is_under(key: str, prefixes: Iterable[str]) -> bool:
    """Return whether `key` is one of `prefixes` or is nested in one."""
    return any(key == prefix or key.startswith(f"{prefix}.") for prefix in prefixes)


def get_flag_keys(flags: Iterable[str]) -> set[str]:
    """Return the keys that command-line flags name. `--key+=value` appends to a list, and counts as `key`."""
    return {flag[2:].partition("=")[0].removesuffix("+") for flag in flags if flag.startswith("--")}
