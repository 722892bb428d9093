"""The configuration of the place task."""

from dataclasses import dataclass, field

from locograsp.control.types import CONTROL_PERIOD
from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.tasks.camera_randomization import CameraRandomizationConfig
from locograsp.tasks.place.layouts import LAYOUTS
from locograsp.tasks.place.scene import CUBE_MASS, OBJECT_SHAPES
from locograsp.tasks.place.visual_randomization import VisualRandomizationConfig
from locograsp.tasks.randomization import RandomizationConfig
from locograsp.tasks.sampling import Range, check_ranges

RENDERERS = ("raster", "opengl")
PAYLOAD_RANGE = (0.0, 1.5)  # kg


@dataclass
class PlaceConfig:
    """The pick-and-place task. The defaults are the evaluation protocol's.

    Args:
        randomisation: The domain randomization of the robot and the ground.
        viewpoint: The errors in the camera's extrinsics, and its latency.
        looks: The visual randomization of object colors, floors, lighting, background and the image sensor.
        layout: The arrangement of the cubes and baskets, which is `standard` or `cluttered`.
        shape: The shape of both graspable objects, which is `cube`, `cylinder` or `bar`.
        renderer: The renderer of the student's images, which is `raster` or `opengl`.
        tasks: The number of placements in one episode. After each, the cube is put back on the floor.
        time_limit: The time limit of each placement, in s.
        grip_friction: The range of the cubes' friction coefficient.
        mount_shift: The half-width of the error in the arm mount's position along each axis, in m.
        mount_turn: The half-width of the error in the arm mount's yaw, in rad.
        target_noise: The standard deviation of the noise that is added to each arm joint target, in rad.
        nudge_share: The fraction of episodes in which the cube is moved by up to 4 cm as the gripper approaches it.
        knock_share: The fraction of episodes in which the cube is knocked out of the gripper once.
        cube_mass: The mass of each cube, in kg.
        measure_motion: Whether to measure torque saturation, foot slip and gripper toggles, as evaluation does.
        rewards: The weights per step that replace the default ones, by the name of the reward term.
    """

    randomisation: RandomizationConfig = field(default_factory=lambda: RandomizationConfig(payload=PAYLOAD_RANGE))
    viewpoint: CameraRandomizationConfig = field(default_factory=CameraRandomizationConfig)
    looks: VisualRandomizationConfig = field(default_factory=VisualRandomizationConfig)
    layout: str = "standard"
    shape: str = "cube"
    renderer: str = "raster"
    tasks: int = 1
    time_limit: float = 90.0
    grip_friction: Range = (1.0, 1.5)
    mount_shift: float = 0.0
    mount_turn: float = 0.0
    target_noise: float = 0.0
    nudge_share: float = 0.0
    knock_share: float = 0.0
    cube_mass: float = CUBE_MASS
    measure_motion: bool = False
    rewards: dict[str, float] = field(default_factory=dict)

    def check_values(self) -> None:
        """Raise InputError for the first field whose value is invalid."""
        check_ranges(self)
        self.looks.check_values()
        if self.layout not in LAYOUTS:
            raise make_unknown_choice_error("layout", self.layout, LAYOUTS)
        if self.shape not in OBJECT_SHAPES:
            raise make_unknown_choice_error("shape", self.shape, OBJECT_SHAPES)
        if self.renderer not in RENDERERS:
            raise make_unknown_choice_error("renderer", self.renderer, RENDERERS)
        if self.tasks < 1:
            raise InputError(f"tasks must be >= 1, got {self.tasks}")
        if self.time_limit < CONTROL_PERIOD:
            raise InputError(f"time_limit must be >= {CONTROL_PERIOD} s, got {self.time_limit}")
        if self.target_noise < 0:
            raise InputError(f"target_noise must be >= 0, got {self.target_noise}")
