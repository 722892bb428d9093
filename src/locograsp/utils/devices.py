"""Tensor helpers for code that runs on a CPU or a GPU. None of them makes the host wait for a GPU."""

import os
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

CPU = torch.device("cpu")
CUDA_REMEDY = "needs an NVIDIA GPU and a CUDA build of torch (https://pytorch.org/get-started), and torch sees none"


def get_local_gpu() -> torch.device:
    """Return this rank's own GPU."""
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))


def copy_to_device[ModuleT: nn.Module](module: ModuleT, device: torch.device) -> ModuleT:
    """Return `module` itself if it is on `device`, and otherwise a copy there."""
    if all(tensor.device == device for tensor in module.state_dict().values()):
        return module
    return deepcopy(module).to(device)


def make_constant(values: Any, like: Tensor) -> Tensor:
    """Return `like.new_tensor(values)`, without the synchronization that this causes on a GPU."""
    return torch.tensor(values, dtype=like.dtype).to(like.device, non_blocking=True)


def select_masked_rows(mask: Tensor) -> tuple[Tensor, Tensor]:
    """Return `(indices, row_mask)` for a boolean `mask`, where `row_mask` is `mask[indices]`.

    On a CPU, `indices` holds only the true rows. On CUDA it holds all rows, because `nonzero` would synchronize.
    """
    indices = mask.nonzero().squeeze(-1) if mask.is_cpu else torch.arange(len(mask), device=mask.device)
    return indices, mask[indices]


def merge_rows(row_mask: Tensor, new: Tensor, old: Tensor) -> Tensor:
    """Return the rows of `new` where `row_mask` is true and those of `old` elsewhere, in the dtype of `old`."""
    broadcast_shape = (-1,) + (1,) * (old.ndim - 1)
    return new.to(old.dtype).where(row_mask.view(broadcast_shape), old)


def assign_rows(target: Tensor, rows: Tensor, values: Tensor, row_mask: Tensor | None = None) -> None:
    """Set `target[rows] = values`, in the dtype of `target`, which differs between engines.

    With a `row_mask`, only the rows where it is true change.
    """
    if row_mask is None:
        target[rows] = values.to(target.dtype)
    else:
        target[rows] = merge_rows(row_mask, values, target[rows])
