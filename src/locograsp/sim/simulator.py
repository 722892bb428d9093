"""The interface between tasks and physics engines."""

from typing import Protocol

import mujoco
import torch
from torch import Tensor

DIVERGENCE_SPEED = 1e3  # m/s or rad/s; a world in which any `qvel` reaches this has diverged


class Simulator(Protocol):
    """Many worlds of one MuJoCo model, stepped together.

    Fields have MuJoCo's names. They are returned as live views with a leading world axis, in the engine's own
    floating-point type. Every `world_ids` argument is a sorted tensor of world indices.

    Attributes:
        model: The compiled model from which every world starts.
        num_worlds: The number of worlds.
        device: The device that holds the fields.
        shapes_fixed: Whether each world must keep its current meshes from now on. An engine with the `fixed_shapes`
            capability sets this at its first step.
        uses_warp: Whether the engine runs on MuJoCo Warp, so that renderers can use Warp on the same device.
    """

    model: mujoco.MjModel
    num_worlds: int
    device: torch.device
    shapes_fixed: bool = False
    uses_warp: bool = False

    def get_data_field(self, name: str) -> Tensor:
        """Return the `MjData` field `name`, `(num_worlds, ...)`.

        State fields (`qpos`, `ctrl`, ...) may be written. Derived fields lag the state by up to one physics step.
        """

    def get_sensor_data(self, name: str) -> Tensor:
        """Return the columns of `sensordata` that belong to the sensor `name`, `(num_worlds, sensor_dim)`."""
        sensor = self.model.sensor(name)
        return self.get_data_field("sensordata").narrow(1, int(sensor.adr[0]), int(sensor.dim[0]))

    def get_model_field(self, name: str) -> Tensor:
        """Return the `MjModel` field `name` with one writable value per world, `(num_worlds, ...)`.

        Setting `geom_contype` to 0 removes a mesh geom or a ground geom from that world.
        """

    def update_constants(self, world_ids: Tensor) -> None:
        """Recompute derived model constants. Call this after writing masses, shapes or `geom_contype`."""

    def reset(self, world_ids: Tensor) -> None:
        """Reset the state of `world_ids` to the model's defaults. Their model fields keep their values."""

    def forward(self, world_ids: Tensor | None = None) -> None:
        """Recompute derived fields from the state, at least in `world_ids` (all worlds if None)."""

    def step(self, substeps: int, world_ids: Tensor | None = None) -> None:
        """Advance `world_ids` (all worlds if None) by `substeps` physics steps. An engine may advance the rest too."""

    def get_diverged_mask(self) -> Tensor:
        """Return which worlds have diverged since their reset, `(num_worlds,)`.

        The state of a diverged world is finite but meaningless.
        """
