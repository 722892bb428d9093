"""The `Simulator` protocol on MuJoCo Warp. Torch shares Warp's arrays, and each call launches a captured graph."""

import logging
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import override

import mujoco
import mujoco_warp as mjw
import torch
from torch import Tensor

from locograsp.errors import InputError
from locograsp.sim.backends.warp_scene import WarpScene
from locograsp.sim.simulator import DIVERGENCE_SPEED, Simulator

# `set_const` writes these model fields, so each world needs its own copy of them.
_DERIVED_MODEL_FIELDS = ("body_subtreemass", "body_invweight0", "dof_invweight0", "dof_length", "actuator_acc0")
# These data fields can still hold NaN after a diverged world has been reset.
_SANITIZED_DATA_FIELDS = ("xpos", "xquat", "sensordata", "qfrc_actuator")
# Each `SimConfig` setting sizes the buffers that raise these overflow flags.
_OVERFLOW_FLAGS = {
    "max_contacts": (
        mjw.OverflowType.BROADPHASE
        | mjw.OverflowType.NARROWPHASE
        | mjw.OverflowType.CCD
        | mjw.OverflowType.CONTACT_MATCH
    ),
    "max_constraints": mjw.OverflowType.NEFC | mjw.OverflowType.NJMAX_NNZ,
}
_MIN_CONTACT_BUFFER_WORLDS = 8  # The contact counts of fewer worlds than this do not average out.
_REMOVED_GROUND_DEPTH_M = 1000.0


@cache
def _log_compilation_notice_once() -> None:
    logging.getLogger(__name__).warning("Warp compiles for the GPU the first time, which takes up to five minutes")


def _run_substeps(model: mjw.Model, data: mjw.Data, substeps: int) -> None:
    for _ in range(substeps):
        mjw.step(model, data)


