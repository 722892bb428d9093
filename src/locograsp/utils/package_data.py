"""The paths of the configs, data and policies that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries these directories inside the package; a checkout keeps them at its top.
_ROOT = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1]
CONFIGS = _ROOT / "configs"
DATA = _ROOT / "data"
CHECKPOINTS = _ROOT / "checkpoints"
