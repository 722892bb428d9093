"""The `privileged` observation group of the place task, which only teachers and critics read."""

import torch
from torch import Tensor

from locograsp.tasks.place.state import PlaceState

MAX_OBSERVED_REACH_ERROR = 0.7  # m

# Each of these scales, in 1/m, is applied to a distance before `tanh`.
REACH_ERROR_SCALE = 15
COARSE_OFFSET_SCALE = 4
FINE_OFFSET_SCALE = 25


def compute_object_terms(state: PlaceState) -> dict[str, Tensor]:
    """Return the terms that describe the target cube and the target basket, each `(worlds, 2, size)`."""
    reach_error = state.reach_error.unsqueeze(-1)
    return {
        "reach_error": reach_error.clamp(max=MAX_OBSERVED_REACH_ERROR),
        "fine_reach_error": (REACH_ERROR_SCALE * reach_error).tanh(),
        "bearing": state.bearing.unsqueeze(-1),
        "coarse_offset_h": (COARSE_OFFSET_SCALE * state.gripper_offset_h).tanh(),
        "fine_offset_h": (FINE_OFFSET_SCALE * state.gripper_offset_h).tanh(),
    }


def compute_privileged_terms(state: PlaceState) -> dict[str, Tensor]:
    """Return the terms of the `privileged` group in their order, each `(worlds, size)`.

    The terms of an object that the camera does not track are 0, so that a teacher must search as its student does.
    """
    object_features = torch.cat(list(compute_object_terms(state).values()), -1)
    return {
        "objects": object_features.where(state.is_tracked.unsqueeze(-1), 0.0).flatten(1),
        "is_tracked": state.is_tracked,
        "time_unseen": state.time_unseen,
        "jaw_contacts": state.jaw_contacts,
        "base_velocity_h": state.robot.velocity_h,
    }


def compute_privileged_observation(state: PlaceState) -> Tensor:
    """Return the `privileged` group, `(worlds, size)`."""
    return torch.cat(list(compute_privileged_terms(state).values()), -1)
