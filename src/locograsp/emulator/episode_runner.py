"""Whole episodes: the runtime is given the task as an operator would give it, and the simulation scores the result."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from locograsp.control.types import CONTROL_PERIOD
from locograsp.emulator.runtime_process import RuntimeProcess
from locograsp.emulator.server import Emulator
from locograsp.tasks.episodes import Metrics
from locograsp.tasks.terminations import RUNNING, SUCCESS
from locograsp.utils.statistics import compute_wilson_interval
from locograsp_deploy.client import Robot as RobotClient
from locograsp_deploy.client import TaskError
from locograsp_deploy.common.states import ControlState

SCORING_TIMEOUT_S = 2.0  # of simulated time, for the episode to end after the runtime reports the task as done
POLL_PERIOD_S = 0.01
STOPPED_EARLY = "stopped_early"


class EpisodeResult(NamedTuple):
    """How one emulated episode ended.

    Attributes:
        outcome: The key of the task's termination reason. If the task did not end the episode, it is the name of the
            runtime's fault, or of another failure.
        duration_s: The simulated time from the start of the task.
    """

    outcome: str
    duration_s: float


def run_episode(emulator: Emulator, runtime: RuntimeProcess) -> EpisodeResult:
    """Run the scene's task through a client of `runtime`, and score it."""
    robot = emulator.robot
    failure = _command_task(emulator, runtime)
    robot.is_scoring = False
    reason = robot.termination_reason
    outcome = failure if reason == RUNNING else reason.key
    return EpisodeResult(outcome, int(robot.task.termination.step_count) * CONTROL_PERIOD)


def count_successes(results: Sequence[EpisodeResult]) -> int:
    """Return the number of successful episodes among `results`."""
    return sum(result.outcome == SUCCESS.key for result in results)


def summarize_results(results: Sequence[EpisodeResult]) -> Metrics:
    """Return what `emulate --json` writes."""
    success_count = count_successes(results)
    return {
        "episodes": len(results),
        "success_rate": success_count / len(results),
        "interval95": compute_wilson_interval(success_count, len(results)),
        "failures": dict(Counter(result.outcome for result in results if result.outcome != SUCCESS.key)),
    }


def _command_task(emulator: Emulator, runtime: RuntimeProcess) -> str:
    """Run the task, and return the name of the failure that applies unless the simulation has ended the episode."""
    try:
        client = runtime.connect_client()
    except TaskError:
        return STOPPED_EARLY
    if client.last_status["state"] != ControlState.STAND:
        return _get_fault_name(client)
    emulator.robot.is_scoring = True
    try:
        failure = emulator.scene.run_task(client)
    except TaskError:
        return _get_fault_name(client)
    _wait_for_termination(emulator, runtime)
    return failure or STOPPED_EARLY


def _get_fault_name(client: RobotClient) -> str:
    faults = client.last_status["faults"]
    return faults[0]["fault"] if faults else STOPPED_EARLY


def _wait_for_termination(emulator: Emulator, runtime: RuntimeProcess) -> None:
    robot = emulator.robot
    deadline = robot.time + SCORING_TIMEOUT_S
    while robot.termination_reason == RUNNING and robot.time < deadline and runtime.process.poll() is None:
        time.sleep(POLL_PERIOD_S)
