"""Runs torch code faster where the computer allows: with `torch.compile`, and in bfloat16."""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import torch

from locograsp.utils.devices import CPU

log = logging.getLogger(__name__)


def has_bfloat16(device: torch.device = CPU) -> bool:
    """Return whether `device` multiplies bfloat16 in hardware. Emulated bfloat16 is slower than float32."""
    if device.type != "cpu":
        return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def _find_cache_files(error: Exception) -> set[Path]:
    """Return the files of torch.compile's cache that the message of `error` names."""
    from torch._inductor.runtime.cache_dir_utils import cache_dir  # The compiler is slow to import.

    paths = re.findall(re.escape(cache_dir()) + r"/[\w./-]+\.(?:so|py|cpp)\b", str(error))
    return {Path(path) for path in paths if Path(path).is_file()}


def _evict_cache_files(paths: set[Path]) -> None:
    from torch._inductor.utils import clear_caches

    for path in paths:
        path.unlink(missing_ok=True)
    torch.compiler.reset()
    clear_caches()


def _compile_with_fallback(eager_method: Callable[..., Any]) -> Callable[..., Any]:
    active_method = torch.compile(eager_method, fullgraph=True, dynamic=False)
    evicted_paths: set[Path] = set()

    def call_method(*args: Any) -> Any:
        nonlocal active_method
        while active_method is not eager_method:
            try:
                return active_method(*args)
            except Exception as error:  # An error in `eager_method` itself is raised again below.
                suspect_paths = _find_cache_files(error) - evicted_paths
                if suspect_paths:  # A corrupt cache entry is rebuilt, once.
                    evicted_paths.update(suspect_paths)
                    _evict_cache_files(suspect_paths)
                else:  # A compiler or a header is missing.
                    log.warning("%s runs uncompiled: %.120s", eager_method.__qualname__, " ".join(str(error).split()))
                    active_method = eager_method
        return eager_method(*args)

    return call_method


class Compilable(Protocol):
    """An object that names the methods that are worth compiling."""

    @property
    def compiled_methods(self) -> tuple[str, ...]:
        """The names of those methods."""


def compile_methods(owner: Compilable) -> None:
    """Have torch.compile take over the methods that `owner.compiled_methods` names, at their next call.

    Such a method keeps its shapes from call to call, reads no Python number that changes, and neither branches on a
    tensor nor samples from a task's generator.
    """
    for name in owner.compiled_methods:
        setattr(owner, name, _compile_with_fallback(getattr(owner, name)))
