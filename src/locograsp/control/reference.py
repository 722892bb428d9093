"""The feed-forward trot and crouch, to which the low-level policy adds its residual actions."""

import torch
from torch import Tensor

from locograsp.control.gait import GaitClock
from locograsp.control.leg_kinematics import LegKinematics
from locograsp.control.low_level_config import LowLevelConfig
from locograsp.control.types import State

TILT_PREDICTION_HORIZON = 0.1  # s
PITCH_RIGHTING_RATIO = 0.25  # the righting gain of pitch, relative to that of roll
MAX_RIGHTING_OFFSET = 0.08  # m


class ReferenceGenerator:
    """Computes the leg targets that apply when the policy's action is zero."""

    def __init__(self, legs: LegKinematics, gait: GaitClock, standing_height: float, config: LowLevelConfig) -> None:
        """Create a generator for a robot whose trunk stands `standing_height` m above the floor."""
        self.legs = legs
        self.gait = gait
        self.standing_height = standing_height
        self.config = config

    def compute_leg_targets(self, state: State, stance_share: Tensor) -> Tensor:
        """Return the reference position targets of the leg joints, `(batch, 12)`, rad.

        Args:
            state: The low-level state, with this step's estimates.
            stance_share: The fraction of the robot's weight on each foot, `(batch, 4)`.
        """
        config = self.config
        stride_time, lift = self.gait.compute_foot_offsets(state["phase"], state["stepping"])
        x, y = self._compute_horizontal_positions(state["stride"], stride_time)
        height = self.standing_height - config.crouch_drop * state["crouch"]
        pitch = config.crouch_pitch * state["crouch"]
        righting_offset = self._compute_righting_offset(state, pitch, x, y)
        z = config.step_height * lift + self.legs.foot_radius - height + (1 - lift) * righting_offset
        pitch_cos = pitch.cos()
        pitch_sin = pitch.sin()
        feet_b = torch.stack((pitch_cos * x - pitch_sin * z, y, pitch_sin * x + pitch_cos * z), -1)
        return self.legs.compute_joint_targets(feet_b, self.legs.robot_weight * stance_share).flatten(1)

    def _compute_horizontal_positions(self, velocity: Tensor, stride_time: Tensor) -> tuple[Tensor, Tensor]:
        """Return the x and y of the feet in the heading frame, each `(batch, 4)`, m."""
        speed, yaw_rate = velocity.split(1, -1)
        stance_x, stance_y = self.legs.stance_h.T
        stance_y = stance_y + self.config.straddle * stance_y.sign()
        x = stance_x + stride_time * (speed - yaw_rate * stance_y)
        y = stance_y + stride_time * yaw_rate * stance_x
        return x, y

    def _compute_righting_offset(self, state: State, target_pitch: Tensor, x: Tensor, y: Tensor) -> Tensor:
        """Return the vertical offset of each stance foot that opposes a tilt, `(batch, 4)`, m.

        The joints' PD control alone cannot hold a tall robot upright, so the legs on its lower side extend further.
        """
        predicted_tilt = state["tilt"] + TILT_PREDICTION_HORIZON * state["gyro_b"][:, :2]
        roll_error = predicted_tilt[:, :1]
        pitch_error = predicted_tilt[:, 1:] - target_pitch
        offset = self.config.righting * (roll_error * y - PITCH_RIGHTING_RATIO * pitch_error * x)
        return offset.clamp(-MAX_RIGHTING_OFFSET, MAX_RIGHTING_OFFSET)
