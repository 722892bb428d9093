"""What the subcommands that reach the robot share: the confirmation, the runtime's assembly, and its outcome."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from locograsp_deploy.common.console import print_line
from locograsp_deploy.common.states import SAFE_STATES, ControlState
from locograsp_deploy.control.command_limiter import CommandLimiter, make_command_limiter
from locograsp_deploy.control.controllers import ArmJointController
from locograsp_deploy.control.shared_state import SharedControlState
from locograsp_deploy.errors import InputError
from locograsp_deploy.runtime.preflight import load_checked_extrinsics, run_preflight_checks
from locograsp_deploy.runtime.process_manager import ProcessManager
from locograsp_deploy.runtime.recorder import Recorder
from locograsp_deploy.runtime.robot_lock import RobotLock
from locograsp_deploy.runtime.service_clients import ServiceClients
from locograsp_deploy.runtime.supervisor import Supervisor
from locograsp_deploy.runtime.task_executor import TaskExecutor, TaskOutcome
from locograsp_deploy.runtime.tasks import RobotTask
from locograsp_deploy.setup import DeploymentSetup


def request_confirmation(setup: DeploymentSetup, motion: str | None, is_confirmed: bool) -> None:
    """Ask at the terminal before anything moves or is sent beyond loopback. Raise `InputError` unless confirmed.

    A motion needs confirming on loopback too, because a real Z1 is reached through it.

    Args:
        setup: The deployment file and its export.
        motion: What the robot will do, as the end of "This will ...", or None if nothing moves.
        is_confirmed: Whether `--yes` was given.
    """
    actions = []
    addresses = setup.get_non_loopback_addresses()
    if addresses:
        actions.append(f"send to {' and '.join(addresses)}")
    if motion is not None:
        actions.append(motion)
    if is_confirmed or not actions:
        return
    description = ", and ".join(actions)
    if not sys.stdin.isatty():
        raise InputError(f"this will {description}; confirm at a terminal, or add --yes")
    print(f"This will {description}. Type yes to go on: ", end="", flush=True)
    if sys.stdin.readline().strip().lower() != "yes":
        raise InputError("not confirmed, so nothing was sent")


@contextmanager
def open_session(
    setup: DeploymentSetup,
    recording_directory: Path | None,
    arm_limiter: CommandLimiter | None = None,
    calibration_frame_size: tuple[int, int] | None = None,
) -> Iterator[Supervisor]:
    """Lock the robot, start the services, run the preflight checks, and yield a supervisor that is ready to run.

    Args:
        setup: The deployment file and its export.
        recording_directory: Where to record the run, or None to record nothing.
        arm_limiter: The limits of the arm's joint targets, if the session moves only the arm of the lying robot. That
            needs no calibrated cameras, student or preflight checks.
        calibration_frame_size: The width and height of the frames, in pixels, if such a session needs the cameras.
    """
    manifest = setup.manifest
    runs_policy = arm_limiter is None
    extrinsics = load_checked_extrinsics(setup) if runs_policy else {}
    command_limiter = arm_limiter or make_command_limiter(manifest)
    with ExitStack() as stack:
        robot_lock = stack.enter_context(closing(RobotLock(setup)))
        process_manager = stack.enter_context(closing(ProcessManager()))
        shared_state = SharedControlState(len(manifest.joints))
        needs_services = runs_policy or calibration_frame_size is not None
        clients = ServiceClients(setup, process_manager, calibration_frame_size, needs_services)
        if runs_policy:
            for line in run_preflight_checks(setup, clients):
                print_line(line)
        recorder = None
        if recording_directory is not None:
            recorder = stack.enter_context(closing(Recorder(recording_directory, setup)))
        executor = TaskExecutor(setup, clients, shared_state, command_limiter, extrinsics)
        yield Supervisor(setup, process_manager, shared_state, executor, recorder, robot_lock)


def run_arm_task(supervisor: Supervisor, task: RobotTask, gain_scale: np.ndarray | float = 1.0) -> None:
    """Unfold the lying robot's arm, run `task` with its gains times `gain_scale`, and fold it.

    Raises:
        InputError: If anything but a signal ended `task` early.
    """
    executor = supervisor.executor
    make_controller = partial(ArmJointController, executor.context.command_limiter, gain_scale)
    supervisor.run(make_controller, after_status=partial(_run_task_once, executor, task))
    check_run_outcome(supervisor)
    if supervisor.signal_number is None and executor.progress.outcome != TaskOutcome.DONE:
        raise InputError(f"the arm stopped, as {executor.progress.cause}; run the command again")


def _run_task_once(executor: TaskExecutor, task: RobotTask) -> None:
    """After each status message: start `task` once the robot is ready, and end the run once the task has ended."""
    has_started = executor.progress.outcome != TaskOutcome.NONE
    if not has_started and executor.state == ControlState.STAND:
        executor.start_task(task, is_attended=False)
    elif has_started and executor.active_task is None:
        executor.request_finish()


def check_run_outcome(supervisor: Supervisor) -> None:
    """Raise `InputError` if the finished run crashed, or had a fault from which it could not continue."""
    for event in supervisor.executor.events:
        if event.fault is not None and SAFE_STATES[event.fault] != ControlState.HOLD:
            raise InputError(f"{event.fault.value}: {event.cause}")
    if supervisor.has_crashed:
        raise InputError("the run crashed; see the error above")
