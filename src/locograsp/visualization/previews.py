"""Still images in which a person checks an imported object or robot."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw

from locograsp.objects.asset import ObjectAsset
from locograsp.rendering.lighting import compute_illumination
from locograsp.rendering.rasterizer import compute_relative_transform, rasterize_triangles
from locograsp.rendering.triangle_buffer import compute_unit_normals
from locograsp.rendering.video_renderer import SUN_DIRECTION_W, compute_look_at_transform
from locograsp.tasks.presentation import TaskPresenter
from locograsp.tasks.task import Task
from locograsp.visualization.scene_rendering import compute_frame_height, create_scene_renderer, render_side_view

CAPTION_LEFT = 6  # pixels
CAPTION_TOP = 4  # pixels
CAPTION_FONT_SIZE = 15

ROBOT_VIEW_WIDTH = 640  # pixels
ROBOT_VIEW_OFFSET_W = (0.3, 0.0)  # m from the trunk, so that the arm is in view

OBJECT_VIEW_SIZE = 260  # pixels
OBJECT_OVERSAMPLING = 2
OBJECT_EYE_W = np.array((1.2, -3.0, 2.0))  # in units of the object's bounding radius
OBJECT_FOCAL_PER_WIDTH = 1.6
AMBIENT_INTENSITY = 0.65
SUN_INTENSITY = 0.35
MIN_PIECE_COLOR = (190, 90, 40)
MAX_PIECE_COLOR = (255, 170, 110)
BACKGROUND_LEVEL = 245


def concatenate_images(images_by_caption: Mapping[str, Image.Image]) -> Image.Image:
    """Return the images in one row, each with its caption in its top left corner."""
    width = sum(image.width for image in images_by_caption.values())
    height = max(image.height for image in images_by_caption.values())
    row = Image.new("RGB", (width, height))
    drawing = ImageDraw.Draw(row)
    left = 0
    for caption, image in images_by_caption.items():
        row.paste(image, (left, 0))
        drawing.text((left + CAPTION_LEFT, CAPTION_TOP), caption, "black", font_size=CAPTION_FONT_SIZE)
        left += image.width
    return row


def render_robot_preview(task: Task, presenter: TaskPresenter) -> Image.Image:
    """Return a side view of the robot in the first world of `task`, followed by the view from each of its cameras."""
    robot = task.articulation.robot
    renderer = create_scene_renderer(task.sim, presenter.describe_scene(task))
    center_xy_w = task.articulation.qpos[0, :2].cpu().numpy() + ROBOT_VIEW_OFFSET_W
    side_view = render_side_view(renderer, robot, center_xy_w, ROBOT_VIEW_WIDTH)
    size = (ROBOT_VIEW_WIDTH, compute_frame_height(ROBOT_VIEW_WIDTH))
    return concatenate_images({robot.name: side_view} | presenter.render_camera_views(task, renderer, size))


def render_pose_preview(assets: Sequence[ObjectAsset], probabilities: Sequence[float], chosen_number: int) -> bytes:
    """Return a PNG file that shows one object in each of its stable poses.

    Args:
        assets: The object in each stable pose.
        probabilities: The fraction of drops that end in each pose.
        chosen_number: The number of the pose to mark as chosen. The captions number the poses from 1.
    """
    bounding_radius = float(np.linalg.norm(assets[0].triangles, axis=-1).max())
    images = {}
    for number, (asset, probability) in enumerate(zip(assets, probabilities, strict=True), 1):
        caption = f"{number}: {probability:.0%} of drops"
        if number == chosen_number:
            caption += ", chosen"
        images[caption] = _render_object(asset, bounding_radius)
    png_file = io.BytesIO()
    concatenate_images(images).save(png_file, "PNG")
    return png_file.getvalue()


def _render_object(asset: ObjectAsset, bounding_radius: float) -> Image.Image:
    triangles = asset.triangles
    size = OBJECT_OVERSAMPLING * OBJECT_VIEW_SIZE
    camera_transform = compute_look_at_transform(bounding_radius * OBJECT_EYE_W, np.zeros(3))
    object_to_camera = np.empty((3, 4))
    compute_relative_transform(camera_transform, np.eye(3, 4), object_to_camera)
    depth = np.zeros((size, size), np.float32)
    triangle_ids = np.zeros((size, size), np.int32)
    whole_image = (0, size - 1, 0, size - 1)
    focal = OBJECT_FOCAL_PER_WIDTH * size
    rasterize_triangles(triangles, 0, len(triangles), object_to_camera, focal, whole_image, depth, triangle_ids)
    pixels = np.where(depth[..., None] > 0, _shade_triangles(asset)[triangle_ids], BACKGROUND_LEVEL)
    return Image.fromarray(pixels.astype(np.uint8)).reduce(OBJECT_OVERSAMPLING)


def _shade_triangles(asset: ObjectAsset) -> np.ndarray:
    """Return each triangle's color from 0 to 255, `(triangles, 3)`. Each convex piece has its own base color."""
    piece_colors = np.random.default_rng(0).uniform(MIN_PIECE_COLOR, MAX_PIECE_COLOR, (len(asset.pieces), 3))
    triangle_counts = [2 * len(vertices) - 4 for vertices in asset.pieces]  # by Euler's polyhedron formula
    sun_cosines = compute_unit_normals(asset.triangles) @ SUN_DIRECTION_W
    illumination = compute_illumination(AMBIENT_INTENSITY, SUN_INTENSITY, sun_cosines)
    return np.repeat(piece_colors, triangle_counts, axis=0) * illumination[:, None]
