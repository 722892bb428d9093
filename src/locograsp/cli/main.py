"""The entry point of the `locograsp` command. A command's module is imported only when it runs."""

import atexit
import gc
import signal
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from locograsp.cli.parser import build_parser
from locograsp.errors import InputError
from locograsp.utils.cpu_threads import configure_thread_pools, keep_freed_memory
from locograsp.utils.osmesa import prefer_osmesa

BAD_INPUT_STATUS = 2
INTERRUPTED_STATUS = 128 + signal.SIGINT
COMMANDS_WITH_OPEN_ARGUMENTS = ("fit", "train")  # Hydra and LightningCLI parse what is left


def load_handler(handler_name: str) -> Callable[..., None]:
    """Import the function `module:function` of this package.

    Importing torch creates a million lasting objects, which are frozen so that the garbage collector skips them.
    """
    module_name, function_name = handler_name.split(":")
    full_name = f"{__package__}.{module_name}"
    if full_name not in sys.modules:
        gc.disable()
        import_module(full_name)
        gc.freeze()
        gc.enable()
        atexit.register(gc.unfreeze)  # otherwise Triton reports its frozen objects as leaks
    return getattr(sys.modules[full_name], function_name)


def _needs_opengl(command: str, options: dict[str, Any]) -> bool:
    if command == "bench":
        return options["only"] in (None, "rgb")
    return options.get("renderer") == "opengl"


def _run_command(argv: Sequence[str] | None) -> None:
    namespace, remaining_arguments = build_parser().parse_known_args(argv)
    options = vars(namespace)
    command = options.pop("command")
    handler_name = options.pop("handler")
    options.pop("action", None)
    if command in COMMANDS_WITH_OPEN_ARGUMENTS:
        options["args"] = remaining_arguments
    elif remaining_arguments:
        raise InputError(f"unknown option {remaining_arguments[0]!r}; see `locograsp {command} --help`")
    if _needs_opengl(command, options):
        prefer_osmesa()
    load_handler(handler_name)(**options)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    configure_thread_pools()
    keep_freed_memory()
    try:
        _run_command(argv)
    except (InputError, OSError) as error:
        print(f"locograsp: {error}", file=sys.stderr)
        return BAD_INPUT_STATUS
    except KeyboardInterrupt:
        return INTERRUPTED_STATUS
    return 0
