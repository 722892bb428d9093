"""A task's own random number generator, so that a seed alone determines its episodes."""

from dataclasses import fields, is_dataclass
from typing import Any

import torch
from torch import Tensor

from locograsp.errors import InputError

Range = tuple[float, float]  # a lower and an upper bound
WorldIndex = Tensor | slice  # sorted world ids, or ALL_WORLDS
ALL_WORLDS = slice(None)


def check_ranges(config: Any) -> None:
    """Raise InputError if a `Range` field of the dataclass `config`, or of a nested one, has reversed bounds."""
    for field in fields(config):
        value = getattr(config, field.name)
        if is_dataclass(value):
            check_ranges(value)
        elif field.type == Range and not value[0] <= value[1]:
            raise InputError(f"{field.name} is {list(value)}; give the lower bound first")


class Sampler:
    """Samples tensors on `device` from one seeded generator."""

    def __init__(self, seed: int, device: torch.device) -> None:
        """Create the generators, and seed them."""
        self.device = device
        self.host_generator = torch.Generator()
        self.generator = self.host_generator if device.type == "cpu" else torch.Generator(device)
        self.set_seed(seed)

    def set_seed(self, seed: int) -> None:
        """Restart the sequence of samples from `seed`."""
        self.host_generator.manual_seed(seed)
        self.generator.manual_seed(seed)

    def sample_host_integer(self, high: int) -> int:
        """Return one integer in `[0, high)`. It is sampled on the host, which would otherwise wait for a GPU."""
        return int(torch.randint(high, (), generator=self.host_generator))

    def sample_uniform(self, bounds: Range, *shape: int) -> Tensor:
        """Return values that are uniform between `bounds`."""
        return torch.empty(shape, device=self.device).uniform_(*bounds, generator=self.generator)

    def sample_symmetric(self, half_width: float, *shape: int) -> Tensor:
        """Return values that are uniform in `[-half_width, half_width]`."""
        return self.sample_uniform((-half_width, half_width), *shape)

    def sample_normal(self, std: float, *shape: int) -> Tensor:
        """Return Gaussian values with mean 0 and standard deviation `std`."""
        return torch.empty(shape, device=self.device).normal_(0, std, generator=self.generator)

    def sample_bernoulli(self, probability: float, *shape: int) -> Tensor:
        """Return booleans that are true with `probability`."""
        return self.sample_uniform((0, 1), *shape) < probability

    def sample_integers(self, high: int, *shape: int) -> Tensor:
        """Return integers that are uniform in `[0, high)`."""
        return torch.randint(high, shape, device=self.device, generator=self.generator)


def find_true_indices(mask: Tensor) -> Tensor:
    """Return the indices at which `mask` is true.

    This makes the host wait for a GPU, so a task's step uses `select_masked_rows` instead.
    """
    return mask.nonzero().squeeze(-1)
