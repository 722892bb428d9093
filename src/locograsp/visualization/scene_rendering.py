"""Renders a task's scene from outside the robot."""

import numpy as np
from PIL import Image

from locograsp.rendering.video_renderer import VideoRenderer, compute_look_at_transform
from locograsp.robots import Robot
from locograsp.sim.simulator import Simulator
from locograsp.tasks.presentation import SceneDescription

# The side view of a robot whose standing height is `REFERENCE_HEIGHT_M`. A smaller robot is viewed from nearer.
REFERENCE_HEIGHT_M = 0.55
CENTER_HEIGHT_M = 0.6
EYE_OFFSET_W = np.array((1.1, -2.6, 0.9))  # m from the center of the view
EYE_DISTANCE_EXPONENT = 0.4
FOCAL_PER_WIDTH = 0.95


def compute_frame_height(width: int) -> int:
    """Return the height of a 16:9 image that is `width` pixels wide."""
    return width * 9 // 16


def create_scene_renderer(sim: Simulator, scene: SceneDescription) -> VideoRenderer:
    """Write the body colors of `scene` to the model of `sim`, and return a renderer of its first world."""
    model = sim.model
    for body_name, color in scene.body_colors.items():
        model.geom_rgba[model.geom_bodyid == model.body(body_name).id, :3] = color
    return VideoRenderer(sim, 0, scene.target_body, scene.object_asset)


def render_side_view(
    renderer: VideoRenderer, robot: Robot, center_xy_w: np.ndarray, width: int, body_poses: np.ndarray | None = None
) -> Image.Image:
    """Update the scene of `renderer`, and return a 16:9 image of it from the side.

    Args:
        renderer: The renderer of the scene.
        robot: The robot, whose size sets the camera's height and distance.
        center_xy_w: The x and y that the camera looks at, in the world frame, in m.
        width: The image's width in pixels.
        body_poses: The pose of every body in the world frame, `(bodies, 7)`, or None for the simulator's.
    """
    scale = robot.legs.standing_height / REFERENCE_HEIGHT_M
    center_w = np.append(center_xy_w, CENTER_HEIGHT_M * scale)
    renderer.update_scene(center_w, body_poses)
    eye_w = center_w + EYE_OFFSET_W * scale**EYE_DISTANCE_EXPONENT
    camera_transform = compute_look_at_transform(eye_w, center_w)
    return renderer.render_image(camera_transform, FOCAL_PER_WIDTH * width, width, compute_frame_height(width))
