"""Video clips of recorded episodes."""

import math
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from PIL import Image, ImageDraw

from locograsp.tasks.presentation import TaskPresenter
from locograsp.visualization.episode_recorder import RecordedEpisode
from locograsp.visualization.scene_rendering import create_scene_renderer, render_side_view
from locograsp.visualization.video import CAPTION_POSITION, compute_steps_per_frame, write_video

MAX_FRAME_COUNT = 90
FRAME_WIDTH = 480  # pixels
CAPTION_FONT_SIZE = 16


class Clip(NamedTuple):
    """An MP4 file's content, and the simulated seconds that it shows per second of playback."""

    mp4: bytes
    speed: int


def render_clip(recorded: RecordedEpisode, presenter: TaskPresenter) -> Clip:
    """Render an episode at the lowest whole multiple of real time that needs at most `MAX_FRAME_COUNT` frames."""
    speed = math.ceil(len(recorded.body_poses) / (compute_steps_per_frame(recorded.task) * MAX_FRAME_COUNT))
    with TemporaryDirectory() as directory:
        path = Path(directory) / "clip.mp4"
        write_video(path, _render_frames(recorded, presenter, speed))
        return Clip(path.read_bytes(), speed)


def _render_frames(recorded: RecordedEpisode, presenter: TaskPresenter, speed: int) -> Iterator[Image.Image]:
    task = recorded.task
    renderer = create_scene_renderer(task.sim, recorded.scene)
    for step_index in range(0, len(recorded.body_poses), speed * compute_steps_per_frame(task)):
        body_poses = recorded.body_poses[step_index].astype(float)
        center_xy_w = body_poses[task.articulation.trunk.id, :2] + presenter.clip_center_offset_w
        frame = render_side_view(renderer, task.articulation.robot, center_xy_w, FRAME_WIDTH, body_poses)
        caption = f"{step_index * task.step_period_s:.1f} s, {speed}x real time"
        ImageDraw.Draw(frame).text(CAPTION_POSITION, caption, "black", font_size=CAPTION_FONT_SIZE)
        yield frame
