"""The domain randomization of cameras: errors in their extrinsics, and latency."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from locograsp.control.types import CONTROL_PERIOD
from locograsp.policies.policy import CameraTolerance
from locograsp.rendering.camera_rig import CameraRig
from locograsp.tasks.articulation import Articulation
from locograsp.tasks.sampling import Range, Sampler
from locograsp.utils.rotations import convert_euler_to_matrix

INTERPOLATION_MARGIN = 2  # poses kept beyond the longest latency


@dataclass
class CameraRandomizationConfig:
    """The errors in the cameras' placement and timing. The defaults are the evaluation protocol's.

    Args:
        shift: The half-width of each camera's translation along each axis, in m.
        turn: The half-width of each camera's rotation about each axis, in rad.
        latency: The range of the age of an image, in s.
    """

    shift: float = 0.01
    turn: float = math.radians(2)
    latency: Range = (0.06, 0.08)


def perturb_extrinsics(
    mounts: Tensor, max_shift: float, max_turn: float, sampler: Sampler, severity: Tensor | float = 1.0
) -> Tensor:
    """Translate and rotate each `(..., 3, 4)` transform at random, within the half-widths times `severity`."""
    shape = mounts.shape[:-2]
    rotation = mounts[..., :3] @ convert_euler_to_matrix(severity * sampler.sample_symmetric(max_turn, *shape, 3))
    shift = severity * sampler.sample_symmetric(max_shift, *shape, 3)
    return torch.cat((rotation, mounts[..., 3:] + shift.unsqueeze(-1)), -1)


class CameraRandomizer:
    """Holds each world's perturbed camera mounts, and a ring buffer of recent body poses for rendering late images.

    Attributes:
        mounts: Each camera's transform in the frame of its body, `(num_worlds, cameras, 3, 4)`.
    """

    def __init__(self, rig: CameraRig, articulation: Articulation, config: CameraRandomizationConfig) -> None:
        """Start with nominal mounts, and with the present poses throughout the buffer."""
        self.rig = rig
        self.config = config
        self.sampler = articulation.sampler
        self.severity = articulation.severity
        self.pose_lag_s = articulation.sim.model.opt.timestep  # MuJoCo's body poses trail its state by one step
        max_latency = config.latency[1] * articulation.max_severity
        buffer_length = math.ceil(max_latency / CONTROL_PERIOD) + INTERPOLATION_MARGIN
        self.pose_buffer = rig.get_body_poses().repeat(buffer_length, 1, 1, 1)
        self.newest_index = 0
        self.mounts = rig.nominal_mounts.repeat(articulation.sim.num_worlds, 1, 1, 1)

    @property
    def tolerance(self) -> CameraTolerance:
        """The largest errors in the extrinsics of an episode that is not harsh."""
        return CameraTolerance(self.config.shift, self.config.turn)

    def reset(self, ids: Tensor) -> None:
        """Sample new mounts for the worlds `ids`, and forget their past poses."""
        nominal_mounts = self.rig.nominal_mounts.expand(len(ids), -1, -1, -1)
        severity = self.severity[ids, None, None]
        self.mounts[ids] = perturb_extrinsics(
            nominal_mounts, self.config.shift, self.config.turn, self.sampler, severity
        )
        self.pose_buffer[:, ids] = self.rig.get_body_poses()[ids]

    def record_poses(self) -> None:
        """Add the present body poses to the buffer. Call it after every control step."""
        self.newest_index = (self.newest_index + 1) % len(self.pose_buffer)
        self.pose_buffer[self.newest_index] = self.rig.get_body_poses()

    def sample_delayed_poses(self, ids: Tensor) -> Tensor:
        """Sample a latency for each of the worlds `ids`, and return the body poses of that moment."""
        latency = self.severity[ids] * self.sampler.sample_uniform(self.config.latency, len(ids))
        age_steps = ((latency - self.pose_lag_s) / CONTROL_PERIOD).clamp(min=0)
        newer_index = self.newest_index - age_steps.long()
        newer = self.pose_buffer[newer_index % len(self.pose_buffer), ids]
        older = self.pose_buffer[(newer_index - 1) % len(self.pose_buffer), ids]
        return torch.lerp(newer, older, age_steps.frac()[:, None, None])
