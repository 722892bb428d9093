"""The command-line options of the place task that are also fields of its config."""

from collections.abc import Mapping
from typing import Any

CONFIG_OPTION_NAMES = ("layout", "renderer")


def select_config_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of `options` that are overrides of `PlaceConfig`."""
    return {name: options[name] for name in CONFIG_OPTION_NAMES if name in options}
