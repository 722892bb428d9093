"""SLIM's task: dropping a cube into a basket, verified by the gripper's opening and the wrist camera."""

import math
from collections.abc import Generator
from typing import ClassVar, override

import numpy as np

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.common.instruction import COLOURS, parse_instruction
from locograsp_deploy.control.command_limiter import make_standing_command
from locograsp_deploy.errors import InputError
from locograsp_deploy.runtime.tasks.arm_motions import get_arm_fields, move_arm
from locograsp_deploy.runtime.tasks.base import CommandGenerator, RobotTask, TaskFailedError, count_decisions
from locograsp_deploy.runtime.tasks.context import InstructionSeries, TaskContext
from locograsp_deploy.runtime.tasks.student import StudentSession, check_gripper_open
from locograsp_deploy.runtime.tasks.walk import turn_and_walk

# These are the rows of `places_h` and `unseen` in the student's state.
CUBE_INDEX = 0
BASKET_INDEX = 1
INSTRUCTION_TIMEOUT_S = 100.0
FALL_TIME_S = 1.0
LANDING_TIMEOUT_S = 4.0
SWEEP_AMPLITUDE_RAD = 0.2
MAX_DETECTION_AGE_S = 0.55
MAX_RELEASE_OFFSET_M = 0.12  # from the gripper to the basket's center
MAX_LANDING_OFFSET_M = 0.14  # from the cube to the basket's center
SEARCH_ROTATION_RAD = 2.5 * math.pi
MIN_RETURN_DISTANCE_M = 0.5


def _are_far_apart(first_position: np.ndarray, second_position: np.ndarray) -> bool:
    return math.dist(first_position, second_position) > MIN_RETURN_DISTANCE_M


def _get_object_positions_h(student: StudentSession) -> np.ndarray:
    """Return the x and y at which the student last detected the cube and the basket, `(2, 2)`, in m."""
    return student.get_state("places_h").reshape(-1, 2)


def _is_cube_detected_in_basket(student: StudentSession) -> bool:
    positions_h = _get_object_positions_h(student)
    offset = np.linalg.norm(positions_h[CUBE_INDEX] - positions_h[BASKET_INDEX])
    are_both_visible = not student.get_state("unseen").any()
    return bool(are_both_visible and offset < MAX_LANDING_OFFSET_M)


def _walk_to_position(context: TaskContext, position: np.ndarray) -> CommandGenerator:
    x, y = position - context.estimator.base_position
    turn_angle = math.remainder(math.atan2(y, x) - context.estimator.heading, math.tau)
    yield from move_arm(context, context.command_limiter.default_command)
    yield from turn_and_walk(context, math.hypot(x, y), turn_angle)


