"""The pick task's privileged observation groups. Each group concatenates named `(worlds, size)` terms, in order."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from locograsp.tasks.articulation import GroundTruthState
from locograsp.tasks.sampling import WorldIndex
from locograsp.utils.rotations import apply_inverse_rotation, convert_quat_to_matrix

if TYPE_CHECKING:
    from locograsp.tasks.pick.task import PickTask

TOP_REGION_DEPTH = 0.06  # m below the object's highest point; a gripper from above meets this region
WIDTH_DIRECTION_COUNT = 8  # yaws, evenly spaced over half a turn
OBSERVED_RISE_RANGE = (-0.1, 0.4)  # m
CLOSE_RANGE_GAIN = 12  # 1/m


class ObjectState:
    """The exact state of each world's object. It includes surface points, since a pose says little without a shape.

    Attributes:
        truth: The robot's exact state.
        jaws: 1 where a jaw touches the object, else 0, `(worlds, 2)`.
        rise: The height of the center of mass above its resting height, `(worlds,)`, in m.
        pos_h: The center of mass, `(worlds, 3)`, in m.
        rot_h: The orientation, `(worlds, 3, 3)`.
        bottom_z: The height of the lowest surface point, `(worlds,)`, in m.
        top_z: The height of the highest surface point, `(worlds,)`, in m.
        top_region_center_h: The mean of the points within `TOP_REGION_DEPTH` of the top, `(worlds, 3)`, in m.
        top_region_offsets_h: Each point's offset from that center, `(worlds, 3, points)`, in m. It is 0 for the points
            outside the top region.
    """

    def __init__(self, truth: GroundTruthState, pose_w: Tensor, points: Tensor, jaws: Tensor, rise: Tensor) -> None:
        """Take the object's `pose_w`, `(worlds, 7)`, and its `points`, `(worlds, 3, points)`, in its own frame."""
        self.truth = truth
        self.jaws = jaws
        self.rise = rise
        self.pos_h = truth.convert_to_heading(pose_w[:, :3])
        self.rot_h = truth.heading_w.mT @ convert_quat_to_matrix(pose_w[:, 3:])
        points_h = self.rot_h @ points + self.pos_h.unsqueeze(-1)
        self.bottom_z, self.top_z = points_h[:, 2].aminmax(dim=-1)
        is_in_top_region = (points_h[:, 2] > self.top_z[:, None] - TOP_REGION_DEPTH).unsqueeze(1)
        self.top_region_center_h = points_h.where(is_in_top_region, 0).sum(-1) / is_in_top_region.sum(-1)
        self.top_region_offsets_h = (points_h - self.top_region_center_h.unsqueeze(-1)).where(is_in_top_region, 0)

    def compute_gripper_distance(self) -> Tensor:
        """Return the distance from the gripper point to the center of mass, `(worlds,)`, in m."""
        return (self.pos_h - self.truth.gripper_pos_h).norm(dim=-1)

    def compute_top_region_extents(self, yaws: Tensor) -> tuple[Tensor, Tensor]:
        """Return how far the top region extends to the right (negative) and to the left of a line through its center.

        Args:
            yaws: The directions of the lines, `(yaws,)` or `(worlds, yaws)`, in rad. Each result is `(worlds, yaws)`,
                in m.
        """
        lateral_offsets = torch.stack((-yaws.sin(), yaws.cos()), -1) @ self.top_region_offsets_h[:, :2]
        return lateral_offsets.amin(-1), lateral_offsets.amax(-1)


def concatenate_terms(terms: Mapping[str, Tensor]) -> Tensor:
    """Return the observation group that consists of `terms`."""
    return torch.cat(list(terms.values()), -1)


def compute_privileged_terms(state: ObjectState) -> dict[str, Tensor]:
    """Return the terms of `privileged`, which a teacher reads. The suffix `_g` is the gripper's frame."""
    truth = state.truth
    gripper_z = truth.gripper_pos_h[:, 2]
    gripper_to_top_region_h = state.top_region_center_h - truth.gripper_pos_h
    gripper_to_top_region_g = apply_inverse_rotation(truth.gripper_rot_h, gripper_to_top_region_h)
    min_offset_g, max_offset_g = (truth.gripper_rot_h.mT @ state.top_region_offsets_h).aminmax(dim=-1)
    yaws = torch.arange(WIDTH_DIRECTION_COUNT, device=gripper_z.device) * (torch.pi / WIDTH_DIRECTION_COUNT)
    right_extents, left_extents = state.compute_top_region_extents(yaws)
    return {
        "object_pos_h": state.pos_h,
        "object_xz_axes_h": state.rot_h[..., ::2].flatten(1),
        "object_top_z": state.top_z.unsqueeze(-1),
        "object_height": (state.top_z - state.bottom_z).unsqueeze(-1),
        "object_rise": state.rise.clamp(*OBSERVED_RISE_RANGE).unsqueeze(-1),
        "top_region_widths": left_extents - right_extents,
        "gripper_to_top_region_h": gripper_to_top_region_h,
        "top_region_min_offset_g": min_offset_g,
        "top_region_max_offset_g": max_offset_g,
        "squashed_top_region_center_g": _squash_offset(gripper_to_top_region_g),
        "squashed_top_region_min_g": _squash_offset(gripper_to_top_region_g + min_offset_g),
        "squashed_top_region_max_g": _squash_offset(gripper_to_top_region_g + max_offset_g),
        "squashed_top_above_gripper": _squash_offset(state.top_z - gripper_z).unsqueeze(-1),
        "squashed_bottom_above_gripper": _squash_offset(state.bottom_z - gripper_z).unsqueeze(-1),
        "jaw_contacts": state.jaws,
        "trunk_velocity_h": truth.velocity_h,
    }


def compute_extras_terms(task: "PickTask", ids: WorldIndex, state: ObjectState) -> dict[str, Tensor]:
    """Return the terms of `extras`, which only a critic reads, for the worlds `ids`."""
    return {
        "hold_step_count": task.termination.hold_step_count[ids, None].float(),
        "gripped_step_count": task.termination.gripped_step_count[ids, None].float(),
        "max_lift": task.highest[ids, None],
        "grip_friction": task.grip_friction[ids, None],
        "object_mass": task.object_mass[ids, None],
        "trunk_xy_w": state.truth.pos_w[:, :2],
        "object_xy_w": task.object_pose_w[ids, :2].float(),
    }


def _squash_offset(offset: Tensor) -> Tensor:
    """Map an offset in m to ±1, so that the last centimeters cover most of that range."""
    return (CLOSE_RANGE_GAIN * offset).tanh()
