"""The interface through which `locograsp bench` times a task's renderer against a baseline."""

from collections.abc import Callable
from typing import NamedTuple, Protocol


class RenderCalls(NamedTuple):
    """Two calls that render the same frames. Their inputs are already computed, so that only rendering is timed.

    Attributes:
        frame_count: The number of frames that each call renders.
        render_frames: Calls the task's renderer.
        render_baseline_frames: Calls the baseline.
    """

    frame_count: int
    render_frames: Callable[[], object]
    render_baseline_frames: Callable[[], object]


class RenderBenchmark(Protocol):
    """The renderer and the baseline of one environment."""

    def prepare_calls(self) -> RenderCalls:
        """Return the calls that render the current state of all worlds."""