class WarpSimulator(Simulator):
    """MuJoCo Warp, on a GPU or (for tests) on the CPU. Floating-point fields are float32.

    Every call acts on all worlds except `reset`, and `step` never synchronizes with the host.

    Attributes:
        scene: The Warp model and data.
    """

    uses_warp = True

    def __init__(
        self, model: mujoco.MjModel, num_worlds: int, device: torch.device, max_contacts: int, max_constraints: int
    ) -> None:
        """Create `num_worlds` copies of `model` on `device`, with the buffer sizes that `SimConfig` describes."""
        self.model = model
        self.num_worlds = num_worlds
        self.device = device
        if device.type == "cuda":
            _log_compilation_notice_once()

        # Warp has no midphase, and refuses a model that disables it.
        model.opt.disableflags &= ~mujoco.mjtDisableBit.mjDSBL_MIDPHASE.value
        total_contacts = max_contacts * max(num_worlds, _MIN_CONTACT_BUFFER_WORLDS)
        self.scene = WarpScene(model, num_worlds, device, naconmax=total_contacts, njmax=max_constraints)
        self.scene.model.opt.warn_overflow = False
        self.scene.model.opt.contact_sensor_maxmatch = max_contacts
        for name in _DERIVED_MODEL_FIELDS:
            self.scene.get_model_field(name)

        self._diverged = torch.zeros(num_worlds, dtype=torch.bool, device=device)
        self._reset_mask = torch.zeros(num_worlds, dtype=torch.bool, device=device)
        self._warp_reset_mask = self.scene.convert_to_warp(self._reset_mask)

        # Warp shares the collision bitmasks between all worlds, so the per-world ones exist only here, and
        # `update_constants` removes geoms by other means.
        self._collision_bitmasks = {
            name: torch.tensor(getattr(model, name), device=device).repeat(num_worlds, 1)
            for name in ("geom_contype", "geom_conaffinity")
        }
        is_colliding_mesh = (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH) & (model.geom_contype > 0)
        self._is_colliding_mesh = torch.tensor(is_colliding_mesh, device=device)
        self._ground_geoms = slice(int(model.body_geomnum[0]))
        self._ground_heights_w = self.scene.get_data_field("geom_xpos")[:, self._ground_geoms, 2].clone()

        self._buffer_sizes = {"max_contacts": max_contacts, "max_constraints": max_constraints}
        overflow_flags = [int(flags) for flags in _OVERFLOW_FLAGS.values()]
        self._overflow_flags = torch.tensor(overflow_flags, dtype=torch.int32, device=device)
        self._overflowed = torch.zeros(len(overflow_flags), dtype=torch.bool, device=device)
        self._overflowed_on_host = torch.zeros(len(overflow_flags), dtype=torch.bool, pin_memory=device.type == "cuda")

    @override
    def get_data_field(self, name: str) -> Tensor:
        return self.scene.get_data_field(name)

    @override
    def get_model_field(self, name: str) -> Tensor:
        if name in self._collision_bitmasks:
            return self._collision_bitmasks[name]
        values = self.scene.get_model_field(name)
        return values.flatten(2) if name == "geom_aabb" else values

    @override
    def update_constants(self, world_ids: Tensor) -> None:
        is_removed = self._collision_bitmasks["geom_contype"] == 0
        if self.model.nmesh:
            self.get_model_field("geom_dataid").masked_fill_(is_removed & self._is_colliding_mesh, -1)
        lowered_heights_w = self._ground_heights_w - _REMOVED_GROUND_DEPTH_M
        ground_heights_w = lowered_heights_w.where(is_removed[:, self._ground_geoms], self._ground_heights_w)
        self.get_data_field("geom_xpos")[:, self._ground_geoms, 2] = ground_heights_w
        self._launch_graph("constants", mjw.set_const)

    @override
    def reset(self, world_ids: Tensor) -> None:
        # Reading the device's flags adds no wait: computing `world_ids` has synchronized with the device already.
        self._check_overflow(self._overflowed)
        self._reset_mask.zero_()
        self._reset_mask.index_fill_(0, world_ids, True)
        self._diverged &= ~self._reset_mask
        self._reset_masked_worlds()

    @override
    def forward(self, world_ids: Tensor | None = None) -> None:
        self._launch_graph("forward", mjw.forward)

    @override
    def step(self, substeps: int, world_ids: Tensor | None = None) -> None:
        self._launch_graph(("step", substeps), partial(_run_substeps, substeps=substeps))

        flags = self.get_data_field("overflow")
        too_fast = ~(self.get_data_field("qvel").abs().amax(1) < DIVERGENCE_SPEED)  # NaN counts as too fast.
        has_bad_acceleration = (flags & int(mjw.OverflowType.BADQACC)) != 0
        self._reset_mask.copy_(too_fast | has_bad_acceleration)
        self._diverged |= self._reset_mask
        has_overflow = (flags[:, None] & self._overflow_flags) != 0
        self._overflowed |= (has_overflow & ~self._diverged[:, None]).any(0)
        self._reset_masked_worlds()
        for name in _SANITIZED_DATA_FIELDS:
            self.get_data_field(name).nan_to_num_(0, 0, 0)

        # Nothing waits for this copy, so on a GPU an overflow is reported some steps late.
        self._overflowed_on_host.copy_(self._overflowed, non_blocking=True)
        self._check_overflow(self._overflowed_on_host)

    @override
    def get_diverged_mask(self) -> Tensor:
        return self._diverged.clone()

    def _launch_graph(self, key: Hashable, function: Callable[[mjw.Model, mjw.Data], None]) -> None:
        self.scene.launch_graph(key, partial(function, self.scene.model, self.scene.data))

    def _reset_masked_worlds(self) -> None:
        self._launch_graph("reset", lambda model, data: mjw.reset_data(model, data, self._warp_reset_mask))

    def _check_overflow(self, overflowed: Tensor) -> None:
        """Raise `InputError` if `overflowed`, which has one flag per entry of `_OVERFLOW_FLAGS`, has any set."""
        for setting, has_overflowed in zip(_OVERFLOW_FLAGS, overflowed.tolist(), strict=True):
            if has_overflowed:
                size = self._buffer_sizes[setting]
                raise InputError(
                    f"Warp's buffers overflowed with sim.{setting}={size}, so its physics is wrong; raise "
                    f"--data.sim.{setting}, or in Python give sim=SimConfig(..., {setting}={2 * size})"
                )
