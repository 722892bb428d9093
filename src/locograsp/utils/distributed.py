"""Training in several processes, which `launcher` or torchrun starts. With one process, nothing here does anything."""

import math
import os
from collections.abc import Callable
from datetime import timedelta
from typing import NoReturn

import torch
from torch import Tensor, distributed

from locograsp.errors import InputError

COLLECTIVE_TIMEOUT = timedelta(minutes=15)  # The first compilation keeps a rank busy for minutes.
INIT_METHOD_VARIABLE = "LOCOGRASP_INIT_METHOD"  # The launcher sets it to its file store.


def join_process_group() -> None:
    """Join the process group if this process is one of several ranks."""
    if distributed.is_initialized() or not distributed.is_torchelastic_launched():
        return
    world_size = int(os.environ["WORLD_SIZE"])
    if world_size > 1:
        distributed.init_process_group(
            "gloo",  # It serves GPUs too, because the networks are small.
            init_method=os.environ.get(INIT_METHOD_VARIABLE, "env://"),
            timeout=COLLECTIVE_TIMEOUT,
            world_size=world_size,
            rank=int(os.environ["RANK"]),
        )


def get_local_count() -> int:
    """Return the number of ranks on this computer."""
    return int(os.environ["LOCAL_WORLD_SIZE"]) if get_world_size() > 1 else 1


def raise_once(error: InputError) -> NoReturn:
    """Raise an error that all ranks have in common on rank 0, and exit the others without a message."""
    if get_rank():
        raise SystemExit(2)
    raise error


def get_world_size() -> int:
    """Return the number of ranks on all computers."""
    return distributed.get_world_size() if distributed.is_initialized() else 1


def get_rank() -> int:
    """Return this process's rank."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def divide_across_ranks(total: int) -> int:
    """Return one rank's part of `total` worlds or samples, so that a config means the same with any number of ranks."""
    return math.ceil(total / get_world_size())


def print_on_rank_zero(line: str) -> None:
    """Print `line` once for the whole job."""
    if get_rank() == 0:
        print(line, flush=True)


def all_reduce_sum(values: Tensor) -> Tensor:
    """Return the sum of `values` over all ranks. The argument is not changed."""
    if get_world_size() == 1:
        return values
    total = values.clone()
    distributed.all_reduce(total)
    return total


def run_on_rank_zero(function: Callable[[], object]) -> str:
    """Call `function` on rank 0 while the other ranks wait, and return its result to all ranks, as text.

    The text travels as a tensor, because `broadcast_object_list` would unpickle what another computer sends.
    """
    encoded = str(function()).encode() if get_rank() == 0 else b""
    if get_world_size() == 1:
        return encoded.decode()
    length = torch.tensor(len(encoded))
    distributed.broadcast(length, src=0)
    buffer = torch.tensor(list(encoded.ljust(int(length))), dtype=torch.uint8)
    distributed.broadcast(buffer, src=0)
    return bytes(buffer.tolist()).decode()
