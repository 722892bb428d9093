"""The success and failure conditions of the place task."""

from typing import override

import torch
from torch import Tensor

from locograsp.tasks.place.scene import BASKET_HALF_WIDTH, BASKET_HEIGHT
from locograsp.tasks.terminations import ROBOT_FELL, RUNNING, SUCCESS, TIME_OUT, TerminationTracker
from locograsp.utils.rotations import apply_inverse_rotation, convert_quat_to_matrix

MAX_REST_SPEED = 0.02  # m/s
MAX_REST_SPIN = 0.5  # rad/s
REQUIRED_REST_STEPS = 10  # control steps
MIN_UPRIGHT_COSINE = 0.9  # of the basket's tilt


def locate_in_basket(point_w: Tensor, basket_pose_w: Tensor) -> tuple[Tensor, Tensor]:
    """Locate `point_w`, `(worlds, 3)`, relative to a basket whose pose is `basket_pose_w`, `(worlds, 7)`.

    Returns:
        Whether the basket is upright and the point is within its outline, and the point's height above the basket's
        underside in m. Both are `(worlds,)`.
    """
    basket_rot_w = convert_quat_to_matrix(basket_pose_w[:, 3:])
    offset = apply_inverse_rotation(basket_rot_w, point_w - basket_pose_w[:, :3])
    is_within_outline = offset[:, :2].abs().amax(-1) < BASKET_HALF_WIDTH
    is_upright = basket_rot_w[:, 2, 2] > MIN_UPRIGHT_COSINE
    return is_within_outline & is_upright, offset[:, 2]


class PlaceTermination(TerminationTracker):
    """An episode succeeds after `placements_per_episode` placements, each of which has its own time limit.

    A placement is complete when the released cube has rested inside the upright basket for `REQUIRED_REST_STEPS`.

    Attributes:
        rest_step_count: The consecutive control steps for which the cube has rested in the basket, `(num_worlds,)`.
        placement_count: The completed placements of each world's episode, `(num_worlds,)`.
        placement_start_step: The `step_count` at which the present placement began, `(num_worlds,)`.
    """

    def __init__(
        self, num_worlds: int, device: torch.device, time_limit_steps: int, placements_per_episode: int
    ) -> None:
        """Start with every episode running. `time_limit_steps` is the control steps allowed for one placement."""
        super().__init__(num_worlds, device, time_limit_steps)
        self.placements_per_episode = placements_per_episode
        self.rest_step_count = torch.zeros_like(self.step_count)
        self.placement_count = torch.zeros_like(self.step_count)
        self.placement_start_step = torch.zeros_like(self.step_count)

    @override
    def reset(self, ids: Tensor) -> None:
        super().reset(ids)
        self.rest_step_count[ids] = 0
        self.placement_count[ids] = 0
        self.placement_start_step[ids] = 0

    def is_between_placements(self) -> Tensor:
        """Return which worlds have the cube at rest in the basket, and another placement to make, `(num_worlds,)`."""
        return (self.rest_step_count >= REQUIRED_REST_STEPS) & self.has_reason(RUNNING)

    def update_conditions(
        self, cube_pos_w: Tensor, cube_velocity: Tensor, basket_pose_w: Tensor, jaw_count: Tensor, has_fallen: Tensor
    ) -> None:
        """Count one control step, and end the episodes in which a condition holds.

        Args:
            cube_pos_w: The target cube's position, `(num_worlds, 3)`, in m.
            cube_velocity: Its linear and angular velocity, `(num_worlds, 6)`, in m/s and rad/s.
            basket_pose_w: The target basket's position and quaternion, `(num_worlds, 7)`.
            jaw_count: The number of jaws that touch the cube, `(num_worlds,)`.
            has_fallen: Whether the robot has fallen, `(num_worlds,)`.
        """
        self.increment_step_count()
        is_over_basket, height = locate_in_basket(cube_pos_w, basket_pose_w)
        is_inside = is_over_basket & (height > 0) & (height < BASKET_HEIGHT)
        speed = cube_velocity[:, :3].norm(dim=-1)
        spin = cube_velocity[:, 3:].norm(dim=-1)
        is_at_rest = (speed < MAX_REST_SPEED) & (spin < MAX_REST_SPIN) & (jaw_count == 0)
        self.rest_step_count = torch.where(is_inside & is_at_rest, self.rest_step_count + 1, 0)

        is_placed = self.rest_step_count == REQUIRED_REST_STEPS
        self.placement_count = self.placement_count + is_placed
        self.placement_start_step = torch.where(is_placed, self.step_count, self.placement_start_step)
        self.set_termination_reason(
            (TIME_OUT, self.step_count - self.placement_start_step >= self.time_limit_steps),
            (SUCCESS, self.placement_count >= self.placements_per_episode),
            (ROBOT_FELL, has_fallen),
        )
