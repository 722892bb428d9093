"""Recovery from corrupt entries in Warp's kernel cache."""

import shutil
from functools import cache, wraps
from pathlib import Path
from typing import Any

import warp as wp


@cache
def enable_cache_repair() -> None:
    """Make a module that fails to load delete its cache entry and compile again, once.

    Warp loads modules lazily from any kernel launch and has no hook for failures, so this wraps `Module.load`.
    """
    load_module = wp.Module.load

    @wraps(load_module)
    def load_or_rebuild(module: Any, device: Any, block_dim: int | None = None, *args: Any, **kwargs: Any) -> Any:
        try:
            return load_module(module, device, block_dim, *args, **kwargs)
        except Exception:  # Warp raises a plain Exception for a corrupt binary. Other errors recur below.
            identifier = module.get_module_identifier(block_dim or module.options["block_dim"])
            shutil.rmtree(Path(str(wp.config.kernel_cache_dir), identifier), ignore_errors=True)
        return load_module(module, device, block_dim, *args, **kwargs)

    wp.Module.load = load_or_rebuild  # type: ignore[method-assign, assignment]
