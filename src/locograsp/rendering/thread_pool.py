"""Runs a Numba kernel over a batch of scenes on all cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from locograsp.utils.cpu_threads import count_allowed_cores

_CHUNKS_PER_CORE = 4
_MIN_SCENES_PER_CHUNK = 16


@cache
def _get_thread_pool() -> ThreadPoolExecutor:
    """Return the shared pool. Its threads sleep when idle, whereas Numba's would spin beside torch's and MuJoCo's."""
    return ThreadPoolExecutor(count_allowed_cores())


def run_in_chunks(kernel: Callable[[int, int], None], scene_count: int) -> None:
    """Call `kernel(start, end)` in parallel on ranges that partition `range(scene_count)`. It must release the GIL."""
    chunk_count = min(_CHUNKS_PER_CORE * count_allowed_cores(), scene_count // _MIN_SCENES_PER_CHUNK)
    chunk_count = max(chunk_count, 1)
    bounds = [scene_count * index // chunk_count for index in range(chunk_count + 1)]
    list(_get_thread_pool().map(kernel, bounds[:-1], bounds[1:]))  # `list` waits, and raises any kernel's exception.
