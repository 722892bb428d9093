"""The `Simulator` protocol on CPU threads, through `mujoco.batch`."""

import warnings
from typing import override

import mujoco
import numpy as np
import torch
from mujoco.batch import Batch, SimulationError
from torch import Tensor

from locograsp.sim.simulator import DIVERGENCE_SPEED, Simulator
from locograsp.utils.devices import CPU

_DIVERGENCE_WARNINGS = [
    mujoco.mjtWarning.mjWARN_BADQPOS.value,
    mujoco.mjtWarning.mjWARN_BADQVEL.value,
    mujoco.mjtWarning.mjWARN_BADQACC.value,
    mujoco.mjtWarning.mjWARN_BADCTRL.value,
]
_WARNING_COUNT_COLUMN = 1  # `number` in `mjWarningStat`


def _convert_ids_to_numpy(world_ids: Tensor | None) -> np.ndarray | None:
    return None if world_ids is None else world_ids.numpy()


class CpuSimulator(Simulator):
    """MuJoCo on CPU threads. Floating-point fields are float64.

    Attributes:
        batch: MuJoCo's batch of worlds, whose memory the returned tensors share.
    """

    def __init__(self, model: mujoco.MjModel, num_worlds: int, thread_count: int) -> None:
        """Create `num_worlds` copies of `model`, which `thread_count` threads step."""
        self.model = model
        self.num_worlds = num_worlds
        self.device = CPU
        self.batch = Batch(model, num_worlds, thread_count)
        self._diverged = np.zeros(num_worlds, bool)

    @override
    def get_data_field(self, name: str) -> Tensor:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            return torch.from_numpy(self.batch.bind(name))

    @override
    def get_model_field(self, name: str) -> Tensor:
        return torch.from_numpy(self.batch.expand(name))

    @override
    def update_constants(self, world_ids: Tensor) -> None:
        self.batch.set_const(world_ids.numpy())

    @override
    def reset(self, world_ids: Tensor) -> None:
        self.batch.reset(world_ids.numpy(), stage=mujoco.mjtStage.mjSTAGE_NONE)
        self._diverged[world_ids.numpy()] = False

    @override
    def forward(self, world_ids: Tensor | None = None) -> None:
        self.batch.forward(_convert_ids_to_numpy(world_ids))

    @override
    def step(self, substeps: int, world_ids: Tensor | None = None) -> None:
        try:
            self.batch.step(_convert_ids_to_numpy(world_ids), substeps)
        except SimulationError as error:
            self._diverged[error.ids] = True
        too_fast = self._get_overspeed_mask()
        if too_fast.any():
            self._diverged |= too_fast
            self.batch.reset(too_fast)

    @override
    def get_diverged_mask(self) -> Tensor:
        has_warning = self.batch.warning[:, _DIVERGENCE_WARNINGS, _WARNING_COUNT_COLUMN].any(1)
        return torch.from_numpy(self._diverged | has_warning)

    def _get_overspeed_mask(self) -> np.ndarray:
        """Return which worlds have a `qvel` that is NaN or reaches `DIVERGENCE_SPEED`. MuJoCo's own limit is 1e10."""
        return ~(np.abs(self.batch.qvel).max(1) < DIVERGENCE_SPEED)
