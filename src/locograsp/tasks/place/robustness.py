"""The place task's conditions of `eval --stress`. Each is harder than the protocol in one respect."""

from locograsp.tasks.definition import RobustnessCondition
from locograsp.tasks.robustness import (
    CAMERAS_DESCRIPTION,
    COMMON_CONDITIONS,
    DISPLACED_CAMERAS,
    LATE_IMAGES,
    LATENCY_DESCRIPTION,
    LOW_FRICTION,
    SLOW_LEGS,
)

ROBUSTNESS_CONDITIONS = COMMON_CONDITIONS | {
    "latency": RobustnessCondition(LATENCY_DESCRIPTION, {"viewpoint": LATE_IMAGES, "randomisation": SLOW_LEGS}),
    "cameras": RobustnessCondition(CAMERAS_DESCRIPTION, {"viewpoint": DISPLACED_CAMERAS}),
    "payload": RobustnessCondition("1.5-3 kg", {"randomisation": {"payload": (1.5, 3)}}),
    "friction": LOW_FRICTION,
    "mass": RobustnessCondition("Cubes of 100 g", {"cube_mass": 0.1}),
    "moved": RobustnessCondition("The cube is nudged by up to 4 cm as the gripper comes", {"nudge_share": 1.0}),
}
