"""The only use of unisim's private API: the `_host_*` methods of its backends.

Isaac Gym's public tensor methods neither randomize masses nor report contact forces, so they cannot replace these.
"""

from typing import Protocol, cast

import numpy as np

from locograsp.errors import InputError

_HOST_METHODS = ("_host_set_state", "_host_step", "_host_get_state", "_host_read_sensor")


class _HostMethods(Protocol):
    """The private methods as unisim 2.2 defines them."""

    def _host_set_state(self, rows: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, payload: object, /) -> object: ...

    def _host_step(self, ctrl: np.ndarray, substeps: int, /) -> object: ...

    def _host_get_state(self, fields: tuple[str, ...], /) -> dict[str, np.ndarray]: ...

    def _host_read_sensor(self, name: str, /) -> np.ndarray: ...


class UnisimHostInterface:
    """Exchanges NumPy arrays with a unisim backend."""

    def __init__(self, backend: object) -> None:
        """Wrap `backend`, or raise `InputError` if it lacks any of the private methods."""
        missing = [name for name in _HOST_METHODS if not callable(getattr(backend, name, None))]
        if missing:
            raise InputError(
                f"the installed unisim is not supported: its {type(backend).__name__} lacks {', '.join(missing)}; "
                "run `pip install 'unisim-core>=2.2,<2.3'`"
            )
        self._backend = cast(_HostMethods, backend)

    def set_state(self, world_ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, randomization: object) -> None:
        """Write one row of `qpos` and `qvel` to each of `world_ids`, and apply `randomization` unless it is None."""
        self._backend._host_set_state(world_ids, qpos, qvel, randomization)

    def step(self, servo_targets: np.ndarray) -> None:
        """Advance all worlds by one physics step with `servo_targets`, `(num_worlds, actuators)`, rad or m."""
        self._backend._host_step(servo_targets, 1)

    def get_state(self) -> dict[str, np.ndarray]:
        """Return `qpos` and `qvel` by name, each with one row per world."""
        return self._backend._host_get_state(("qpos", "qvel"))

    def read_sensor(self, name: str) -> np.ndarray:
        """Return the value of the sensor `name`, with one row per world."""
        return self._backend._host_read_sensor(name)
