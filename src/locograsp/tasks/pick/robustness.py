"""The pick task's conditions of `eval --stress`. Each is harder than the protocol in one respect."""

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

# The values suit the B1 with its Z1. They are scaled to another robot together with the protocol.
ROBUSTNESS_CONDITIONS = COMMON_CONDITIONS | {
    "latency": RobustnessCondition(LATENCY_DESCRIPTION, {"sight": LATE_IMAGES, "randomisation": SLOW_LEGS}),
    "depth": RobustnessCondition(
        "20 mm of noise, and holes in half the pixels",
        {"sight": {"depth_noise": 0.02, "hole_share": 0.5}},
    ),
    "masks": RobustnessCondition("30% of masks lost", {"sight": {"lost_share": 0.3}}),
    "cameras": RobustnessCondition(CAMERAS_DESCRIPTION, {"sight": DISPLACED_CAMERAS}),
    "payload": RobustnessCondition("15-25 kg on a B1", {"randomisation": {"payload": (15, 25)}}),
    "friction": LOW_FRICTION,
    "mass": RobustnessCondition("Objects of 0.2-1 kg for a Z1", {"variety": {"heavy_share": 1.0}}),
    "rough": RobustnessCondition("Bumps of 4 cm, up and down, for a B1", {"variety": {"rough_share": 1.0}}),
    "moved": RobustnessCondition("The object is moved 2-6 s in, unless gripped", {"relocation_share": 1.0}),
    "neighbours": RobustnessCondition(
        "A carton and a can, 2-10 cm from the object",
        {"variety": {"crowded_share": 1.0}},
    ),
    "legs": RobustnessCondition("A thin top on four legs", {"variety": {"legged_share": 1.0}}),
    "starts": RobustnessCondition(
        "0.5-2.5 m from the table, up to 30 degrees off",
        {"variety": {"wide_share": 1.0}},
    ),
}
