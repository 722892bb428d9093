"""The conditions of `eval --stress`, and the parts of conditions, that several tasks share."""

import math

from locograsp.tasks.definition import Overrides, RobustnessCondition

# Overrides of a `CameraRandomizationConfig`.
LATE_IMAGES: Overrides = {"latency": (0.18, 0.24)}
DISPLACED_CAMERAS: Overrides = {"shift": 0.03, "turn": math.radians(6)}

# Overrides of a `RandomizationConfig`.
SLOW_LEGS: Overrides = {"leg_delay": (0.02, 0.04)}

LATENCY_DESCRIPTION = "Images 180-240 ms late, leg targets 20-40 ms"
CAMERAS_DESCRIPTION = "Misplaced by up to 3 cm and 6 degrees"

COMMON_CONDITIONS = {
    "protocol": RobustnessCondition("No change", {}),
    "double": RobustnessCondition(
        "Twice every noise, delay and camera fault",
        {"randomisation": {"harsh_share": 1.0}},
    ),
}
LOW_FRICTION = RobustnessCondition(
    "0.25-0.4 on the floor, 0.5-0.8 in the jaws",
    {"randomisation": {"friction": (0.25, 0.4)}, "grip_friction": (0.5, 0.8)},
)
