"""Manual commands for the low-level policy, from the remote or the keyboard."""

import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.common.remote import Remote
from locograsp_deploy.control.command_limiter import CommandLimiter

ENABLE_BUTTON = "R1"
CLOSE_BUTTON = "R2"
OPEN_BUTTON = "A"
# For each of the first three entries of the arm's command, the button that increases it and the one that decreases it.
ARM_BUTTON_PAIRS = (("X", "Y"), ("left", "right"), ("up", "down"))
STICK_DEAD_ZONE = 0.15
STEP_SCALE = 0.4  # fraction of the greatest trained step per decision
KEYBOARD_HELP = "Keys: w s a d walk; i k, j l, u n move the arm; c closes and o opens; space holds; Ctrl-C sits down"


def _make_remote_state(*buttons: str, forward: float = 0.0, left: float = 0.0) -> Remote:
    return Remote(frozenset({ENABLE_BUTTON, *buttons}), forward, left)


REMOTE_STATE_BY_KEY = {
    "w": _make_remote_state(forward=1.0),
    "s": _make_remote_state(forward=-1.0),
    "a": _make_remote_state(left=1.0),
    "d": _make_remote_state(left=-1.0),
    "i": _make_remote_state("X"),
    "k": _make_remote_state("Y"),
    "j": _make_remote_state("left"),
    "l": _make_remote_state("right"),
    "u": _make_remote_state("up"),
    "n": _make_remote_state("down"),
    "c": _make_remote_state(CLOSE_BUTTON),
    "o": _make_remote_state(OPEN_BUTTON),
}


def compute_teleop_command(remote: Remote, command: NamedArrays, command_limiter: CommandLimiter) -> NamedArrays:
    """Return the command that follows `command` by one decision, for the sticks and buttons of `remote`."""
    sticks = np.array((remote.forward, remote.left))
    sticks = np.where(abs(sticks) > STICK_DEAD_ZONE, sticks, 0.0)
    target = {"velocity": sticks * command_limiter.bounds["velocity"].high}

    arm_field = "goal_pos_h" if "goal_pos_h" in command else "arm_pos"
    direction = np.zeros(len(command[arm_field]))
    for index, (increase_button, decrease_button) in enumerate(ARM_BUTTON_PAIRS):
        if increase_button in remote.buttons:
            direction[index] += 1
        if decrease_button in remote.buttons:
            direction[index] -= 1
    target[arm_field] = command[arm_field] + command_limiter.bounds[arm_field].step * direction

    if CLOSE_BUTTON in remote.buttons:
        target["close"] = np.ones(1)
    elif OPEN_BUTTON in remote.buttons:
        target["close"] = np.zeros(1)
    return command_limiter.step_towards(command, target, STEP_SCALE)


@contextmanager
def enter_cbreak_mode() -> Iterator[None]:
    """Make the terminal pass on each key without waiting for Enter, and restore its settings afterwards."""
    settings = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, settings)
