"""VBC's robot: a Z1 on a B1, with one camera on the head and one over the wrist. The positions are VBC's."""

from dataclasses import replace

import mujoco

from locograsp.robots.builtin.b1 import B1
from locograsp.robots.builtin.z1 import CHARCOAL, Z1
from locograsp.robots.robot import ARM, TRUNK, PinholeCamera, Robot
from locograsp.robots.spec_builders import CAPSULE, add_visual_geom


def _build_arm_with_camera_bracket() -> mujoco.MjSpec:
    spec = Z1.build_spec()
    add_visual_geom(spec.body("link06"), CAPSULE, (0.006,), CHARCOAL, fromto=(0.04, 0, 0, 0.08, 0.235, -0.03175))
    return spec


B1_Z1 = Robot(
    name="b1_z1",
    legs=B1,
    arm=replace(Z1, build_spec=_build_arm_with_camera_bracket),
    mount=(0.3, 0, 0.09),
    cameras=(
        PinholeCamera("head", TRUNK, pos=(0.425, 0.04, 0.12), rpy=(0, 0, 0)),
        PinholeCamera("wrist", f"{ARM}link06", pos=(0.0955, 0.22, -0.03175), rpy=(-1.57, 0, -0.87)),
    ),
)
