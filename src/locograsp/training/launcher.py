"""Starts and supervises the ranks of a training job on one computer."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from types import FrameType
from typing import NoReturn

from locograsp.utils.distributed import INIT_METHOD_VARIABLE

POLL_INTERVAL_S = 0.2
EXIT_TIMEOUT_S = 20.0  # for the other ranks to exit after one has failed
SIGNAL_STATUS_OFFSET = 128  # A shell reports death by a signal as this plus the signal's number.
LOOPBACK_INTERFACE = "lo0" if sys.platform == "darwin" else "lo"


def _build_environment(rank: int, rank_count: int, store_path: Path) -> dict[str, str]:
    """Return the variables that torchrun would set, which Lightning reads, with a file store for rendezvous."""
    thread_count = max(int(os.environ.get("OMP_NUM_THREADS", rank_count)) // rank_count, 1)
    return os.environ | {
        "RANK": str(rank),
        "LOCAL_RANK": str(rank),
        "WORLD_SIZE": str(rank_count),
        "LOCAL_WORLD_SIZE": str(rank_count),
        "GROUP_RANK": "0",
        "TORCHELASTIC_RUN_ID": store_path.parent.name,
        "OMP_NUM_THREADS": str(thread_count),
        "GLOO_SOCKET_IFNAME": LOOPBACK_INTERFACE,
        INIT_METHOD_VARIABLE: f"file://{store_path}",
    }


def _wait_for_ranks(processes: Sequence[subprocess.Popen]) -> int:
    """Return 0 once all ranks have succeeded, or else the exit status of the first that failed."""
    exit_status = 0
    deadline = float("inf")
    while time.monotonic() < deadline:
        return_codes = [process.poll() for process in processes]
        failures = [code for code in return_codes if code]
        if failures and not exit_status:
            exit_status = failures[0] if failures[0] > 0 else SIGNAL_STATUS_OFFSET - failures[0]
            deadline = time.monotonic() + EXIT_TIMEOUT_S
        if None not in return_codes:
            break
        time.sleep(POLL_INTERVAL_S)
    return exit_status


def launch_ranks(rank_count: int, arguments: Sequence[str]) -> NoReturn:
    """Run `locograsp ARGUMENTS` in `rank_count` processes, and exit with their status.

    torchrun is not used, because its TCP stores listen on every interface. These ranks meet through a file in a
    private directory, and gloo listens on loopback only.
    """
    processes: list[subprocess.Popen] = []

    def forward_signal(number: int, frame: FrameType | None) -> None:
        for process in processes:
            process.send_signal(number)

    sys.stdout.flush()
    command = [sys.executable, "-m", "locograsp", *arguments]
    handlers = {number: signal.signal(number, forward_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    with tempfile.TemporaryDirectory(prefix="locograsp-ranks-") as directory:
        try:
            for rank in range(rank_count):
                environment = _build_environment(rank, rank_count, Path(directory, "store"))
                processes.append(subprocess.Popen(command, env=environment))
            raise SystemExit(_wait_for_ranks(processes))
        finally:
            for process in processes:
                process.kill()
                process.wait()
            for number, handler in handlers.items():
                signal.signal(number, handler)
