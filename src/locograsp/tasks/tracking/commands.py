"""Command generators for the arm, which move between random waypoints while the legs learn."""

import math
from abc import ABC, abstractmethod
from typing import override

import torch
from torch import Tensor

from locograsp.control.low_level import LowLevelController
from locograsp.control.types import ARM_JOINTS, CONTROL_PERIOD, EndEffectorCommand, JointCommand, LowLevelCommand
from locograsp.errors import InputError
from locograsp.robots.spec_builders import CollisionGroup
from locograsp.tasks.articulation import GroundTruthState
from locograsp.tasks.sampling import ALL_WORLDS, Sampler, WorldIndex
from locograsp.tasks.tracking.config import WaypointConfig

COLLISION_SAMPLE_COUNT = 10  # points along a move
CANDIDATE_COUNT = 10  # for each move; the first that is free of collisions is taken
MIN_MOVE_TIME = 0.1  # s
FLOOR_GOAL_HEIGHT = 0.15  # m; lower goals count as on the floor
MIN_FLOOR_RADIUS_FACTOR = 1.06  # times a floor goal's depth below the center, so that it is never straight down

# Joint positions, in rad, that span the space in front of the robot from overhead to the floor.
MIN_ARM_POS = (-1.2, -1.2, -1.3, -0.6, -1.0, -1.0)
MAX_ARM_POS = (1.2, 1.85, 1.5, 0.6, 1.6, 1.0)
TRUNK_CLEARANCE = 0.045  # m from the arm's axis
FLOOR_CLEARANCE = 0.03  # m from the arm's axis


class WaypointCommandGenerator(ABC):
    """Interpolates between waypoints of six numbers. An episode's whole path is sampled at its start."""

    def __init__(
        self, config: WaypointConfig, first_waypoint: Tensor, num_worlds: int, episode_s: float, sampler: Sampler
    ) -> None:
        """Allocate paths that start at `first_waypoint`, `(6,)`, and last at least `episode_s` seconds."""
        if config.move_time[0] < MIN_MOVE_TIME:
            raise InputError(f"goals.move_time is {list(config.move_time)}; it must be at least {MIN_MOVE_TIME} s")
        if config.hold_time[0] < 0:
            raise InputError(f"goals.hold_time is {list(config.hold_time)}; it must be at least 0 s")
        self.config = config
        self.first_waypoint = first_waypoint
        self.sampler = sampler
        self.move_count = math.ceil(episode_s / (config.move_time[0] + config.hold_time[0]))
        self.waypoints = first_waypoint.repeat(num_worlds, self.move_count + 1, 1)
        self.move_start_s = first_waypoint.new_ones(num_worlds, self.move_count)
        self.move_duration_s = first_waypoint.new_ones(num_worlds, self.move_count)
        self.time_s = first_waypoint.new_zeros(num_worlds)

    @abstractmethod
    def sample_waypoints(self, *shape: int) -> Tensor:
        """Return random waypoints, `(*shape, 6)`. The last axis of `shape` holds the candidates for one move."""

    @abstractmethod
    def is_in_collision(self, waypoints: Tensor) -> Tensor:
        """Return whether the arm would be under the ground or inside the robot at each of `waypoints`."""

    @abstractmethod
    def make_command(self, velocity: Tensor, waypoint: Tensor) -> LowLevelCommand:
        """Return the command for a base `velocity`, `(worlds, 2)`, and a point of the path, `(worlds, 6)`."""

    def compute_gripper_offset(self, waypoint: Tensor, truth: GroundTruthState) -> Tensor:
        """Return the vector from the gripper to its goal in the heading frame, in m, or zero if there is no goal."""
        return torch.zeros_like(truth.gripper_pos_h)

    def compute_critic_terms(self, waypoint: Tensor, move_end: Tensor, truth: GroundTruthState) -> Tensor:
        """Return six numbers that tell the critic where the present move is going."""
        return move_end - waypoint

    def is_path_in_collision(self, start: Tensor, end: Tensor) -> Tensor:
        """Return whether any point of the straight move from `start` to `end` is in collision."""
        fractions = torch.linspace(0, 1, COLLISION_SAMPLE_COUNT, device=start.device).unsqueeze(-1)
        return self.is_in_collision(torch.lerp(start.unsqueeze(-2), end.unsqueeze(-2), fractions)).any(-1)

    def reset(self, ids: Tensor) -> None:
        """Sample new paths for the worlds `ids`. A move that has no free candidate stays where it is."""
        count = len(ids)
        rows = torch.arange(count, device=ids.device)
        path = [self.first_waypoint.expand(count, -1)]
        for candidates in self.sample_waypoints(self.move_count, count, CANDIDATE_COUNT):
            is_free = ~self.is_path_in_collision(path[-1].unsqueeze(1), candidates)
            first_free = candidates[rows, is_free.byte().argmax(-1)]
            path.append(first_free.where(is_free.any(-1, keepdim=True), path[-1]))
        self.waypoints[ids] = torch.stack(path, 1)
        move_duration_s = self.sampler.sample_uniform(self.config.move_time, count, self.move_count)
        total_duration_s = move_duration_s + self.sampler.sample_uniform(self.config.hold_time, count, self.move_count)
        self.move_duration_s[ids] = move_duration_s
        self.move_start_s[ids] = total_duration_s.cumsum(-1) - total_duration_s
        self.time_s[ids] = 0

    def advance_time(self) -> None:
        """Move every path on by one control period."""
        self.time_s = self.time_s + CONTROL_PERIOD

    def interpolate_path(self, ids: WorldIndex = ALL_WORLDS) -> tuple[Tensor, Tensor]:
        """Return the present point of each path and the end of its present move, each `(worlds, 6)`."""
        elapsed_s = self.time_s[ids, None] - self.move_start_s[ids]
        completed_fractions = (elapsed_s / self.move_duration_s[ids]).clamp(0, 1)
        has_started = elapsed_s >= 0
        moves = self.waypoints[ids].diff(dim=1)
        waypoint = self.first_waypoint + (completed_fractions.unsqueeze(-1) * moves).sum(1)
        move_end = self.first_waypoint + (has_started.unsqueeze(-1) * moves).sum(1)
        return waypoint, move_end


