"""Cache locations for libraries that would otherwise need a writable home directory."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def is_writable(directory: Path) -> bool:
    """Return whether files can be created in `directory`, after creating it if it is missing."""
    for candidate in (directory, *directory.parents):
        if os.path.exists(candidate):
            return candidate.is_dir() and os.access(candidate, os.W_OK | os.X_OK)
    return False


def redirect_unwritable_caches() -> None:
    """Point each library whose cache is not writable at a temporary directory that is removed on exit.

    The libraries read these environment variables on import. Numba needs none: see `locograsp.utils.jit`.
    """
    home = Path(os.path.expanduser("~"))
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache")
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    default_directories = {
        "MPLCONFIGDIR": [cache_home / "matplotlib", config_home / "matplotlib"],
        "WARP_CACHE_PATH": [cache_home / "warp"],
        "TRITON_HOME": [home / ".triton"],
        "TORCHINDUCTOR_CACHE_DIR": [],  # Its default is in the temporary directory.
    }
    for variable, defaults in default_directories.items():
        directories = [Path(os.environ[variable])] if os.environ.get(variable) else defaults
        if all(is_writable(directory) for directory in directories):
            continue
        os.environ[variable] = tempfile.mkdtemp(prefix="locograsp-cache-")
        atexit.register(shutil.rmtree, os.environ[variable], ignore_errors=True)
