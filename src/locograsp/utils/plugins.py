"""Extensions from installed packages. A stored file names an entry point, and never a module to import."""

from collections.abc import Iterable
from importlib.metadata import entry_points
from typing import Any

from locograsp.errors import make_unknown_choice_error


def list_entry_points(group: str) -> list[str]:
    """Return the sorted names of the installed entry points in `group`."""
    return sorted(entry_points(group=group).names)


def load_entry_point(group: str, name: str, description: str, builtin_names: Iterable[str] = ()) -> Any:
    """Load the entry point `name` of `group`.

    Args:
        group: The entry-point group, such as `locograsp.rewards`.
        name: The entry point's name.
        description: What the group holds, for the error message, such as `reward term`.
        builtin_names: Other accepted names, which the error message lists too.

    Raises:
        InputError: If no installed package has that entry point.
    """
    installed = entry_points(group=group)
    if name not in installed.names:
        accepted_names = [*builtin_names, *installed.names]
        raise make_unknown_choice_error(description, name, accepted_names or ["none installed"])
    return installed[name].load()
