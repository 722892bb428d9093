"""Sets up the process's threads and its memory allocator."""

import ctypes
import math
import os
import platform
from pathlib import Path

CGROUP_QUOTA_PATH = Path("/sys/fs/cgroup/cpu.max")  # a container's limit: microseconds of CPU time per period

# The parameters of glibc's mallopt, from malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
TRIM_THRESHOLD_BYTES = 256 << 20
MMAP_THRESHOLD_BYTES = 32 << 20  # the largest that glibc accepts


def count_allowed_cores() -> int:
    """Return this process's part of the cores that its affinity and its container allow."""
    core_count = os.process_cpu_count() or 1
    if CGROUP_QUOTA_PATH.is_file():
        quota, period = CGROUP_QUOTA_PATH.read_text().split()
        if quota != "max":
            core_count = min(core_count, math.ceil(int(quota) / int(period)))
    local_rank_count = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(core_count // local_rank_count, 1)


def configure_thread_pools() -> None:
    """Set the thread pools' environment variables. Call it before torch or NumPy is imported.

    Torch and MuJoCo alternate on all cores, so neither may spin for long.
    """
    settings = {
        "OMP_NUM_THREADS": count_allowed_cores(),
        "GOMP_SPINCOUNT": 10_000,  # enough to bridge the gap between two tensor operations
        "KMP_BLOCKTIME": 0,  # the same for LLVM's OpenMP, which counts in whole milliseconds
        "OPENBLAS_NUM_THREADS": 1,  # NumPy's products here are small
    }
    for name, value in settings.items():
        os.environ.setdefault(name, str(value))


def keep_freed_memory() -> None:
    """Stop glibc from returning a freed tensor's pages to the system, only for the next step to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, TRIM_THRESHOLD_BYTES)
        libc.mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES)
