"""Atomic writes of files and directories."""

import os
import re
import shutil
import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PARTIAL_NAME_PATTERN = re.compile(r"\.partial-(?P<pid>\d{1,9})(@(?P<host>[0-9a-f]{8}))?-.+")
# No write takes this long, so an older temporary path is stale, whichever host created it.
_MAX_PARTIAL_AGE_S = 24 * 3600


def _get_host_id() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


def _is_process_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:  # It belongs to another user.
        return True
    return True


def _is_stale_partial(path: Path) -> bool:
    match = _PARTIAL_NAME_PATTERN.fullmatch(path.name)
    if match is None:
        return False
    if match["host"] == _get_host_id() and not _is_process_running(int(match["pid"])):
        return True
    return time.time() - path.lstat().st_mtime > _MAX_PARTIAL_AGE_S


def _remove_path(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _remove_stale_partials(directory: Path) -> None:
    for path in directory.glob(".partial-*"):
        with suppress(OSError):  # Another process removed it first, or another user owns it.
            if _is_stale_partial(path):
                _remove_path(path)


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, for a file or a directory, that replaces `path` once the block succeeds.

    Temporary paths that killed processes left in the same directory are removed first.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_stale_partials(path.parent)
    partial_path = path.with_name(f".partial-{os.getpid()}@{_get_host_id()}-{path.name}")
    _remove_path(partial_path)  # A restarted container reuses its process IDs.
    try:
        yield partial_path
        partial_path.replace(path)
    finally:
        _remove_path(partial_path)
