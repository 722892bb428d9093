"""Schedules over a run. Each depends only on `progress`, from 0 to 1, so that a resumed run continues it exactly."""

import torch
from torch import Tensor


def compute_linear_ramp(progress: float, start: float, end: float) -> float:
    """Return 0 before `start`, 1 from `end` on, and a linear interpolation between them."""
    if progress >= end:
        return 1.0
    if progress <= start:
        return 0.0
    return (progress - start) / (end - start)


def compute_lr_decay(progress: float, decay_from: float, final_factor: float) -> float:
    """Return the factor on a learning rate, which is 1 until `decay_from` and then falls linearly to `final_factor`."""
    return 1 - (1 - final_factor) * compute_linear_ramp(progress, decay_from, 1)


def compute_expert_share(progress: float, transition: tuple[float, float], final_share: float = 0.0) -> float:
    """Return the expert's fraction of the worlds, which falls from 1 to `final_share` over `transition`."""
    return 1 - (1 - final_share) * compute_linear_ramp(progress, *transition)


def mix_expert_actions(learner_action: Tensor, expert_action: Tensor, expert_share: float) -> Tensor:
    """Return the expert's action for the last `expert_share` of the worlds, and the learner's for the others."""
    learner_count = round(len(learner_action) * (1 - expert_share))
    return torch.cat((learner_action[:learner_count], expert_action[learner_count:]))
