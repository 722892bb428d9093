"""Named replay buffers with uniform sampling."""

from collections.abc import Iterator, Mapping, Sequence

import torch
from tensordict import TensorDict, TensorDictBase
from torch import Tensor
from torchrl.data import LazyTensorStorage, ReplayBuffer

from locograsp.utils.devices import CPU

BATCHES_PER_SAMPLE = 8  # One call of a buffer serves this many batches, because each call has a fixed cost.
ReplayState = dict[str, dict[str, Tensor]]  # the columns of each buffer, oldest row first


class ReplayBuffers:
    """First-in, first-out buffers that are created by their first `add_rows`.

    Attributes:
        capacity: The maximum number of steps in each buffer.
        device: The device of the buffers that are created from now on.
        buffers: The buffers that hold any rows, by name.
    """

    def __init__(self, capacity: int) -> None:
        """Start with no buffers."""
        self.capacity = capacity
        self.device = CPU
        self.buffers: dict[str, ReplayBuffer] = {}
        self._saved_names: set[str] = set()

    def add_rows(self, name: str, rows: TensorDictBase, is_saved: bool = False) -> None:
        """Append to the buffer `name`.

        Args:
            name: The buffer's name.
            rows: Steps, `(count,)`, or sequences of steps, `(count, time)`.
            is_saved: Whether `get_state` includes the buffer. Only a buffer of single steps can be saved.
        """
        if not len(rows):
            return
        if is_saved:
            self._saved_names.add(name)
        if name not in self.buffers:
            steps_per_row = rows.numel() // len(rows)
            storage = LazyTensorStorage(self.capacity // steps_per_row, device=self.device)
            self.buffers[name] = ReplayBuffer(storage=storage)
        self.buffers[name].extend(rows.to(self.device))

    def sample_rows(self, name: str, count: int) -> TensorDictBase:
        """Return `count` rows of the buffer `name`, sampled with replacement."""
        return self.buffers[name].sample(count)

    def sample_stacked_batches(
        self, names: Sequence[str], batch_count: int, batch_size: int
    ) -> Iterator[dict[str, Tensor]]:
        """Yield `batch_count` batches of shape `(len(names), batch_size)`, with one row from each named buffer."""
        for row_count in split_sample_counts(batch_count, batch_size):
            samples = [self.sample_rows(name, row_count).to_dict() for name in names]
            for start in range(0, row_count, batch_size):
                rows = slice(start, start + batch_size)
                yield {key: torch.stack([sample[key][rows] for sample in samples]) for key in samples[0]}

    def get_state(self) -> ReplayState:
        """Return the contents of the saved buffers as plain tensors."""
        state = {}
        for name in sorted(self._saved_names):
            buffer = self.buffers[name]
            oldest_first = (torch.arange(len(buffer)) + buffer.write_count) % len(buffer)
            state[name] = buffer[oldest_first].to_dict()
        return state

    def load_state(self, state: Mapping[str, Mapping[str, Tensor]]) -> None:
        """Add the steps that `get_state` returned, or the newest ones if they exceed the capacity."""
        for name, columns in state.items():
            steps = TensorDict(dict(columns)).auto_batch_size_(1)
            self.add_rows(name, steps[-self.capacity :], is_saved=True)


def split_sample_counts(batch_count: int, batch_size: int) -> Iterator[int]:
    """Yield the number of rows to sample in each call, so that the calls together give `batch_count` batches."""
    for first_batch in range(0, batch_count, BATCHES_PER_SAMPLE):
        yield min(BATCHES_PER_SAMPLE, batch_count - first_batch) * batch_size
