"""Events that change the scene: the error in the arm's mount, and what a person might do to the cube."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from locograsp.tasks.articulation import Articulation
from locograsp.tasks.place.layouts import convert_angle_to_direction
from locograsp.tasks.place.objects import TARGET_BASKET_INDEX, TARGET_CUBE_INDEX, PlaceObjects
from locograsp.tasks.place.subtasks import Subtask
from locograsp.utils.devices import assign_rows, make_constant, select_masked_rows
from locograsp.utils.rotations import convert_yaw_to_quat

DISABLED_COUNTDOWN = 1 << 30  # steps; more than any episode has
MIN_COUNTDOWN_STEPS = 3
COUNTDOWN_SPAN_STEPS = 12

MIN_NUDGE_GRIPPER_DISTANCE = 0.07  # m; a cube that is closer to the gripper is left alone
MAX_NUDGE_SHIFT = 0.04  # m along x and y
KNOCK_SPEED = (0.8, 1.8)  # m/s
MAX_KNOCK_ANGLE = 1.2  # rad from the robot's heading
KNOCK_CLEARANCE = 0.06  # m ahead of the gripper point
RESPAWN_DISTANCE = (0.8, 1.2)  # m from the robot
MAX_RESPAWN_ANGLE = 1.0  # rad from the direction away from the basket
RESPAWN_HEIGHT = 0.15  # m


def randomize_arm_mount(articulation: Articulation, ids: Tensor, max_shift: float, max_yaw: float) -> None:
    """Displace the arm's base in the worlds `ids`, in m and rad. Call `sim.update_constants` afterwards."""
    sim = articulation.sim
    first_joint = sim.model.joint(articulation.robot.arm.servos[0].joint)
    mount = sim.model.body(first_joint.bodyid[0])
    shift = articulation.sampler.sample_symmetric(max_shift, len(ids), 3)
    yaw = articulation.sampler.sample_symmetric(max_yaw, len(ids))
    assign_rows(sim.get_model_field("body_pos")[:, mount.id], ids, shift + make_constant(mount.pos, shift))
    assign_rows(sim.get_model_field("body_quat")[:, mount.id], ids, convert_yaw_to_quat(yaw))


class CubePerturbations:
    """Nudges the target cube before a grasp, knocks it out of the gripper, and takes it out of the basket.

    A nudge and a knock each happen at most once in an episode. Each has a countdown, which runs only during the
    subtasks that it disturbs.

    Attributes:
        nudge_countdown: The steps of grasping that remain before the nudge, `(num_worlds,)`.
        knock_countdown: The steps of carrying that remain before the knock, `(num_worlds,)`.
    """

    def __init__(
        self, articulation: Articulation, objects: PlaceObjects, nudge_probability: float, knock_probability: float
    ) -> None:
        """Perturb the cube of `objects`. The probabilities are per episode."""
        sim = articulation.sim
        self.articulation = articulation
        self.sampler = articulation.sampler
        self.objects = objects
        self.nudge_probability = nudge_probability
        self.knock_probability = knock_probability
        self.nudge_countdown = torch.full((sim.num_worlds,), DISABLED_COUNTDOWN, device=sim.device)
        self.knock_countdown = self.nudge_countdown.clone()

    def reset(self, ids: Tensor) -> None:
        """Sample the countdowns of the worlds `ids`."""
        self.nudge_countdown[ids] = self._sample_countdown(self.nudge_probability, len(ids))
        self.knock_countdown[ids] = self._sample_countdown(self.knock_probability, len(ids))

    def apply_perturbations(self, subtask: Tensor) -> None:
        """Advance the countdowns by one step of `subtask`, `(num_worlds,)`, and apply the perturbations now due."""
        is_grasping = subtask == Subtask.GRASP
        is_carrying = (subtask > Subtask.GRASP) & (subtask < Subtask.DROP_INTO)
        self._nudge_cube(_advance_countdown(self.nudge_countdown, is_grasping))
        self._knock_cube(_advance_countdown(self.knock_countdown, is_carrying))

    def respawn_cube(self, mask: Tensor) -> None:
        """Drop the cube onto the floor, on the robot's side that is away from the basket, where `mask` is true."""
        ids, row_mask = select_masked_rows(mask)
        if not len(ids):
            return
        robot_xy_w = self.articulation.qpos[ids, :2].float()
        basket_to_robot_w = robot_xy_w - self.objects.poses_w[ids, TARGET_BASKET_INDEX, :2].float()
        distance = self.sampler.sample_uniform(RESPAWN_DISTANCE, len(ids), 1)
        bearing = basket_to_robot_w[:, 1].atan2(basket_to_robot_w[:, 0])
        angle = bearing + self.sampler.sample_symmetric(MAX_RESPAWN_ANGLE, len(ids))
        xy_w = robot_xy_w + distance * convert_angle_to_direction(angle)
        self.objects.set_cube_state(ids, pad(xy_w, (0, 1), value=RESPAWN_HEIGHT), torch.zeros_like(xy_w), row_mask)

    def _sample_countdown(self, probability: float, count: int) -> Tensor:
        is_enabled = self.sampler.sample_bernoulli(probability, count)
        steps = MIN_COUNTDOWN_STEPS + self.sampler.sample_integers(COUNTDOWN_SPAN_STEPS, count)
        return torch.where(is_enabled, steps, DISABLED_COUNTDOWN)

    def _nudge_cube(self, mask: Tensor) -> None:
        cube_pos_w = self.objects.poses_w[:, TARGET_CUBE_INDEX, :3]
        gripper_distance = (cube_pos_w - self.articulation.gripper_pos_w).norm(dim=-1)
        ids, row_mask = select_masked_rows(mask & (gripper_distance > MIN_NUDGE_GRIPPER_DISTANCE))
        if not len(ids):
            return
        shift = self.sampler.sample_symmetric(MAX_NUDGE_SHIFT, len(ids), 2)
        assign_rows(cube_pos_w[:, :2], ids, cube_pos_w[ids, :2] + shift, row_mask)

    def _knock_cube(self, mask: Tensor) -> None:
        ids, row_mask = select_masked_rows(mask)
        if not len(ids):
            return
        robot = self.articulation.get_ground_truth(ids)
        speed = self.sampler.sample_uniform(KNOCK_SPEED, len(ids), 1)
        angle = robot.rpy[:, 2] + self.sampler.sample_symmetric(MAX_KNOCK_ANGLE, len(ids))
        pos_w = robot.gripper_pos_w + KNOCK_CLEARANCE * robot.heading_w[..., 0]
        self.objects.set_cube_state(ids, pos_w, speed * convert_angle_to_direction(angle), row_mask)


def _advance_countdown(countdown: Tensor, is_running: Tensor) -> Tensor:
    """Decrement `countdown` in place where `is_running`. Return where it has expired, and disable it there."""
    countdown.sub_(is_running.long())
    has_expired = countdown == 0
    countdown.masked_fill_(has_expired, DISABLED_COUNTDOWN)
    return has_expired
