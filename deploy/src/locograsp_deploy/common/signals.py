"""The operating-system signals that end a run with the robot sitting down."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

SHUTDOWN_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)


@contextmanager
def handle_shutdown_signals(callback: Callable[[int], None]) -> Iterator[None]:
    """Within the block, pass the number of each shutdown signal to `callback`, in place of the default action."""

    def handle_signal(signal_number: int, _frame: object) -> None:
        callback(signal_number)

    with ExitStack() as stack:
        for signal_number in SHUTDOWN_SIGNALS:
            previous_handler = signal.signal(signal_number, handle_signal)
            stack.callback(signal.signal, signal_number, previous_handler)
        yield


def ignore_shutdown_signals() -> None:
    """Make this process ignore all shutdown signals."""
    for signal_number in SHUTDOWN_SIGNALS:
        signal.signal(signal_number, signal.SIG_IGN)
