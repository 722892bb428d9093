"""The configuration of the pick task."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from locograsp.control.types import DECIMATION
from locograsp.errors import InputError
from locograsp.robots.scaling import RobotScaleFactors, scale_range
from locograsp.tasks.pick.depth_sensor import DepthSensorConfig
from locograsp.tasks.pick.scene import TABLE_HALF_SIZE
from locograsp.tasks.pick.scene_randomization import SceneRandomizationConfig
from locograsp.tasks.randomization import RandomizationConfig, collapse_range
from locograsp.tasks.sampling import Range, check_ranges


@dataclass
class PickConfig:
    """The pick task. The defaults are the evaluation protocol's.

    Args:
        randomisation: The domain randomization of the robot and the ground.
        sight: The errors of the depth cameras and of the target's mask.
        variety: The scene randomization beyond the protocol.
        table_height: The range of the table's height, in m.
        start_distance: The initial distance from the trunk to the table's near edge, in m.
        start_offset: The half-width of the trunk's initial offset, both forward and sideways, in m.
        start_heading: The half-width of the trunk's initial yaw, in rad.
        object_along: The range of the object's offset from the table's center, away from the robot, in m.
        object_across: The range of the object's sideways offset from the table's center, in m.
        working_distance: The distance from the arm's mount to the object that the rewards favor, in m.
        grip_friction: The range of the object's friction coefficient. The jaws' coefficient, 1.5, limits its effect.
        table_friction: The range of the friction coefficient between the table and whatever touches it.
        control_ratio: The minimum and maximum decimation, which is the number of low-level steps per high-level step.
        relocation_share: The fraction of episodes in which the object is moved once, so the policy learns to retry.
        delay_from: The fraction of training after which actions reach the low level one step late.
        early_speed: The factor on the maximum forward speed at the start of training.
        early_speed_until: The fraction of training at which the factor `early_speed` has decreased to 1.
        slowing_from: The fraction of training after which a low speed near the object is rewarded.
        measure_motion: If true, torque saturation, foot slip, impacts and gripper toggles are summed, as in evaluation.
        rewards: The weights per step that replace the default ones, by the name of the reward term.
    """

    randomisation: RandomizationConfig = field(default_factory=RandomizationConfig)
    sight: DepthSensorConfig = field(default_factory=DepthSensorConfig)
    variety: SceneRandomizationConfig = field(default_factory=SceneRandomizationConfig)
    table_height: Range = (0.0, 0.6)
    start_distance: float = 1.0
    start_offset: float = 0.2
    start_heading: float = 0.16
    object_along: Range = (-0.15, 0.15)
    object_across: Range = (-0.1, 0.1)
    working_distance: float = 0.6
    grip_friction: Range = (1.0, 1.5)
    table_friction: Range = (0.4, 0.8)
    control_ratio: tuple[int, int] = (DECIMATION, DECIMATION)
    relocation_share: float = 0.0
    delay_from: float = 0.0
    early_speed: float = 1.0
    early_speed_until: float = 0.5
    slowing_from: float = 0.0
    measure_motion: bool = False
    rewards: dict[str, float] = field(default_factory=dict)

    def check_values(self) -> None:
        """Raise InputError if a range is reversed, or if `control_ratio` allows a step without physics."""
        check_ranges(self)
        min_decimation, max_decimation = self.control_ratio
        if min_decimation < 1:
            raise InputError(f"control_ratio is {list(self.control_ratio)}; its lower bound must be at least 1")
        if min_decimation > max_decimation:
            raise InputError(f"control_ratio is {list(self.control_ratio)}; give the lower bound first")

    def compute_scaled_fields(self, scale: RobotScaleFactors) -> dict[str, Any]:
        """Return the fields that depend on the robot's size; see `scale_config_to_robot`."""
        # The object's distance from the table's near edge is scaled, because that edge must clear the robot's nose.
        half_length = TABLE_HALF_SIZE[0]
        object_along = tuple((half_length + x) * scale.nose_clearance - half_length for x in self.object_along)
        return {
            "randomisation": replace(self.randomisation, **self.randomisation.compute_scaled_fields(scale)),
            "variety": replace(self.variety, **self.variety.compute_scaled_fields(scale)),
            "table_height": scale_range(self.table_height, scale.shoulder_height),
            "start_distance": scale.dimensions.front_x_h + self.start_distance - scale.reference_dimensions.front_x_h,
            "object_along": object_along,
            "working_distance": self.working_distance * scale.arm_reach,
        }

    def simplify_physics(self) -> Self:
        """Return a copy that every engine can run: the floor is flat, and each friction is the middle of its range."""
        return replace(
            self,
            randomisation=self.randomisation.fix_friction(),
            variety=replace(self.variety, rough_share=0.0),
            grip_friction=collapse_range(self.grip_friction),
            table_friction=collapse_range(self.table_friction),
        )
