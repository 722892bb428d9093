"""VBC's task: picking up the object under a click, verified by kinematics, the gripper's opening and the masks."""

from contextlib import suppress
from typing import Annotated, ClassVar, override

import numpy as np
from msgspec import Meta

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.common.states import Fault
from locograsp_deploy.control.command_limiter import make_standing_command
from locograsp_deploy.errors import InputError
from locograsp_deploy.perception.mask_tracking import MultiCameraMaskTracker, Pixel, compute_surface_points_b
from locograsp_deploy.perception.selection import describe_selection_problem
from locograsp_deploy.runtime.estimator import StateEstimator
from locograsp_deploy.runtime.service_clients import FaultError
from locograsp_deploy.runtime.tasks.arm_motions import make_gripper_goal, move_arm, withdraw_arm
from locograsp_deploy.runtime.tasks.base import CommandGenerator, RobotTask, TaskFailedError, count_decisions
from locograsp_deploy.runtime.tasks.context import TaskContext
from locograsp_deploy.runtime.tasks.grip import open_gripper
from locograsp_deploy.runtime.tasks.student import StudentSession, check_gripper_open
from locograsp_deploy.transport.messages import CameraFrame

ImageFraction = Annotated[float, Meta(ge=0, le=1)]
PICK_TIMEOUT_S = 30.0
SELECTION_TIMEOUT_S = 1.0
MASK_TIMEOUT_S = 3.0
LIFT_HEIGHT_M = 0.36
HOLD_TIME_S = 1.0
LIFT_TIMEOUT_S = 3.0  # from when the student commands LIFT_HEIGHT_M
MAX_LOAD_DEFLECTION_M = 0.08
MAX_OBJECT_DISTANCE_M = 0.15  # from the gripper to the nearest masked point


class ObjectObserver:
    """Follows the clicked object in every camera, and makes the student's image inputs.

    Attributes:
        frames: The latest frame of each camera.
        masks: The object's mask in each of them.
        unseen_count: The number of consecutive observations in which no camera had a mask.
    """

    def __init__(self, context: TaskContext, camera_name: str, pixel: Pixel) -> None:
        """Follow the object at `pixel` in the camera `camera_name`."""
        self.frames: dict[str, CameraFrame] = {}
        self.masks: NamedArrays = {}
        self.unseen_count = 0
        self._context = context
        self._tracker = MultiCameraMaskTracker(context.services.track_objects, camera_name, pixel)
        self._previous_joint_pos = context.signals["joint_pos"]
        self._cameras_b: NamedArrays = {}

    def observe_object(self) -> NamedArrays:
        """Capture frames, and return the student's `mask` and `depth`. Raise `FaultError` once the object is lost."""
        context = self._context
        self.frames = context.camera_feed.capture_frames(include_rgb=context.uses_tracker)
        # The previous decision's joints are nearer to the frames' time than the current ones.
        self._cameras_b = context.services.compute_cameras_b(self._previous_joint_pos, context.extrinsics)
        self._previous_joint_pos = context.signals["joint_pos"]
        if context.uses_tracker:
            self.masks = self._tracker.update_masks(self.frames, self._cameras_b)
        else:
            self.masks = {name: frame.mask for name, frame in self.frames.items() if frame.mask is not None}
        context.camera_feed.masks = self.masks

        is_visible = any(mask.any() for mask in self.masks.values())
        self.unseen_count = 0 if is_visible else self.unseen_count + 1
        if self.unseen_count > count_decisions(MASK_TIMEOUT_S):
            cause = f"no camera has seen the object for {MASK_TIMEOUT_S:.0f} s; choose it again"
            raise FaultError(Fault.MASK_LOST, cause)
        depths = {name: frame.depth for name, frame in self.frames.items()}
        return {
            "mask": context.services.stack_training_images(self.frames, self.masks),
            "depth": context.services.stack_training_images(self.frames, depths),
        }

    def measure_distance(self) -> float | None:
        """Return the distance from the gripper to the object's nearest visible point in m, or None if it has none."""
        estimator = self._context.estimator
        surfaces_b = [
            compute_surface_points_b(self.frames[name], mask, self._cameras_b[name])
            for name, mask in self.masks.items()
        ]
        if not any(len(points_b) for points_b in surfaces_b):
            return None
        points_h = np.concatenate(surfaces_b) @ estimator.trunk_h.T
        return float(np.linalg.norm(points_h - estimator.compute_gripper_h()[:, 3], axis=-1).min())


def _describe_lift_problem(estimator: StateEstimator, grasp_h: np.ndarray, observer: ObjectObserver) -> str | None:
    """Describe why the object does not count as lifted now, or return None if it does."""
    if estimator.has_dropped:
        return "the object slipped out of the gripper; it may be too heavy"
    if not estimator.is_holding:
        return "the jaws shut on nothing; the object may be too heavy, slippery or thin"
    rise = estimator.compute_gripper_h()[2, 3] - grasp_h[2, 3]
    if rise < LIFT_HEIGHT_M:
        return f"the object rose {rise:.2f} m of {LIFT_HEIGHT_M} m; it may be too heavy"
    distance = observer.measure_distance()
    if distance is not None and distance > MAX_OBJECT_DISTANCE_M:
        return f"the gripper holds something else: the clicked object is {distance:.2f} m from it"
    return None


