"""Renders one episode of a one-world task with its camera views inset, and writes video files."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import imageio.v2 as imageio
import numpy as np
from PIL import Image, ImageDraw

from locograsp.control.types import DECISION_PERIOD
from locograsp.errors import InputError
from locograsp.policies.policy import Policy
from locograsp.rendering.video_renderer import VideoRenderer
from locograsp.tasks.presentation import TaskPresenter
from locograsp.tasks.registry import get_task_definition
from locograsp.tasks.task import Task
from locograsp.visualization.scene_rendering import compute_frame_height, create_scene_renderer, render_side_view
from locograsp.visualization.stepping import EpisodeStepper
from locograsp_deploy.common.files import write_atomically

FRAME_RATE = round(1 / DECISION_PERIOD)  # frames per second
DEFAULT_WIDTH = 640  # pixels
WRITER_OPTIONS: dict[str, dict[str, Any]] = {
    ".mp4": {"fps": FRAME_RATE, "macro_block_size": 2, "quality": 7},
    ".gif": {"duration": 1000 / FRAME_RATE, "loop": 0},
}

# The layout of a frame. Positions and margins are in pixels.
CAPTION_POSITION = (8, 4)
CAPTION_FONT_PER_WIDTH = 0.025
INSET_SIZE_DIVISOR = 4
INSET_MARGIN = 4
INSET_LABEL_INDENT = 3
INSET_FONT_PER_WIDTH = 0.01875


def compute_steps_per_frame(task: Task) -> int:
    """Return the number of steps of `task` between two frames of a real-time video."""
    return max(round(1 / (FRAME_RATE * task.step_period_s)), 1)


def render_episode(task: Task, policy: Policy, width: int = DEFAULT_WIDTH) -> Iterator[Image.Image]:
    """Reset a one-world `task`, run `policy` until the episode ends, and yield frames at `FRAME_RATE`.

    The frames are 16:9 and `width` pixels wide. `task` must be of the kind that `policy` was trained for.
    """
    presenter = get_task_definition(policy.task_id).presenter
    stepper = EpisodeStepper(task, policy)
    renderer = create_scene_renderer(task.sim, presenter.describe_scene(task))
    steps_per_frame = compute_steps_per_frame(task)
    yield _render_frame(task, presenter, renderer, width)
    while not stepper.is_done:
        stepper.step_with_policy()
        if task.steps[0] % steps_per_frame == 0:
            yield _render_frame(task, presenter, renderer, width)


def check_video_path(path: Path) -> None:
    """Raise InputError unless the suffix of `path` is that of a supported video format."""
    if path.suffix.lower() not in WRITER_OPTIONS:
        raise InputError(f"cannot write a video to {path}; end its name with {' or '.join(WRITER_OPTIONS)}")


def write_video(path: Path, frames: Iterable[Image.Image]) -> None:
    """Write `frames` atomically to an MP4 or GIF file at `FRAME_RATE`. The path is checked before the first frame."""
    check_video_path(path)
    options = WRITER_OPTIONS[path.suffix.lower()]
    with write_atomically(path) as temporary_path, imageio.get_writer(temporary_path, **options) as writer:
        for frame in frames:
            writer.append_data(np.asarray(frame))  # type: ignore[attr-defined]


def _render_frame(task: Task, presenter: TaskPresenter, renderer: VideoRenderer, width: int) -> Image.Image:
    frame = render_side_view(renderer, task.articulation.robot, presenter.get_video_center(task), width)
    inset_width = width // INSET_SIZE_DIVISOR
    _paste_insets(
        frame, presenter.render_camera_views(task, renderer, (inset_width, compute_frame_height(inset_width)))
    )
    caption = presenter.describe_scene(task).caption
    ImageDraw.Draw(frame).text(CAPTION_POSITION, caption, "black", font_size=CAPTION_FONT_PER_WIDTH * width)
    return frame


def _paste_insets(frame: Image.Image, views: Mapping[str, Image.Image]) -> None:
    """Paste the labeled `views` in a column along the right edge of `frame`."""
    drawing = ImageDraw.Draw(frame)
    font_size = INSET_FONT_PER_WIDTH * frame.width
    top = INSET_MARGIN
    for label, view in views.items():
        left = frame.width - view.width - INSET_MARGIN
        frame.paste(view, (left, top))
        label_position = (left + INSET_LABEL_INDENT, top)
        drawing.text(label_position, label, "white", font_size=font_size, stroke_width=1, stroke_fill="black")
        top += view.height + INSET_MARGIN
