"""The still images of objects and robots."""

import io

import numpy as np
from PIL import Image

import locograsp
from locograsp.tasks.registry import get_task_definition
from locograsp.visualization.previews import render_pose_preview, render_robot_preview


def test_a_pose_preview_has_the_object_at_the_center_of_each_image(objects):
    png = render_pose_preview([objects[0], objects[0]], [0.75, 0.25], 1)
    pixels = np.asarray(Image.open(io.BytesIO(png)), int)
    assert pixels.shape == (260, 520, 3)
    for red, _, blue in pixels[130, (130, 390)]:
        assert red > blue + 30


def test_a_robot_preview_has_a_side_view_and_one_image_per_camera(teacher, objects):
    task = locograsp.make_task(teacher, objects=objects[:1])
    image = render_robot_preview(task, get_task_definition(teacher.task_id).presenter)
    assert image.size == (3 * 640, 360)
    assert np.asarray(image)[:, :640].std() > 15