def _make_grasp_goal(context: TaskContext, grasp_h: np.ndarray) -> NamedArrays:
    """Return the measured grasp as a goal that `ReachRequest` accepts."""
    bounds = context.command_limiter.bounds
    return {name: value.clip(bounds[name].low, bounds[name].high) for name, value in make_gripper_goal(grasp_h).items()}


def _lift_object(context: TaskContext, observer: ObjectObserver) -> CommandGenerator:
    """Run the student until the object has been lifted for `HOLD_TIME_S`, and set the grasp as the result."""
    estimator = context.estimator
    student = StudentSession(context)
    lifted_count = 0
    lift_command_count = 0
    latest_problem = "the gripper never closed"
    for _ in range(count_decisions(PICK_TIMEOUT_S)):
        yield student.compute_command(observer.observe_object())
        grasp_h = estimator.grasp_h
        if grasp_h is None:
            lifted_count = 0
            lift_command_count = 0
            continue
        sag = -estimator.compute_deflection_h()[2]
        if sag > MAX_LOAD_DEFLECTION_M:
            raise TaskFailedError(
                f"the object is too heavy or is stuck: it holds the gripper {sag:.2f} m below its path"
            )
        problem = _describe_lift_problem(estimator, grasp_h, observer)
        if problem is None:
            lifted_count += 1
            if lifted_count > count_decisions(HOLD_TIME_S):
                context.result = {name: value.tolist() for name, value in _make_grasp_goal(context, grasp_h).items()}
                return
            continue
        latest_problem = problem
        lifted_count = 0
        if context.command["goal_pos_h"][2] - grasp_h[2, 3] > LIFT_HEIGHT_M:
            lift_command_count += 1
        if lift_command_count > count_decisions(LIFT_TIMEOUT_S):
            raise TaskFailedError(problem)
    raise TaskFailedError(f"the object was not lifted within {PICK_TIMEOUT_S:.0f} s: {latest_problem}")


def _back_off(context: TaskContext) -> CommandGenerator:
    """Return what the gripper holds to where it was grasped, which also unloads the arm. Then open and withdraw."""
    estimator = context.estimator
    if estimator.grasp_h is not None and not estimator.is_empty:
        yield from move_arm(context, _make_grasp_goal(context, estimator.grasp_h), step_scale=1)
    with suppress(TaskFailedError):  # The first cause is the one to report.
        yield from open_gripper(context)
    yield from withdraw_arm(context)


class PickRequest(RobotTask, tag="pick"):
    """Picks up the object at `x` and `y`, which are fractions of the image of `camera` from its top left.

    The result is the grasp's `goal_pos_h` and `goal_rpy_h`. After a failure, the gripper is open and the arm is at its
    default pose.
    """

    fails_on_drop: ClassVar[bool] = False  # The student tries again.

    camera: str
    x: ImageFraction
    y: ImageFraction

    @override
    def check_preconditions(self, context: TaskContext) -> None:
        if not context.manifest.needs_masks:
            raise InputError(
                f"pick needs a vbc/student, or another student that reads masks, "
                f"and this export is a {context.manifest.stage}"
            )
        check_gripper_open(context)
        if self.camera not in context.services.frame_sizes:
            raise InputError(f"there is no such camera; choose from {', '.join(context.services.frame_sizes)}")

    @override
    def execute_task(self, context: TaskContext) -> CommandGenerator:
        width, height = context.services.frame_sizes[self.camera]
        pixel = (self.x * width - 0.5, self.y * height - 0.5)
        observer = ObjectObserver(context, self.camera, pixel)
        yield from self._verify_selection(context, observer, pixel)
        for command in move_arm(context, context.command_limiter.default_command):
            yield command
            observer.observe_object()
        try:
            yield from _lift_object(context, observer)
        except TaskFailedError:
            yield from _back_off(context)
            raise

    def _verify_selection(self, context: TaskContext, observer: ObjectObserver, pixel: Pixel) -> CommandGenerator:
        """Stand still until a frame shows an object under the click. Single masks may be lost or ragged."""
        masked_frame_count = 0
        while True:
            observer.observe_object()
            problem = describe_selection_problem(observer.frames[self.camera], observer.masks[self.camera], pixel)
            if problem is None:
                return
            if observer.unseen_count == 0:
                masked_frame_count += 1
            if masked_frame_count >= count_decisions(SELECTION_TIMEOUT_S):
                click = f"({self.x:.2f}, {self.y:.2f}) in the {self.camera} camera"
                raise TaskFailedError(f"the click at {click} {problem}; click on the object")
            yield make_standing_command(context.command)
