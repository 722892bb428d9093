"""The configuration of the tracking task."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from locograsp.robots.scaling import RobotScaleFactors, scale_config_to_robot, scale_range
from locograsp.tasks.randomization import RandomizationConfig
from locograsp.tasks.sampling import Range
from locograsp.tasks.tracking.rewards import DEFAULT_WEIGHTS

TRUNK_SIDE_MARGIN = 0.06  # m between a scaled robot's trunk and the gripper's path
TRUNK_TOP_MARGIN = 0.02  # m


@dataclass
class WaypointConfig:
    """The arm's waypoints. The defaults are VBC's, and the evaluation protocol's.

    Gripper goals lie in spherical coordinates around a center of constant height, so that only a crouch reaches the
    floor. An arm under joint commands uses only `move_time` and `hold_time`.

    Args:
        move_time: The range of the duration of a move between two waypoints, in s.
        hold_time: The range of the pause at a waypoint, in s.
        centre_h: The center of the spherical coordinates in the heading frame, in m.
        radius: The range of a goal's distance from that center, in m.
        elevation: The range of a goal's elevation, in rad.
        azimuth: The range of a goal's azimuth, in rad.
        pitch_offset: The gripper's pitch is this angle minus the elevation, in rad.
        turn: The half-width of a further rotation of the gripper about each axis, in rad.
        body_low: The lower corner of the box around the trunk that paths avoid, from the center, in m.
        body_high: The upper corner of the box around the trunk that paths avoid, from the center, in m.
        floor_share: The extra fraction of goals that lie on the floor, which are otherwise too rare to learn from.
    """

    move_time: Range = (1.0, 3.0)
    hold_time: Range = (0.5, 2.0)
    centre_h: tuple[float, float, float] = (0.3, 0.0, 0.7)
    radius: Range = (0.4, 0.95)
    elevation: Range = (math.radians(-72), math.radians(60))
    azimuth: Range = (-1.2, 1.2)
    pitch_offset: float = 0.38
    turn: float = 0.5
    body_low: tuple[float, float, float] = (-0.8, -0.2, -0.7)
    body_high: tuple[float, float, float] = (0.1, 0.2, -0.05)
    floor_share: float = 0.0

    def compute_scaled_fields(self, scale: RobotScaleFactors) -> dict[str, Any]:
        """Return the fields that depend on the robot's size; see `scale_config_to_robot`."""
        trunk_low, trunk_high = scale.dimensions.trunk_bounds_h
        center_x = scale.dimensions.shoulder_pos_h[0]
        center_z = scale.scale_height(self.centre_h[2])
        half_width = trunk_high[1] + TRUNK_SIDE_MARGIN
        return {
            "centre_h": (center_x, 0.0, center_z),
            "radius": scale_range(self.radius, scale.arm_reach),
            "body_low": (trunk_low[0] - center_x, -half_width, -center_z),
            "body_high": (trunk_high[0] - center_x, half_width, trunk_high[2] + TRUNK_TOP_MARGIN - center_z),
        }


@dataclass
class TrackingConfig:
    """The tracking task. The defaults are the evaluation protocol's.

    Args:
        randomisation: The domain randomization of the robot and the ground.
        goals: The arm's waypoints.
        max_speed: The half-width of the forward speed commands, in m/s.
        max_yaw_rate: The half-width of the yaw rate commands, in rad/s.
        standing_share: The fraction of velocity commands that are zero.
        slow_share: The fraction of the other commands that are scaled down, as those of a high-level policy are.
        rough_share: The fraction of worlds that have rough terrain.
        bump_height: The amplitude of the rough terrain, up and down, in m.
        push_speed: The change of velocity of each episode's one push, in m/s.
        free_crouch: How far the trunk may sink for a goal on the floor at no cost, in m.
        rewards: Reward weights per second that replace the default ones, by term.
    """

    randomisation: RandomizationConfig = field(default_factory=RandomizationConfig)
    goals: WaypointConfig = field(default_factory=WaypointConfig)
    max_speed: float = 0.6
    max_yaw_rate: float = 1.0
    standing_share: float = 0.3
    slow_share: float = 0.0
    rough_share: float = 0.5
    bump_height: float = 0.04
    push_speed: float = 0.5
    free_crouch: float = 0.18
    rewards: dict[str, float] = field(default_factory=dict)

    def compute_scaled_fields(self, scale: RobotScaleFactors) -> dict[str, Any]:
        """Return the fields that depend on the robot's size; see `scale_config_to_robot`."""
        weights = DEFAULT_WEIGHTS | self.rewards
        scaled_weights = {
            "torque_cost": weights["torque_cost"] / scale.mass**2,
            "height_cost": weights["height_cost"] / scale.leg_length,
        }
        return {
            "randomisation": scale_config_to_robot(self.randomisation, scale.robot),
            "goals": scale_config_to_robot(self.goals, scale.robot),
            "bump_height": self.bump_height * scale.leg_length,
            "free_crouch": self.free_crouch * scale.leg_length,
            "rewards": self.rewards | scaled_weights,
        }

    def simplify_physics(self) -> "TrackingConfig":
        """Return a copy with flat ground and one friction, which every engine can simulate."""
        return replace(self, randomisation=self.randomisation.fix_friction(), rough_share=0.0)
