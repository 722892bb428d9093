"""Estimation of the gripper's pose, its load and the grasp state from the encoders and the IMU."""

import math
from collections import deque
from pathlib import Path

import numpy as np

from locograsp_deploy.common.constants import CONTROL_PERIOD_S, DECISION_PERIOD_S, LEG_JOINT_COUNT
from locograsp_deploy.common.onnx_model import LOW_LEVEL_GRAPH, OnnxModel
from locograsp_deploy.perception.geometry import make_homogeneous, make_transform
from locograsp_deploy.transport.messages import ControlSample, StatusMessage

ARM_JOINTS = slice(LEG_JOINT_COUNT, -1)
GRIPPER_JOINT = -1
FEEDBACK_ROLL_INDEX = 0
FEEDBACK_PITCH_INDEX = 1
FEEDBACK_HEIGHT_INDEX = 2
FEEDBACK_FORWARD_SPEED_INDEX = 3
SAMPLES_PER_DECISION = round(DECISION_PERIOD_S / CONTROL_PERIOD_S)
# A policy with joint commands has no gripper goal from which to derive the gripper point. These offsets are along x.
GRIPPER_OFFSETS_M = {"wx250s": 0.0936}
# Jaws that stop this far from their closed position hold an object. Both values are about 3 mm between the tips.
MIN_HINGE_OPENING_RAD = 0.025
MIN_SLIDE_OPENING_M = 0.0015
SETTLING_DECISION_COUNT = 6
MAX_SETTLED_OPENING_CHANGE = 0.02  # fraction of the gripper's travel, over SETTLING_DECISION_COUNT
DROP_DECISION_COUNT = 2


