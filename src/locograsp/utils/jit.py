"""Numba compilation with a disk cache that is optional and repairs itself."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.serialize import dumps


class _ChecksummedEntries(CompileResultCacheImpl):
    """Stores a digest with each entry, because LLVM aborts the process on corrupt object code."""

    def reduce(self, compile_result: Any) -> tuple[bytes, bytes]:
        payload = dumps(super().reduce(compile_result))
        return hashlib.sha256(payload).digest(), payload

    def rebuild(self, target_context: Any, entry: tuple[bytes, bytes]) -> Any:
        digest, payload = entry
        if hashlib.sha256(payload).digest() != digest:
            raise ValueError("the cache entry does not match its digest")
        return super().rebuild(target_context, pickle.loads(payload))


class _RepairingCache(FunctionCache):
    """Treats an unreadable entry as a cache miss, and skips writes that fail."""

    _impl_class = _ChecksummedEntries

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(signature, target_context)
        except Exception:  # Unpickling corrupt data can raise any exception.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compile_result)


def cached_njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like `numba.njit(cache=True, **options)` that also works without a usable cache."""

    def compile_function(function: Callable[..., Any]) -> Any:
        dispatcher: Any = njit(**options)(function)
        with suppress(RuntimeError):  # Numba found no writable cache directory.
            dispatcher._cache = _RepairingCache(function)
        return dispatcher

    return compile_function
