"""Turning and walking, verified by the gyroscope, the leg odometry and the legs' tracking error."""

import math
from collections import deque
from typing import Annotated, override

import numpy as np
from msgspec import Meta

from locograsp_deploy.common.constants import DECISION_PERIOD_S, LEG_JOINT_COUNT, NamedArrays
from locograsp_deploy.runtime.estimator import StateEstimator
from locograsp_deploy.runtime.tasks.arm_motions import ObstructionDetector
from locograsp_deploy.runtime.tasks.base import (
    CommandGenerator,
    RobotTask,
    TaskFailedError,
    count_decisions,
    stand_still,
)
from locograsp_deploy.runtime.tasks.context import TaskContext

THIGH_JOINTS = slice(1, LEG_JOINT_COUNT, 3)
MAX_DISTANCE_M = 20
HEADING_GAIN = 2.0  # 1/s
HEADING_TOLERANCE_RAD = 0.1
TURN_TIMEOUT_SCALE = 2.0  # times the duration at the greatest yaw rate
TURN_TIMEOUT_MARGIN_S = 3.0
ACCELERATION_TIME_S = 0.4
STOPPING_TIME_S = 0.8
BLOCKAGE_WINDOW_S = 1.2  # three gait cycles, so that the errors of swing and stance cancel
MIN_ODOMETRY_RATIO = 0.1  # of the commanded speed; free walking gives 0.2 or more
MAX_THIGH_ERROR_RAD = 0.11  # Free walking gives 0.08 or less.
BACK_OFF_DISTANCE_M = 0.3
BACK_OFF_TURN_S = 0.6


class BlockageDetector:
    """Detects that the robot does not advance.

    An obstacle at the trunk stops the leg odometry. One at the legs makes the feet slip, which odometry mistakes for
    progress, but it also holds the thighs away from their targets.
    """

    def __init__(self, estimator: StateEstimator, commanded_speed: float) -> None:
        """Compare the measurements of `estimator` with `commanded_speed`, which is signed, in m/s."""
        self._estimator = estimator
        self._commanded_speed = commanded_speed
        self._window_length = count_decisions(BLOCKAGE_WINDOW_S)
        self._speeds: deque[float] = deque(maxlen=self._window_length)
        self._thigh_errors: deque[np.ndarray] = deque(maxlen=self._window_length)

    def check_progress(self) -> None:
        """Add one decision's measurements, and raise `TaskFailedError` if the window shows a blockage."""
        self._speeds.append(self._estimator.forward_speed)
        self._thigh_errors.append(self._estimator.joint_error[THIGH_JOINTS])
        if len(self._speeds) < self._window_length:
            return
        speed = float(np.mean(self._speeds))
        if speed / self._commanded_speed < MIN_ODOMETRY_RATIO:
            raise TaskFailedError(
                f"the way is blocked: the legs measure {speed:.2f} m/s of {self._commanded_speed:.2f} m/s"
            )
        thigh_error = abs(np.mean(self._thigh_errors, axis=0)).max()
        if thigh_error > MAX_THIGH_ERROR_RAD:
            raise TaskFailedError(f"the way is blocked: a thigh is held {thigh_error:.2f} rad from its target")


def _make_velocity_command(context: TaskContext, speed: float, heading: float) -> NamedArrays:
    """Return a command of `speed` (m/s), with a yaw rate that steers towards `heading` (rad)."""
    _, max_yaw_rate = context.command_limiter.bounds["velocity"].high
    yaw_rate = np.clip(HEADING_GAIN * (heading - context.estimator.heading), -max_yaw_rate, max_yaw_rate)
    return context.command | {"velocity": np.array((speed, yaw_rate))}


def _back_off(context: TaskContext, speed: float, heading: float, duration_s: float) -> CommandGenerator:
    for _ in range(count_decisions(duration_s)):
        yield _make_velocity_command(context, speed, heading)
    yield from stand_still(context, STOPPING_TIME_S)


def _turn_to_heading(context: TaskContext, heading: float) -> CommandGenerator:
    estimator = context.estimator
    _, max_yaw_rate = context.command_limiter.bounds["velocity"].high
    timeout_s = TURN_TIMEOUT_SCALE * abs(heading - estimator.heading) / max_yaw_rate + TURN_TIMEOUT_MARGIN_S
    obstruction_detector = ObstructionDetector(estimator)
    for _ in range(count_decisions(timeout_s)):
        if abs(heading - estimator.heading) < HEADING_TOLERANCE_RAD:
            return
        yield _make_velocity_command(context, 0, heading)
        obstruction_detector.check_arm_clear()
    remaining_angle = abs(heading - estimator.heading)
    raise TaskFailedError(f"the turn is blocked: {remaining_angle:.2f} rad remain after {timeout_s:.0f} s")


def _walk_straight(context: TaskContext, distance: float, heading: float) -> CommandGenerator:
    # The distance is timed, because the low level follows a speed more exactly than the leg odometry measures one.
    max_speed, _ = context.command_limiter.bounds["velocity"].high
    speed = math.copysign(max_speed, distance)
    duration_s = distance / speed
    blockage_detector = BlockageDetector(context.estimator, speed)
    obstruction_detector = ObstructionDetector(context.estimator)
    for index in range(count_decisions(duration_s)):
        yield _make_velocity_command(context, speed, heading)
        try:
            obstruction_detector.check_arm_clear()
            if index >= count_decisions(ACCELERATION_TIME_S):
                blockage_detector.check_progress()
        except TaskFailedError as error:
            elapsed_s = (index + 1) * DECISION_PERIOD_S
            yield from _back_off(context, -speed, heading, min(BACK_OFF_DISTANCE_M / max_speed, elapsed_s))
            raise TaskFailedError(f"{error}, after {elapsed_s:.1f} s of {duration_s:.1f} s") from error
    yield from stand_still(context, STOPPING_TIME_S)


def turn_and_walk(context: TaskContext, distance: float, turn_angle: float) -> CommandGenerator:
    """Turn left by `turn_angle` (rad), then walk `distance` (m). If the way is blocked, back off and fail."""
    start_heading = context.estimator.heading
    heading = start_heading + turn_angle
    try:
        yield from _turn_to_heading(context, heading)
    except TaskFailedError:
        yield from _back_off(context, 0, start_heading, BACK_OFF_TURN_S)
        raise
    yield from _walk_straight(context, distance, heading)


class WalkRequest(RobotTask, tag="walk"):
    """Turns left on the spot by `turn` (rad), then walks `distance` (m) ahead. Either may be negative."""

    distance: Annotated[float, Meta(ge=-MAX_DISTANCE_M, le=MAX_DISTANCE_M)] = 0.0
    turn: Annotated[float, Meta(ge=-math.tau, le=math.tau)] = 0.0

    @override
    def execute_task(self, context: TaskContext) -> CommandGenerator:
        return turn_and_walk(context, self.distance, self.turn)
