"""The physics engines, their capabilities, and the config that selects and builds one."""

import sys
from dataclasses import dataclass
from importlib.util import find_spec

import mujoco
import torch

from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.sim.backends.cpu import CpuSimulator
from locograsp.sim.simulator import Simulator
from locograsp.utils.cpu_threads import count_allowed_cores
from locograsp.utils.devices import CPU, CUDA_REMEDY, get_local_gpu


@dataclass(frozen=True)
class EngineCapabilities:
    """The differences between engines that callers must allow for.

    Attributes:
        fixed_shapes: Each world keeps the meshes that it has at the first step, so it cannot change its object.
        restricts_scenes: The engine refuses some scenes and domain randomization settings that MuJoCo accepts.
    """

    fixed_shapes: bool = False
    restricts_scenes: bool = False


@dataclass(frozen=True)
class EngineSpec:
    """What one engine requires and what it can do.

    Attributes:
        extra: The package extra that installs the engine, or None if it is always installed.
        required_modules: The modules that the extra provides.
        newest_python: The newest Python version that the extra supports, as `(major, minor)`, or None for no limit.
        capabilities: How the engine differs from plain MuJoCo.
    """

    extra: str | None = None
    required_modules: tuple[str, ...] = ()
    newest_python: tuple[int, int] | None = None
    capabilities: EngineCapabilities = EngineCapabilities()


_UNISIM_NEWEST_PYTHON = (3, 13)
_UNISIM_CAPABILITIES = EngineCapabilities(fixed_shapes=True, restricts_scenes=True)
ENGINES = {
    "cpu": EngineSpec(),
    "warp": EngineSpec("warp", ("mujoco_warp",)),
    "warp_cpu": EngineSpec("warp", ("mujoco_warp",)),
    "isaacgym": EngineSpec("isaacgym", ("unisim",), _UNISIM_NEWEST_PYTHON, _UNISIM_CAPABILITIES),
    "motrix": EngineSpec("motrix", ("unisim", "motrixsim"), _UNISIM_NEWEST_PYTHON, _UNISIM_CAPABILITIES),
}


def _get_engine_spec(engine: str) -> EngineSpec:
    if engine not in ENGINES:
        raise make_unknown_choice_error("engine", engine, ENGINES)
    return ENGINES[engine]


def _check_installed(engine: str) -> None:
    engine_spec = _get_engine_spec(engine)
    if all(find_spec(module) for module in engine_spec.required_modules):
        return
    remedy = f"run `pip install '.[{engine_spec.extra}]'` in a clone"
    python_version = sys.version_info[:2]
    if engine_spec.newest_python is not None and python_version > engine_spec.newest_python:
        supported = ".".join(map(str, engine_spec.newest_python))
        running = ".".join(map(str, python_version))
        remedy = f"it needs Python {supported} and this is Python {running}, so {remedy} with Python {supported}"
    raise InputError(f"the {engine} engine is not installed; {remedy}")


@dataclass
class SimConfig:
    """The physics engine and its settings.

    Args:
        engine: The physics engine is one of `cpu`, `warp`, `warp_cpu`, `isaacgym` and `motrix`.
        timestep: This is the duration of one physics step in seconds. It must divide the control period.
        threads: The `cpu` engine uses this many threads. With 0, it uses every core available to the process.
        max_contacts: Warp's buffers hold this many contacts and broad-phase pairs per world, averaged over the worlds.
        max_constraints: Warp's buffers hold this many constraint rows in each world.
    """

    engine: str = "cpu"
    timestep: float = 0.01
    threads: int = 0
    max_contacts: int = 96
    max_constraints: int = 384

    @property
    def capabilities(self) -> EngineCapabilities:
        """The capabilities of the selected engine, which need not be installed."""
        return _get_engine_spec(self.engine).capabilities

    def check_engine(self) -> None:
        """Raise `InputError` if the engine cannot run on this computer with these settings."""
        _check_installed(self.engine)
        if self.engine == "warp" and not torch.cuda.is_available():
            raise InputError(f"the warp engine {CUDA_REMEDY}; choose cpu, or warp_cpu to test Warp without one")
        if self.max_contacts < 1:
            raise InputError(f"sim.max_contacts must be at least 1, got {self.max_contacts}")
        if self.max_constraints < 1:
            raise InputError(f"sim.max_constraints must be at least 1, got {self.max_constraints}")
        if self.engine == "isaacgym":
            from locograsp.sim.backends.unisim import check_isaac_gym_runtime  # optional dependency

            check_isaac_gym_runtime()

    def build_simulator(self, spec: mujoco.MjSpec, num_worlds: int) -> Simulator:
        """Set the timestep of `spec`, compile it, and return a simulator with `num_worlds` copies of it."""
        self.check_engine()
        spec.option.timestep = self.timestep
        model = spec.compile()
        thread_count = self.threads or count_allowed_cores()
        if self.engine == "cpu":
            return CpuSimulator(model, num_worlds, thread_count)
        if self.engine in ("warp", "warp_cpu"):
            from locograsp.sim.backends.warp import WarpSimulator  # optional dependency

            device = get_local_gpu() if self.engine == "warp" else CPU
            return WarpSimulator(model, num_worlds, device, self.max_contacts, self.max_constraints)
        from locograsp.sim.backends.unisim import UnisimSimulator  # optional dependency

        return UnisimSimulator(model, num_worlds, thread_count, self.engine)