class EndEffectorCommandGenerator(WaypointCommandGenerator):
    """Gripper goals. A waypoint is the radius, elevation and azimuth, then the gripper's roll, pitch and yaw."""

    def __init__(
        self, config: WaypointConfig, default: EndEffectorCommand, num_worlds: int, episode_s: float, sampler: Sampler
    ) -> None:
        """Start every path at the goal of the `default` command."""
        default_pos_h = default.goal_pos_h[0]
        self.center_h = default_pos_h.new_tensor(config.centre_h)
        self.body_low = default_pos_h.new_tensor(config.body_low)
        self.body_high = default_pos_h.new_tensor(config.body_high)
        offset = default_pos_h - self.center_h
        x, y, z = offset
        spherical = torch.stack((offset.norm(), z.atan2(x.hypot(y)), y.atan2(x)))
        super().__init__(config, torch.cat((spherical, default.goal_rpy_h[0])), num_worlds, episode_s, sampler)

    def convert_to_offset(self, waypoints: Tensor) -> Tensor:
        """Return the Cartesian position of `waypoints` from the center, `(..., 3)`, in m."""
        radius, elevation, azimuth = waypoints[..., :3].unbind(-1)
        horizontal = radius * elevation.cos()
        return torch.stack((horizontal * azimuth.cos(), horizontal * azimuth.sin(), radius * elevation.sin()), -1)

    @override
    def sample_waypoints(self, *shape: int) -> Tensor:
        config = self.config
        sampler = self.sampler
        radius = sampler.sample_uniform(config.radius, *shape)
        elevation = sampler.sample_uniform(config.elevation, *shape)
        azimuth = sampler.sample_uniform(config.azimuth, *shape)
        if config.floor_share:
            depth = self.center_h[2] - sampler.sample_uniform((0, FLOOR_GOAL_HEIGHT), *shape)
            max_radius = depth.new_tensor(config.radius[1])
            floor_radius = torch.lerp(
                MIN_FLOOR_RADIUS_FACTOR * depth, max_radius, sampler.sample_uniform((0, 1), *shape)
            )
            is_on_floor = sampler.sample_bernoulli(config.floor_share, *shape[:-1], 1)
            radius = floor_radius.where(is_on_floor, radius)
            elevation = (-depth / floor_radius).asin().where(is_on_floor, elevation)
        roll = self.first_waypoint[3].expand_as(radius)
        rpy = torch.stack((roll, config.pitch_offset - elevation, azimuth), -1)
        rpy = rpy + sampler.sample_symmetric(config.turn, *shape, 3)
        return torch.cat((torch.stack((radius, elevation, azimuth), -1), rpy), -1)

    @override
    def is_in_collision(self, waypoints: Tensor) -> Tensor:
        offset = self.convert_to_offset(waypoints)
        is_in_body = ((offset > self.body_low) & (offset < self.body_high)).all(-1)
        return is_in_body | (offset[..., 2] < -self.center_h[2])

    @override
    def make_command(self, velocity: Tensor, waypoint: Tensor) -> EndEffectorCommand:
        zero = torch.zeros_like(velocity[:, :1])
        goal_pos_h = self.center_h + self.convert_to_offset(waypoint)
        return EndEffectorCommand(velocity, goal_pos_h, waypoint[:, 3:], close=zero, glide=torch.ones_like(zero))

    @override
    def compute_gripper_offset(self, waypoint: Tensor, truth: GroundTruthState) -> Tensor:
        return self.center_h + self.convert_to_offset(waypoint) - truth.gripper_pos_h

    @override
    def compute_critic_terms(self, waypoint: Tensor, move_end: Tensor, truth: GroundTruthState) -> Tensor:
        return torch.cat((self.compute_gripper_offset(waypoint, truth), self.convert_to_offset(move_end)), -1)


