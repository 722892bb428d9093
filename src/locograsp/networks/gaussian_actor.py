"""The Gaussian actor of multi-task soft actor-critic (SAC), with one network per subtask."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from locograsp.errors import InputError
from locograsp.networks.batched_mlp import BatchedMlp
from locograsp.networks.normalization import EmpiricalNormalization


@dataclass
class GaussianActorConfig:
    """The sizes of a Gaussian actor.

    Args:
        hidden: These are the widths of the actor's hidden layers.
        noise: These are the minimum and the maximum standard deviation of an action.
        shared: If true, all subtasks share one actor and one pair of critics, conditioned on the subtask.
    """

    hidden: tuple[int, ...] = (256, 256)
    noise: tuple[float, float] = (0.03, 0.2)
    shared: bool = False


class MultiTaskGaussianActor(nn.Module):
    """One Gaussian actor per subtask, each with a behavior prior that fixes some of its actions.

    Attributes:
        learned_mask: This is 1 for a learned action and 0 for a fixed one, `(task_count, 1, action_size)`.
        fixed_actions: This holds the fixed actions, and 0 for the learned ones, in the same shape.
        group_size: This many subtasks share one network.
    """

    learned_mask: Tensor
    fixed_actions: Tensor

    def __init__(self, input_size: int, priors: Tensor, config: GaussianActorConfig) -> None:
        """Build the actors.

        Args:
            input_size: The total size of the two observation groups.
            priors: The fixed actions, `(task_count, action_size)`, with NaN for those that are learned.
            config: The layer widths and the range of the standard deviation.
        """
        super().__init__()
        min_std, max_std = config.noise
        if not min_std > 0:
            raise InputError(f"network.noise must have a minimum > 0, got {list(config.noise)}.")
        if not min_std <= max_std:
            raise InputError(f"network.noise must be [minimum, maximum] in that order, got {list(config.noise)}.")
        self.task_count, self.action_size = priors.shape
        self.input_size = input_size
        self.std_range = config.noise
        self.group_size = self.task_count if config.shared else 1
        self.normalizer = EmpiricalNormalization(input_size)
        self.mlp = BatchedMlp(self.task_count, (input_size, *config.hidden, 2 * self.action_size), self.group_size)
        self.register_buffer("learned_mask", priors.isnan().float().unsqueeze(1))
        self.register_buffer("fixed_actions", priors.nan_to_num().unsqueeze(1))

    def compute_distributions(self, normalized_inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Run each subtask's actor on its own batch of `normalized_inputs`, `(task_count, batch, input_size)`.

        Returns:
            The mean and the standard deviation, each `(task_count, batch, action_size)`.
        """
        mean, std_logit = self.mlp(normalized_inputs).chunk(2, -1)
        min_std, max_std = self.std_range
        std = min_std * (max_std / min_std) ** std_logit.sigmoid()
        return mean * self.learned_mask + self.fixed_actions, std

    def compute_selected_distribution(
        self, proprio: Tensor, features: Tensor, subtask: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the mean and standard deviation of the actor that each row selects, each `(batch, action_size)`.

        Args:
            proprio: The proprioceptive observation, `(batch, size)`.
            features: The privileged observation or the perception features, `(batch, size)`.
            subtask: Each row's subtask index, `(batch, 1)`. If it is None, every row uses the first actor.
        """
        normalized_inputs = self.normalizer(torch.cat((proprio, features), -1))
        mean, std = self.compute_distributions(normalized_inputs.expand(self.task_count, -1, -1))
        if subtask is None:
            return mean[0], std[0]
        task_indices = subtask[:, 0]
        row_indices = torch.arange(len(subtask), device=subtask.device)
        std = std * self.learned_mask
        return mean[task_indices, row_indices], std[task_indices, row_indices]

    def forward(self, proprio: Tensor, features: Tensor, subtask: Tensor | None = None) -> Tensor:
        """Return the mean action of `compute_selected_distribution`, `(batch, action_size)`."""
        mean, _ = self.compute_selected_distribution(proprio, features, subtask)
        return mean
