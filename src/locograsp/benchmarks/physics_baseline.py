"""The upper limit of any task's speed: bare `mujoco.batch`, which repeats the physics steps that the task took."""

import time

import numpy as np
from torch import Tensor

from locograsp.sim.backends.cpu import CpuSimulator
from locograsp.sim.simulator import Simulator


class PhysicsRecorder:
    """Stores the state and the controls at the start of each `step` of a simulator, until `measure_replay_time`."""

    def __init__(self, sim: Simulator) -> None:
        """Start recording `sim`, which must be the CPU engine."""
        assert isinstance(sim, CpuSimulator)
        self._sim = sim
        self._step_calls: list[tuple[np.ndarray, int]] = []  # the batch's state and the number of substeps
        sim.step = self._record_step  # type: ignore[method-assign]

    def measure_replay_time(self) -> float:
        """Stop recording, and return the time that `Batch.step` alone takes for the recorded steps, in s.

        The worlds are left in the state that they had before this call.
        """
        del self._sim.step
        batch = self._sim.batch
        current_state = batch.state.copy()
        total_time_s = 0.0
        for state, substeps in self._step_calls:
            batch.state[:] = state
            start_time = time.perf_counter()
            batch.step(nstep=substeps)
            total_time_s += time.perf_counter() - start_time
        batch.state[:] = current_state
        return total_time_s

    def _record_step(self, substeps: int, world_ids: Tensor | None = None) -> None:
        self._step_calls.append((self._sim.batch.state.copy(), substeps))
        CpuSimulator.step(self._sim, substeps, world_ids)
