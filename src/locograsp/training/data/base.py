"""The base class of the DataModules. One epoch is one batch, so `max_epochs` counts iterations."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from lightning import LightningDataModule
from tensordict import TensorDictBase

from locograsp.tasks.stages import StageDefinition

TRAINING_SEED_OFFSET = 1 << 20  # Training adds this to its seeds, so evaluation's smaller seeds are unseen.


class SingleBatchLoader:
    """A loader of length 1. Lightning prefetches from a loader without a length, which makes rollouts off-policy."""

    def __init__(self, make_batch: Callable[[], TensorDictBase]) -> None:
        """Call `make_batch` once per epoch."""
        self.make_batch = make_batch

    def __len__(self) -> int:
        """Return 1."""
        return 1

    def __iter__(self) -> Iterator[TensorDictBase]:
        """Yield a new batch."""
        yield self.make_batch()


class StageDataModule(LightningDataModule):
    """Supplies the batches of one stage.

    Lightning would store a `state_dict` under the name of the class. The stage stores `get_run_state` under a fixed key
    instead.

    Attributes:
        definition: The stage's registration.
        step_count: The number of environment steps or samples so far, over all ranks and all resumes of the run.
        collection_time_s: The time that the latest batch took to collect, in s.
    """

    def __init__(self, definition: StageDefinition, seed: int) -> None:
        """Start the step count at 0."""
        super().__init__()
        self.definition = definition
        self.seed = seed
        self.step_count = 0
        self.collection_time_s = 0.0

    def pop_metrics(self) -> dict[str, float]:
        """Return the metrics of the batches since the last call."""
        return {}

    def get_run_state(self) -> dict[str, Any]:
        """Return what a resumed run needs, as plain values and tensors."""
        return {"step_count": self.step_count}

    def load_run_state(self, state: Mapping[str, Any]) -> None:
        """Continue from the result of `get_run_state`."""
        self.step_count = state["step_count"]
