"""The configuration of the low-level controller."""

from dataclasses import dataclass, field
from typing import Any

from locograsp.control.arm_kinematics import InverseKinematicsConfig
from locograsp.networks.low_level import LowLevelActorConfig
from locograsp.robots.scaling import RobotScaleFactors

# Each field scales with this power of the leg length. The powers join the values that suit the B1 to the Go1's.
LEG_LENGTH_EXPONENTS = {
    "action_scale": 0.3,
    "gait_frequency": -0.25,
    "step_height": 0.7,
    "straddle": 1,
    "righting": 1,
    "crouch_drop": 1,
}


@dataclass
class LowLevelConfig:
    """The parameters of the 50 Hz whole-body controller.

    Args:
        network: These are the sizes of the low-level actor.
        ik: These are the parameters of the inverse kinematics with which the arm follows a gripper goal.
        joint_commands: If true, the arm is commanded with joint positions, as in SLIM. Otherwise it is commanded with
            a gripper goal, as in VBC.
        reference: If true, the leg actions are residuals on a feed-forward trot and crouch. Otherwise they are offsets
            from the default pose.
        action_scale: A unit action changes a leg's joint target by this angle, in rad.
        gait_frequency: The trot runs at this many cycles per second.
        step_height: The reference trot lifts each foot by this height, in m.
        straddle: The reference puts the feet this far outside the thighs, in m.
        righting: This is the gain with which the reference extends the legs against a tilt of the trunk.
        crouch_below: The robot starts to crouch for gripper goals under this height, in m.
        crouch_drop: For a goal on the floor, the reference lowers the trunk by this distance, in m.
        crouch_pitch: For a goal on the floor, the reference pitches the trunk nose-down by this angle, in rad.
    """

    network: LowLevelActorConfig = field(default_factory=LowLevelActorConfig)
    ik: InverseKinematicsConfig = field(default_factory=InverseKinematicsConfig)
    joint_commands: bool = False
    reference: bool = True
    action_scale: float = 0.15
    gait_frequency: float = 2.5
    step_height: float = 0.1
    straddle: float = 0.04
    righting: float = 1.5
    crouch_below: float = 0.45
    crouch_drop: float = 0.13
    crouch_pitch: float = 0.26

    def compute_scaled_fields(self, scale: RobotScaleFactors) -> dict[str, Any]:
        """Return the fields that depend on the robot's size; see `scale_config_to_robot`."""
        scaled = {name: getattr(self, name) * scale.leg_length**power for name, power in LEG_LENGTH_EXPONENTS.items()}
        scaled["crouch_below"] = self.crouch_below * scale.shoulder_height
        return scaled
