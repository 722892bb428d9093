"""Compiles the hot paths of a run."""

from typing import override

from lightning import Callback, LightningModule, Trainer
from tqdm import tqdm

from locograsp.training.stages.base import RolloutStage
from locograsp.utils import distributed
from locograsp.utils.compilation import compile_methods

MIN_REMAINING_ITERATIONS = 30  # With fewer, compiling takes longer than it saves.


class CompileCallback(Callback):
    """Compiles the learners and the task after the first iteration, so that a run shows at once that it works."""

    def __init__(self, stage: RolloutStage) -> None:
        """Compile the methods of `stage` and of its task."""
        self.stage = stage
        self._compile_epoch = 0

    @override
    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._compile_epoch = trainer.current_epoch + 1

    @override
    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert trainer.max_epochs is not None
        remaining_iterations = trainer.max_epochs - trainer.current_epoch
        if trainer.current_epoch != self._compile_epoch or remaining_iterations < MIN_REMAINING_ITERATIONS:
            return
        if distributed.get_rank() == 0:
            tqdm.write("Compiling kernels, which takes up to a minute or two the first time")
        for learner in self.stage.list_learners():
            compile_methods(learner)
        compile_methods(self.stage.data.task)
