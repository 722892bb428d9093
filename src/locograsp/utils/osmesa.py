"""Selects OpenGL without a display. MuJoCo chooses its backend on import, so these functions must run before that."""

import os
import sys
from ctypes.util import find_library
from importlib import import_module
from importlib.util import find_spec


def load_triton_first() -> None:
    """Import Triton before OSMesa. Triton has an LLVM of its own, and crashes if it finds OSMesa's already loaded."""
    if os.environ.get("MUJOCO_GL") == "osmesa" and find_spec("triton"):
        import_module("triton")


def prefer_osmesa() -> None:
    """Have MuJoCo render with OSMesa if it is installed, unless `MUJOCO_GL` says otherwise."""
    if sys.platform == "linux" and find_library("OSMesa"):
        os.environ.setdefault("MUJOCO_GL", "osmesa")
        load_triton_first()
