"""The `locograsp export` command."""

import signal
from pathlib import Path
from types import FrameType
from typing import NoReturn

from locograsp.cli.common import check_new_directory
from locograsp.export.onnx_export import export_policy
from locograsp.policies.serialization import load_policy


def _exit_on_signal(signal_number: int, frame: FrameType | None) -> NoReturn:
    raise SystemExit(128 + signal_number)


def run_export(policy: str, out: Path) -> None:
    """Write the controllers of `policy` as ONNX files into the new directory `out`."""
    loaded_policy = load_policy(policy)
    check_new_directory(out)
    # The default action of these signals would skip the removal of the partial directory.
    handlers = {number: signal.signal(number, _exit_on_signal) for number in (signal.SIGTERM, signal.SIGHUP)}
    try:
        file_names = export_policy(loaded_policy, out)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for file_name in file_names:
        print(f"Wrote {out / file_name}")
