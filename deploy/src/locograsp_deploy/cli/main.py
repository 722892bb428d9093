"""The entry point of `locograsp-deploy`."""

import os
import pkgutil
import signal
import sys
from collections.abc import Sequence

from locograsp_deploy.cli.parser import build_parser
from locograsp_deploy.errors import InputError

INPUT_ERROR_STATUS = 2
SIGNAL_STATUS_OFFSET = 128  # A shell reports this plus the signal's number for a process that a signal ended.


def main(argv: Sequence[str] | None = None) -> int:
    """Run the subcommand in `argv`, by default the process's arguments, and return its exit status."""
    # OpenBLAS's idle threads would spin beside the control loop. It reads this variable when NumPy is imported, so
    # the subcommand's module is imported only afterwards.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        options = vars(build_parser().parse_args(argv))
        handler = pkgutil.resolve_name(options.pop("handler"))
        signal_number = handler(**options)
    except (InputError, OSError) as error:
        print(f"locograsp-deploy: {error}", file=sys.stderr)
        return INPUT_ERROR_STATUS
    except KeyboardInterrupt:
        signal_number = signal.SIGINT
    if signal_number is None:
        return 0
    return SIGNAL_STATUS_OFFSET + signal_number