class StateEstimator:
    """Accumulates the control loop's status messages into the quantities that decide a task's outcome.

    Attributes:
        joint_pos: The encoder readings, averaged over the last decision.
        joint_error: The servo targets minus `joint_pos`, averaged likewise.
        trunk_h: The trunk's 4x4 transform in the heading frame.
        forward_speed: The leg odometry, in m/s. It underestimates the true speed.
        opening: The gripper's opening as a fraction of its travel; 0 is closed.
        is_holding: Whether an object keeps the closed jaws apart.
        has_dropped: Whether jaws that held an object have since shut. Opening them clears it.
        grasp_h: The gripper's transform when it began to close, or None while it is commanded open.
        heading: The gyroscope's yaw rate, integrated since the low level started, in rad. It is not wrapped.
        base_position: The x and y since then, in m, from the commanded speed and `heading`. It drifts and ignores
            obstacles, so it serves navigation and never decides an outcome.
    """

    def __init__(self, export_directory: Path, frames_model: OnnxModel) -> None:
        """Start at the default pose. `frames_model` is the camera kinematics of the export in `export_directory`."""
        manifest = frames_model.manifest
        self._frames_model = frames_model
        self._hand_index = [camera.on_trunk for camera in manifest.cameras].index(False)
        self.joint_pos = np.array([joint.default for joint in manifest.joints])
        self.joint_error = np.zeros_like(self.joint_pos)
        self._gripper_in_hand = self._derive_gripper_offset(export_directory)

        gripper = manifest.joints[GRIPPER_JOINT]
        self._closed_position = manifest.gripper_closed
        self._travel = gripper.default - manifest.gripper_closed
        min_opening = MIN_HINGE_OPENING_RAD if gripper.per_radian == 1 else MIN_SLIDE_OPENING_M
        self._min_held_opening = min_opening / abs(self._travel)
        self._closing_openings: deque[float] = deque(maxlen=SETTLING_DECISION_COUNT)

        self.trunk_h = np.eye(4)
        self.forward_speed = 0.0
        self.opening = 1.0
        self.is_holding = False
        self.has_dropped = False
        self.grasp_h: np.ndarray | None = None
        self.heading = 0.0
        self.base_position = np.zeros(2)

    @property
    def is_empty(self) -> bool:
        """Whether the jaws are shut, with nothing between them."""
        return self.opening < self._min_held_opening

    @property
    def has_settled(self) -> bool:
        """Whether the gripper is commanded closed and has stopped moving."""
        openings = self._closing_openings
        return len(openings) == SETTLING_DECISION_COUNT and max(openings) - min(openings) < MAX_SETTLED_OPENING_CHANGE

    def compute_gripper_h(self, joint_pos: np.ndarray | None = None) -> np.ndarray:
        """Return the gripper's 4x4 transform in the heading frame, at `joint_pos` or else at the measured joints."""
        hand_b = self._compute_hand_b(self.joint_pos if joint_pos is None else joint_pos)
        return self.trunk_h @ hand_b @ self._gripper_in_hand

    def compute_deflection_h(self) -> np.ndarray:
        """Return how far external forces displace the gripper from its servo targets: x, y and z, in m."""
        target_h = self.compute_gripper_h(self.joint_pos + self.joint_error)
        return (self.compute_gripper_h() - target_h)[:3, 3]

    def update_estimates(self, status: StatusMessage) -> None:
        """Add one status message. One from before the low level runs is ignored."""
        feedback = status.signals.get("feedback", np.zeros(0))
        if not feedback.size or not status.samples:
            return
        recent_signals = [sample.signals for sample in status.samples[-SAMPLES_PER_DECISION:]]
        self.joint_pos = np.mean([signals["joint_pos"] for signals in recent_signals], axis=0)
        self.joint_error = np.mean([signals["target_pos"] for signals in recent_signals], axis=0) - self.joint_pos
        trunk_rpy = (feedback[FEEDBACK_ROLL_INDEX], feedback[FEEDBACK_PITCH_INDEX], 0)
        self.trunk_h = make_transform((0, 0, feedback[FEEDBACK_HEIGHT_INDEX]), trunk_rpy)
        self.forward_speed = float(feedback[FEEDBACK_FORWARD_SPEED_INDEX])
        self.opening = float((self.joint_pos[GRIPPER_JOINT] - self._closed_position) / self._travel)
        for sample in status.samples:
            self._integrate_base_pose(sample)
        self._update_grasp(is_closing=bool(recent_signals[-1]["close"][0]))

    def _compute_hand_b(self, joint_pos: np.ndarray) -> np.ndarray:
        bodies_b = self._frames_model.run({"joint_pos": joint_pos})["bodies_b"]
        return make_homogeneous(bodies_b[self._hand_index])

    def _derive_gripper_offset(self, export_directory: Path) -> np.ndarray:
        """Return the gripper frame in the last link's frame. The rest command is its pose at the default joints."""
        manifest = self._frames_model.manifest
        if "goal_pos_h" not in manifest.rest_command:
            return make_transform((GRIPPER_OFFSETS_M.get(manifest.arm, 0.0), 0, 0), (0, 0, 0))
        low_level = OnnxModel(export_directory, LOW_LEVEL_GRAPH, manifest.fingerprint)
        feedback = low_level.run(low_level.make_zero_inputs() | {"joint_pos": self.joint_pos})["feedback"]
        position_b = np.subtract(manifest.rest_command["goal_pos_h"], (0, 0, feedback[FEEDBACK_HEIGHT_INDEX]))
        gripper_b = make_transform(position_b, np.array(manifest.rest_command["goal_rpy_h"]))
        return np.linalg.inv(self._compute_hand_b(self.joint_pos)) @ gripper_b

    def _integrate_base_pose(self, sample: ControlSample) -> None:
        distance = CONTROL_PERIOD_S * float(sample.signals["velocity"][0])
        direction = np.array((math.cos(self.heading), math.sin(self.heading)))
        self.base_position = self.base_position + distance * direction  # A new array: tasks keep the earlier ones.
        self.heading += CONTROL_PERIOD_S * float(sample.signals["gyro_b"][2])

    def _update_grasp(self, is_closing: bool) -> None:
        openings = self._closing_openings
        if not is_closing:
            openings.clear()
            self.grasp_h = None
            self.is_holding = False
            self.has_dropped = False
            return
        if self.grasp_h is None:
            self.grasp_h = self.compute_gripper_h()
        openings.append(self.opening)
        if max(list(openings)[-DROP_DECISION_COUNT:]) < self._min_held_opening:
            self.has_dropped |= self.is_holding
            self.is_holding = False
        elif self.has_settled and min(openings) > self._min_held_opening:
            self.is_holding = True