class JointCommandGenerator(WaypointCommandGenerator):
    """Random poses of an arm whose joints the high level commands. A waypoint is the six joint positions."""

    def __init__(
        self,
        config: WaypointConfig,
        controller: LowLevelController,
        num_worlds: int,
        episode_s: float,
        sampler: Sampler,
    ) -> None:
        """Start every path at the arm's default pose."""
        super().__init__(config, controller.default_joint_pos[ARM_JOINTS], num_worlds, episode_s, sampler)
        model = controller.robot.model
        self.arm = controller.arm
        self.min_height_b = FLOOR_CLEARANCE - controller.robot.legs.standing_height
        self.min_arm_pos = self.first_waypoint.new_tensor(MIN_ARM_POS)
        self.max_arm_pos = self.first_waypoint.new_tensor(MAX_ARM_POS)
        is_trunk = model.geom_contype == CollisionGroup.TRUNK
        trunk_half_size = (abs(model.geom_pos[is_trunk]) + model.geom_size[is_trunk]).max(0)
        self.trunk_half_size = self.first_waypoint.new_tensor(trunk_half_size) + TRUNK_CLEARANCE

    @override
    def sample_waypoints(self, *shape: int) -> Tensor:
        fractions = self.sampler.sample_uniform((0, 1), *shape, len(MIN_ARM_POS))
        return torch.lerp(self.min_arm_pos, self.max_arm_pos, fractions)

    @override
    def is_in_collision(self, waypoints: Tensor) -> Tensor:
        pose = self.arm(waypoints.flatten(0, -2))
        joints_b = pose.links[:, 2:, :, 3]  # from the elbow on
        forearm_middle_b = joints_b[:, :2].mean(1, keepdim=True)
        points_b = torch.cat((joints_b, forearm_middle_b, pose.pos_b[:, None]), 1)
        is_in_trunk = (points_b.abs() < self.trunk_half_size).all(-1)
        is_underground = points_b[..., 2] < self.min_height_b
        return (is_in_trunk | is_underground).any(-1).view(waypoints.shape[:-1])

    @override
    def make_command(self, velocity: Tensor, waypoint: Tensor) -> JointCommand:
        return JointCommand(velocity, waypoint, close=torch.zeros_like(velocity[:, :1]))


def create_command_generator(
    config: WaypointConfig, controller: LowLevelController, num_worlds: int, episode_s: float, sampler: Sampler
) -> WaypointCommandGenerator:
    """Return the generator of the commands that `controller` takes."""
    _, default_command = controller.make_default_inputs()
    if isinstance(default_command, EndEffectorCommand):
        return EndEffectorCommandGenerator(config, default_command, num_worlds, episode_s, sampler)
    return JointCommandGenerator(config, controller, num_worlds, episode_s, sampler)
