"""The trot's gait clock, and the trigger that starts it."""

import math

import torch
from torch import Tensor, nn

from locograsp.control.types import CONTROL_PERIOD, register_constant_buffers

TROT_PHASE_OFFSETS = (0.0, 0.5, 0.5, 0.0)  # cycles, of the legs FR, FL, RR and RL
CONTACT_TRANSITION_WIDTH = 0.07  # cycles between stance and swing
# Per control step, `stepping` always decays, and it also rises while the robot should step. The trot thus starts
# within 0.1 s, and stops over half a cycle, so that the feet come to rest under the hips.
STEPPING_RISE = 0.28
STEPPING_DECAY = 0.08
RECOVERY_ROLL = 0.12  # rad
RECOVERY_SPEED = 0.35  # m/s


def compute_step_trigger(velocity_command: Tensor, tilt: Tensor, odometry_b: Tensor) -> Tensor:
    """Return whether each robot should step, as a boolean `(batch, 1)`.

    A robot steps when it is commanded to move. A standing robot also takes recovery steps when it starts to topple,
    since its feet may be badly placed.

    Args:
        velocity_command: The forward speed (m/s) and yaw rate (rad/s), `(batch, 2)`.
        tilt: The estimated roll and pitch, `(batch, 2)`, rad.
        odometry_b: The estimated linear velocity of the trunk, `(batch, 3)`, m/s.
    """
    is_commanded = velocity_command.abs().sum(-1, keepdim=True) > 0
    is_leaning = tilt[:, :1].abs() > RECOVERY_ROLL
    is_drifting = odometry_b[:, :2].norm(dim=-1, keepdim=True) > RECOVERY_SPEED
    return is_commanded | is_leaning | is_drifting


class GaitClock(nn.Module):
    """The clock of a trot.

    Its state is `phase`, in cycles, and `stepping`, which fades between 0 (standing) and 1. Both are `(batch, 1)`.
    """

    phase_offsets: Tensor

    def __init__(self, frequency: float) -> None:
        """Create a clock that runs at `frequency` cycles per second."""
        super().__init__()
        self.frequency = frequency
        register_constant_buffers(self, phase_offsets=TROT_PHASE_OFFSETS)

    def advance_phase(self, phase: Tensor, stepping: Tensor, should_step: Tensor) -> tuple[Tensor, Tensor]:
        """Return `phase` and `stepping` one control step later. `should_step` is 0 or 1, `(batch, 1)`."""
        stepping = (stepping + STEPPING_RISE * should_step - STEPPING_DECAY).clamp(0, 1)
        phase = phase + self.frequency * CONTROL_PERIOD
        wrapped_phase = phase - phase.floor()
        return torch.where(stepping > 0, wrapped_phase, 0.0), stepping

    def compute_leg_phases(self, phase: Tensor) -> Tensor:
        """Return each leg's phase, `(batch, 4)`, in cycles. A leg swings in the first half of its cycle."""
        leg_phases = phase + self.phase_offsets
        return leg_phases - leg_phases.floor()

    def compute_stance_weights(self, phase: Tensor, stepping: Tensor) -> Tensor:
        """Return the scheduled contact of each foot, from 0 (swing) to 1 (stance), `(batch, 4)`."""
        wave = (2 * math.pi * (phase + self.phase_offsets)).sin()
        return 1 - stepping * (wave / (math.pi * CONTACT_TRANSITION_WIDTH)).sigmoid()

    def compute_foot_offsets(self, phase: Tensor, stepping: Tensor) -> tuple[Tensor, Tensor]:
        """Return each foot's offset along its stride, in seconds of travel, and its lift, 0 to 1, each `(batch, 4)`."""
        leg_phases = self.compute_leg_phases(phase)
        angle = 2 * math.pi * leg_phases
        # A foot swings from -0.5 to 0.5 strides along a cosine, and returns at constant speed during stance.
        swing_offset = -0.5 * angle.cos()
        stance_offset = 1.5 - 2 * leg_phases
        stride_time = torch.where(leg_phases < 0.5, swing_offset, stance_offset) / (2 * self.frequency)
        lift = angle.sin().clamp(min=0)
        return stride_time * stepping, lift * stepping
