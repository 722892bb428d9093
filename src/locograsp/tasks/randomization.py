"""The domain randomization of the robot and the ground, which all tasks share."""

from dataclasses import dataclass, replace
from typing import Any, Self

from locograsp.robots.scaling import RobotScaleFactors, scale_range
from locograsp.tasks.sampling import Range


def collapse_range(bounds: Range) -> Range:
    """Return the range that holds only the middle of `bounds`."""
    middle = sum(bounds) / 2
    return (middle, middle)


@dataclass
class RandomizationConfig:
    """The domain randomization of each episode. The defaults are the evaluation protocol's.

    Args:
        friction: The range of the friction coefficient between the robot and the ground.
        payload: The range of the mass that is added to the trunk, in kg.
        centre_of_mass: The half-width of the shift of the trunk's center of mass along each axis, in m.
        motor_strength: The range of the factor on each leg servo's gains. Below 1 it also lowers the torque limit.
            An identified leg joint's armature, damping and friction each get a factor from it too.
        arm_gains: The range of the factor on each arm servo's stiffness and, separately, on its damping.
            An identified arm joint's armature, damping and friction each get a factor from it too.
        leg_delay: The range of the latency of the leg targets, in s.
        sensor_noise: The factor on the uniform noise of the encoders and the IMU.
        harsh_share: The fraction of episodes that have twice every noise, latency and camera error.
    """

    friction: Range = (0.4, 1.5)
    payload: Range = (0.0, 15.0)
    centre_of_mass: float = 0.05
    motor_strength: Range = (0.8, 1.2)
    arm_gains: Range = (0.8, 1.2)
    leg_delay: Range = (0.0, 0.02)
    sensor_noise: float = 1.0
    harsh_share: float = 0.0

    def compute_scaled_fields(self, scale: RobotScaleFactors) -> dict[str, Any]:
        """Return the fields that depend on the robot's size; see `scale_config_to_robot`."""
        return {"payload": scale_range(self.payload, scale.mass * scale.leg_length)}

    def fix_friction(self) -> Self:
        """Return a copy with one friction, for engines that cannot vary it between episodes."""
        return replace(self, friction=collapse_range(self.friction))


NO_RANDOMIZATION = RandomizationConfig(
    friction=(1.0, 1.0),
    payload=(0.0, 0.0),
    centre_of_mass=0.0,
    motor_strength=(1.0, 1.0),
    arm_gains=(1.0, 1.0),
    leg_delay=(0.01, 0.01),
    sensor_noise=0.0,
)
