"""Conversion between config dataclasses and plain nested dictionaries."""

from collections.abc import Mapping
from dataclasses import asdict, fields, is_dataclass
from typing import Any

import msgspec

from locograsp.errors import InputError, make_unknown_choice_error


def build_config[ConfigT](config_class: type[ConfigT], values: Mapping[str, Any]) -> ConfigT:
    """Build a config dataclass from plain values. Fields that are left out take their defaults.

    Raises:
        InputError: If a key is not a field of `config_class`, or a value has the wrong type.
    """
    plain_values = msgspec.to_builtins(values, enc_hook=lambda array: array.tolist())
    try:
        config = msgspec.convert(plain_values, config_class, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"a setting has the wrong type: {error}") from error
    _check_keys(config, values)
    return config


def apply_overrides[ConfigT](config: ConfigT, overrides: Mapping[str, Any]) -> ConfigT:
    """Return a copy of a config dataclass with `overrides`, which are nested as its fields are."""
    assert is_dataclass(config) and not isinstance(config, type)
    return build_config(type(config), merge_mappings(asdict(config), overrides))


def merge_mappings(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` with `overrides` applied recursively. Neither argument is changed."""
    merged = dict(base)
    for key, value in overrides.items():
        if isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
            merged[key] = merge_mappings(merged[key], value)
        else:
            merged[key] = value
    return merged


def _check_keys(config: Any, values: Mapping[str, Any], prefix: str = "") -> None:
    """Refuse the keys that msgspec ignored, so that a misspelled setting is never dropped silently."""
    field_names = [field.name for field in fields(config)]
    for key, value in values.items():
        if key not in field_names:
            raise make_unknown_choice_error("setting", f"{prefix}{key}", field_names)
        if is_dataclass(getattr(config, key)) and isinstance(value, Mapping):
            _check_keys(getattr(config, key), value, f"{prefix}{key}.")
