"""Creates run directories, and locks them so that two jobs never write to the same one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from locograsp.errors import InputError
from locograsp.policies.paths import CHECKPOINT_FILE, CONFIG_FILE
from locograsp.utils import distributed

CHOICES_FILE = "choices.json"
RUN_LOCK_FILE = ".run.lock"
PIPELINE_LOCK_FILE = ".pipeline.lock"


def create_run_directory(parent: Path, prefix: str = "") -> Path:
    """Create a directory in `parent` that is named for the time and that no other run has. All ranks get the same."""
    return Path(distributed.run_on_rank_zero(lambda: _create_unique_directory(parent, prefix)))


def _create_unique_directory(parent: Path, prefix: str) -> Path:
    name = prefix + time.strftime("%Y%m%d-%H%M%S")
    directory = parent / name
    collision_count = 0
    while True:
        try:
            directory.mkdir(parents=True)
        except FileExistsError:
            collision_count += 1
            directory = parent / f"{name}-{collision_count}"
        else:
            return directory


def is_in_run_directory(checkpoint_path: Path) -> bool:
    """Return whether `checkpoint_path` is a run's own checkpoint, as opposed to a copy."""
    return checkpoint_path.name == CHECKPOINT_FILE and (checkpoint_path.parent / CONFIG_FILE).is_file()


def find_runs_directory(checkpoint_path: Path, stage_name: str) -> Path | None:
    """Return the `--runs` directory that contains the checkpoint's run now, or None if there is none."""
    if not is_in_run_directory(checkpoint_path):
        return None
    for path in (checkpoint_path, checkpoint_path.resolve()):
        if path.match(f"{stage_name}/*/*"):
            return path.parents[3]
    return None


def _try_acquire_lock(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True


@contextmanager
def hold_lock(path: Path, conflict_message: str) -> Iterator[None]:
    """Hold the lock file `path` on rank 0, or raise `conflict_message` if another job holds it.

    The operating system releases the lock when its process ends, so a killed job leaves no stale lock.
    """
    lock = FileLock(path)
    if distributed.run_on_rank_zero(lambda: _try_acquire_lock(lock)) != str(True):
        distributed.raise_once(InputError(conflict_message))
    try:
        yield
    finally:
        lock.release()
