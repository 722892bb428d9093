"""The subcommands `check`, `run` and `sit`. Each validates its files, asks, and only then reaches the robot."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from locograsp_deploy.cli.session import check_run_outcome, open_session, request_confirmation
from locograsp_deploy.common.console import print_line
from locograsp_deploy.control.controllers import WholeBodyController
from locograsp_deploy.control.recovery import lower_robot
from locograsp_deploy.errors import InputError
from locograsp_deploy.operator.http_server import OperatorHttpServer
from locograsp_deploy.runtime.robot_lock import RobotLock
from locograsp_deploy.runtime.teleoperation import KEYBOARD_HELP, enter_cbreak_mode
from locograsp_deploy.setup import load_setup


def run_check(robot: Path, yes: bool) -> int | None:
    """Verify the export, the services and the links to the robot, whose joints are only damped."""
    setup = load_setup(robot)
    request_confirmation(setup, motion=None, is_confirmed=yes)
    with open_session(setup, recording_directory=None) as supervisor:
        supervisor.run(make_controller=None)
    check_run_outcome(supervisor)
    if supervisor.signal_number is not None:
        return supervisor.signal_number
    status = supervisor.executor.latest_status
    assert status is not None
    for part, reply_fraction in status.timing.reply_fractions.items():
        print_line(f"{part}: answered {reply_fraction:.0%} of packets")
    print_line(f"battery {status.battery}%, hottest motor {status.temperature} C")
    print_line("Ready. Nothing has moved.")
    return None


def run_sit(robot: Path, yes: bool) -> None:
    """Lower a robot that was left standing, fold its arm, and switch both off."""
    setup = load_setup(robot)
    motion = f"lower the {setup.manifest.robot} and fold its arm. Clear the space under and around it"
    request_confirmation(setup, motion, is_confirmed=yes)
    with closing(RobotLock(setup)):
        lower_robot(setup)
    print_line("The robot is lying, with its arm folded.")


def run_run(robot: Path, yes: bool, port: int, record: Path, keyboard: bool) -> int | None:
    """Stand the robot up, and take tasks until the operator, a signal or a fault ends the run."""
    setup = load_setup(robot)
    if keyboard and not sys.stdin.isatty():
        raise InputError("--keyboard needs a terminal; leave it out, or use the remote")
    motion = f"unfold the arm and stand the {setup.manifest.robot} up. Keep 2 m clear, and hold the remote"
    request_confirmation(setup, motion, is_confirmed=yes)
    with ExitStack() as stack:
        supervisor = stack.enter_context(open_session(setup, record))
        executor = supervisor.executor
        assert supervisor.recorder is not None
        http_server = stack.enter_context(OperatorHttpServer(executor, port, supervisor.recorder))
        print_line(f"Recording to {supervisor.recorder.path}")
        print_line(f"Open {http_server.url}")
        if keyboard:
            stack.enter_context(enter_cbreak_mode())
            threading.Thread(target=_read_keys, args=(executor.handle_key,), daemon=True).start()
            print_line(KEYBOARD_HELP)
        supervisor.run(partial(WholeBodyController, setup), after_status=executor.refresh_preview)
        http_server.shutdown()
    if executor.latest_status is not None:
        timing = executor.latest_status.timing
        print_line(
            f"Missed {timing.missed_step_count} of {timing.step_count} steps; "
            f"the worst was {1000 * timing.max_delay_s:.1f} ms late"
        )
    check_run_outcome(supervisor)
    return supervisor.signal_number


def _read_keys(handle_key: Callable[[str], None]) -> None:
    """Pass each byte of standard input to `handle_key`, as a lower-case character, until the input ends."""
    while key := os.read(sys.stdin.fileno(), 1):
        handle_key(key.decode("latin-1").lower())
