"""Teach a robot dog with an arm to pick things up from its own cameras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from locograsp.utils.caches import redirect_unwritable_caches
from locograsp.utils.osmesa import load_triton_first

if TYPE_CHECKING:
    from locograsp.api import evaluate, load_policy, make_task

__all__ = ["evaluate", "load_policy", "make_task"]

redirect_unwritable_caches()
load_triton_first()


def __getattr__(name: str) -> Any:
    """Import the API, and torch with it, only on first use, so that the command's help is instant."""
    if name not in __all__:
        raise AttributeError(f"module 'locograsp' has no attribute {name!r}")
    return getattr(import_module("locograsp.api"), name)