class InstructionExecution:
    """One instruction in progress.

    Attributes:
        drop_count: How often the gripper has lost the cube away from the basket.
    """

    def __init__(self, context: TaskContext, text: str) -> None:
        """Prepare to follow the sentence `text`. All episodes of the student share `INSTRUCTION_TIMEOUT_S`."""
        self.drop_count = 0
        self._context = context
        self._estimator = context.estimator
        self._one_hot_instruction = np.eye(len(COLOURS))[list(parse_instruction(text))].ravel()
        self._remaining_decision_count = count_decisions(INSTRUCTION_TIMEOUT_S)
        self._has_grasped = False

    def place_cube(self, search_origin: np.ndarray) -> CommandGenerator:
        """Run the student until the cube is in the basket.

        The camera resolves a cube only within about 2 m, and the student searches only by turning on the spot. An
        instruction ends at a basket, from where other cubes may be too far. So after a search that finds nothing, the
        robot walks back to `search_origin`, where the series of instructions began, and searches again.
        """
        is_placed = yield from self._run_student(search_origin)
        if not is_placed:
            yield from _walk_to_position(self._context, search_origin)
            yield from self._run_student(search_origin=None)

    def _capture_observation(self) -> NamedArrays:
        frames = self._context.camera_feed.capture_frames()
        rgb_images = {name: frame.rgb for name, frame in frames.items()}
        (image,) = self._context.services.stack_training_images(frames, rgb_images)
        return {"image": image, "instruction": self._one_hot_instruction}

    def _run_student(self, search_origin: np.ndarray | None) -> Generator[NamedArrays, None, bool]:
        """Return True once the cube is in the basket, or False if it should be sought from `search_origin` instead."""
        context = self._context
        estimator = self._estimator
        yield from move_arm(context, context.command_limiter.default_command)
        student = StudentSession(context)
        start_heading = estimator.heading
        while self._remaining_decision_count > 0:
            self._remaining_decision_count -= 1
            was_holding = estimator.is_holding
            yield student.compute_command(self._capture_observation())
            self._has_grasped |= estimator.is_holding
            if was_holding and not estimator.is_holding:
                if self._is_above_basket(student):
                    yield from self._verify_landing(student)
                    return True
                self.drop_count += 1
            has_searched = abs(estimator.heading - start_heading) > SEARCH_ROTATION_RAD
            is_away = search_origin is not None and _are_far_apart(search_origin, estimator.base_position)
            if has_searched and is_away and not self._has_grasped:
                return False
        raise TaskFailedError(
            f"the cube was not in the basket after {INSTRUCTION_TIMEOUT_S:.0f} s: {self._describe_progress()}"
        )

    def _describe_progress(self) -> str:
        if self._estimator.is_holding:
            return "the gripper still holds it; check that the basket is in view, or put the cube down"
        if self._has_grasped:
            return f"it was dropped outside the basket {self.drop_count} time(s)"
        return "it was never grasped; check that a cube of that colour lies within 2 m"

    def _is_above_basket(self, student: StudentSession) -> bool:
        basket_h = _get_object_positions_h(student)[BASKET_INDEX]
        offset = np.linalg.norm(self._estimator.compute_gripper_h()[:2, 3] - basket_h)
        detection_age_s = student.get_state("unseen")[BASKET_INDEX]
        return bool(detection_age_s < MAX_DETECTION_AGE_S and offset < MAX_RELEASE_OFFSET_M)

    def _verify_landing(self, student: StudentSession) -> CommandGenerator:
        """Raise `TaskFailedError` unless the camera sees the released cube in the basket.

        Once the cube has fallen, the arm's first joint sweeps from side to side, because a finger or a wall may hide
        the cube. The student keeps running, but only its detections are used.
        """
        context = self._context
        release_arm_pos = context.command["arm_pos"]

        def make_sweep_command(angle: float) -> NamedArrays:
            arm_pos = release_arm_pos.copy()
            arm_pos[0] += angle
            return make_standing_command(context.command) | {"arm_pos": arm_pos, "close": np.zeros(1)}

        for _ in range(count_decisions(FALL_TIME_S)):
            student.compute_command(self._capture_observation())
            yield make_sweep_command(0.0)
        sweep_count = count_decisions(LANDING_TIMEOUT_S - FALL_TIME_S)
        for index in range(sweep_count):
            student.compute_command(self._capture_observation())
            if _is_cube_detected_in_basket(student):
                return
            yield make_sweep_command(SWEEP_AMPLITUDE_RAD * math.sin(math.tau * index / sweep_count))
        raise TaskFailedError(
            f"the cube was released, but the camera did not see it in the basket in {LANDING_TIMEOUT_S:.0f} s"
        )


def _get_series_origin(context: TaskContext) -> np.ndarray:
    """Return where the series of instructions began. A new one begins if the operator has moved the robot."""
    position = context.estimator.base_position
    series = context.instruction_series
    if series is None or _are_far_apart(position, series.end_position):
        return position
    return series.origin


class InstructRequest(RobotTask, tag="instruct"):
    """Follows a sentence that names one cube and one basket.

    The result's `drop_count` counts the drops after which the cube was grasped again. After a failure, the arm returns
    to its default pose, and a held cube stays held.
    """

    fails_on_drop: ClassVar[bool] = False  # The student fetches the cube again.

    text: str

    @override
    def check_preconditions(self, context: TaskContext) -> None:
        if not context.manifest.needs_instruction:
            raise InputError(
                f"instruct needs a slim/student, or another student that reads an instruction, "
                f"and this export is a {context.manifest.stage}"
            )
        check_gripper_open(context)
        parse_instruction(self.text)

    @override
    def execute_task(self, context: TaskContext) -> CommandGenerator:
        estimator = context.estimator
        origin = _get_series_origin(context)
        execution = InstructionExecution(context, self.text)
        try:
            for command in execution.place_cube(origin):
                context.instruction_series = InstructionSeries(origin, estimator.base_position)
                yield command
        except TaskFailedError:
            default_command = context.command_limiter.default_command
            yield from move_arm(context, get_arm_fields(default_command) if estimator.is_holding else default_command)
            raise
        context.result = {"drop_count": execution.drop_count}
