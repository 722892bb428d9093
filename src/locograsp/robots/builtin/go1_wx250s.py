"""SLIM's robot: a WidowX-250S on a Go1, with one RGB camera over the wrist. The positions are this project's."""

from dataclasses import replace

import mujoco

from locograsp.robots.builtin.go1 import GO1
from locograsp.robots.builtin.wx250s import METAL_COLOR, WX250S
from locograsp.robots.robot import ARM, PinholeCamera, Robot
from locograsp.robots.spec_builders import CAPSULE, add_visual_geom


def _build_arm_with_camera_bracket() -> mujoco.MjSpec:
    spec = WX250S.build_spec()
    add_visual_geom(spec.body("gripper_link"), CAPSULE, (0.004,), METAL_COLOR, fromto=(0.005, 0, 0.03, 0.002, 0, 0.085))
    return spec


# The fingertips are just below the image's center, so that a held cube does not occlude the upper half.
WRIST_CAMERA = PinholeCamera(
    "wrist", f"{ARM}gripper_link", pos=(0.02, 0, 0.085), rpy=(0, 0.66, 0), width=128, height=72
)

GO1_WX250S = Robot(
    name="go1_wx250s",
    legs=GO1,
    arm=replace(WX250S, build_spec=_build_arm_with_camera_bracket),
    mount=(0.03, 0, 0.057),
    cameras=(WRIST_CAMERA,),
    protocol_payload=1.5,
    protocol_bump_height=0.02,
)
