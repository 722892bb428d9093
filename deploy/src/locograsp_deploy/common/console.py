"""Terminal output that cannot fail."""

import os
import sys
from contextlib import suppress


def print_line(line: str) -> None:
    """Write `line` unbuffered, and ignore errors, because a closed terminal must not keep the robot from sitting."""
    with suppress(OSError):
        os.write(sys.stdout.fileno(), f"{line}\n".encode())
