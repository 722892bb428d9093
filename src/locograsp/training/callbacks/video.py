"""Sends videos of the policy to TensorBoard during a run."""

import io
from dataclasses import replace
from itertools import islice
from typing import override

from lightning import Callback, LightningModule, Trainer
from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard import SummaryWriter

from locograsp.training.data.base import TRAINING_SEED_OFFSET
from locograsp.training.stages.base import RolloutStage
from locograsp.visualization.video import FRAME_RATE, render_episode

VIDEO_WIDTH = 320  # pixels
MAX_VIDEO_DURATION_S = 10
RGB_COLORSPACE = 3  # TensorBoard's code


class VideoCallback(Callback):
    """Renders the start of an episode as an animated GIF for TensorBoard's Images tab."""

    def __init__(self, stage: RolloutStage, writer: SummaryWriter, video_count: int) -> None:
        """Write `video_count` videos of the policy of `stage`, evenly spaced over the run."""
        self.stage = stage
        self.writer = writer
        self.video_count = video_count

    @override
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert trainer.max_epochs is not None
        epoch = trainer.current_epoch
        written_count = epoch * self.video_count // trainer.max_epochs
        expected_count = (epoch + 1) * self.video_count // trainer.max_epochs
        if expected_count > written_count:
            self._write_video(TRAINING_SEED_OFFSET + epoch)

    def _write_video(self, seed: int) -> None:
        stage = self.stage
        task = stage.make_task(replace(stage.data.sim, engine="cpu"), 1, seed)
        frames = list(islice(render_episode(task, stage.policy, VIDEO_WIDTH), MAX_VIDEO_DURATION_S * FRAME_RATE))
        gif = io.BytesIO()
        frames[0].save(gif, "GIF", save_all=True, append_images=frames[1:], duration=1000 / FRAME_RATE, loop=0)
        # `add_video` writes the same summary, but needs moviepy.
        image = Summary.Image(
            height=frames[0].height,
            width=frames[0].width,
            colorspace=RGB_COLORSPACE,
            encoded_image_string=gif.getvalue(),
        )
        summary = Summary(value=[Summary.Value(tag="rollout", image=image)])
        assert self.writer.file_writer is not None
        self.writer.file_writer.add_summary(summary, stage.data.step_count)
