"""A MuJoCo Warp model and its worlds, with torch views of their arrays and a cache of captured graphs."""

from collections.abc import Callable, Hashable

import mujoco
import mujoco_warp as mjw
import torch
import warp as wp
from torch import Tensor

from locograsp.errors import InputError
from locograsp.sim.backends.warp_cache import enable_cache_repair

wp.config.log_level = wp.LOG_WARNING
enable_cache_repair()


class WarpScene:
    """The Warp copy of a model, which the Warp simulator and the Warp renderers each build for themselves.

    Attributes:
        num_worlds: The number of worlds.
        device: The Warp device that holds the arrays.
        model: MuJoCo Warp's model.
        data: MuJoCo Warp's data for all worlds.
    """

    def __init__(self, model: mujoco.MjModel, num_worlds: int, device: torch.device, **buffer_sizes: int) -> None:
        """Copy `model` to `device`. `buffer_sizes` are keywords of `mujoco_warp.make_data`, such as `njmax`."""
        wp.init()
        if device.type == "cuda" and not wp.is_cuda_available():
            raise InputError(f"Warp cannot use the GPU {device}; update the NVIDIA driver, or choose the cpu engine")
        self.num_worlds = num_worlds
        self.device = wp.device_from_torch(device)
        with wp.ScopedDevice(self.device):
            self.model = mjw.put_model(model)
            self.data = mjw.make_data(model, num_worlds, **buffer_sizes)
        self._stream = wp.stream_from_torch(device) if self.device.is_cuda else None
        self._graphs: dict[Hashable, wp.Graph] = {}
        self._views: dict[str, Tensor] = {}

    def convert_to_torch(self, array: wp.array) -> Tensor:
        """Return a tensor that shares the memory of `array`."""
        return wp.to_torch(array)

    def convert_to_warp(self, tensor: Tensor) -> wp.array:
        """Return a Warp array that shares the memory of `tensor`."""
        return wp.from_torch(tensor)

    def get_data_field(self, name: str) -> Tensor:
        """Return a live view of the data field `name`, `(num_worlds, ...)`."""
        if name not in self._views:
            self._views[name] = self.convert_to_torch(getattr(self.data, name))
        return self._views[name]

    def get_model_field(self, name: str) -> Tensor:
        """Return a live view of the model field `name`, `(num_worlds, ...)`.

        The first call for a field gives each world its own copy of it.
        """
        if name not in self._views:
            shared = getattr(self.model, name)
            per_world = wp.array(shared.numpy().repeat(self.num_worlds, 0), shared.dtype, device=self.device)
            setattr(self.model, name, per_world)
            self._views[name] = self.convert_to_torch(per_world)
            self._graphs.clear()  # The captured graphs hold the address of the shared array.
        return self._views[name]

    def launch_graph(self, key: Hashable, launch_kernels: Callable[[], None]) -> None:
        """Launch the graph cached under `key`, which the first call captures from `launch_kernels`.

        On a GPU the graph runs in torch's stream, and therefore in order with torch's operations.
        """
        if key not in self._graphs:
            with wp.ScopedDevice(self.device), wp.ScopedCapture() as capture:
                launch_kernels()
            self._graphs[key] = capture.graph
        wp.capture_launch(self._graphs[key], self._stream)
