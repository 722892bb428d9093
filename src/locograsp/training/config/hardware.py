"""Checks that this computer can run a configuration, and distributes the trainer over the ranks."""

import os
from collections.abc import Collection
from typing import Any

import torch
from jsonargparse import Namespace
from lightning.pytorch.strategies import DDPStrategy

from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.sim.engines import SimConfig
from locograsp.utils import distributed
from locograsp.utils.devices import CUDA_REMEDY

MAX_PROCESSES = 256
ACCELERATORS = ("cpu", "gpu", "cuda")


def check_process_count(trainer_config: Namespace, flag_keys: Collection[str]) -> None:
    """Raise an InputError unless `devices` and `num_nodes` agree with how this process was started."""
    devices = trainer_config.devices
    if not str(devices).isdecimal() or not 1 <= int(devices) <= MAX_PROCESSES:
        raise InputError(
            f"--trainer.devices counts processes on this computer; give 1 to {MAX_PROCESSES} instead of {devices}"
        )
    if distributed.get_world_size() == 1:
        if trainer_config.num_nodes != 1:
            raise InputError("several computers need torchrun, as docs/scaling.md shows; omit --trainer.num_nodes")
        return
    for name, started_count in _count_started_processes().items():
        if f"trainer.{name}" in flag_keys and int(trainer_config[name]) != started_count:
            raise InputError(
                f"--trainer.{name} is {trainer_config[name]}, but torchrun started {started_count}; omit it"
            )


def check_hardware(config: Namespace) -> None:
    """Raise an InputError if the physics engine or the learner's accelerator is not available."""
    if "sim" in config.data:
        SimConfig(**config.data.sim.as_dict()).check_engine()
    accelerator = config.trainer.accelerator
    if accelerator not in ACCELERATORS:
        raise make_unknown_choice_error("accelerator", str(accelerator), ACCELERATORS)
    if accelerator == "cpu":
        return
    if not torch.cuda.is_available():
        raise InputError(f"a learner on a GPU {CUDA_REMEDY}; give --trainer.accelerator=cpu")
    process_count = int(os.environ.get("LOCAL_WORLD_SIZE", config.trainer.devices))
    gpu_count = torch.cuda.device_count()
    if process_count > gpu_count:
        raise InputError(f"{process_count} processes need a GPU each, and this computer has {gpu_count}; start fewer")


def make_distributed_arguments() -> dict[str, Any]:
    """Return the Trainer's arguments for the ranks that the launcher or torchrun started."""
    if distributed.get_world_size() == 1:
        return {}
    # Each loss leaves out some networks, and `distributed.all_reduce_sum` keeps the buffers equal.
    strategy = DDPStrategy(find_unused_parameters=True, broadcast_buffers=False)
    return {**_count_started_processes(), "strategy": strategy}


def _count_started_processes() -> dict[str, int]:
    local_count = distributed.get_local_count()
    return {"devices": local_count, "num_nodes": distributed.get_world_size() // local_count}
