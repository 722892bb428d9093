"""The state-value critic of PPO and the action-value critics of SAC."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from locograsp.networks.batched_mlp import BatchedMlp
from locograsp.networks.layers import make_mlp
from locograsp.networks.normalization import EmpiricalNormalization


class ValueCritic(nn.Module):
    """Estimates the state value from concatenated observation groups."""

    def __init__(self, input_size: int, hidden_sizes: Sequence[int], activation: str) -> None:
        """Build an MLP for observation groups whose sizes sum to `input_size`."""
        super().__init__()
        self.normalizer = EmpiricalNormalization(input_size)
        self.mlp = make_mlp((input_size, *hidden_sizes, 1), activation)

    def forward(self, *observation_groups: Tensor) -> Tensor:
        """Map observation groups, each `(..., size)`, to the value, `(..., 1)`."""
        return self.mlp(self.normalizer(torch.cat(observation_groups, -1)))


class TwinCritics(nn.Module):
    """Two action-value critics per subtask, for clipped double Q-learning."""

    def __init__(self, task_count: int, input_size: int, hidden_sizes: Sequence[int], group_size: int = 1) -> None:
        """Build the critics.

        Args:
            task_count: The number of subtasks.
            input_size: The observation size plus the action size.
            hidden_sizes: The widths of the hidden layers.
            group_size: The number of consecutive subtasks that share a pair of critics.
        """
        super().__init__()
        self.mlp = BatchedMlp(2 * task_count, (input_size, *hidden_sizes, 1), group_size)

    def forward(self, normalized_inputs: Tensor, action: Tensor, frozen: bool = False) -> Tensor:
        """Return both action values, `(2, task_count, batch)`.

        Args:
            normalized_inputs: The normalized observations, `(task_count, batch, size)`.
            action: The actions, `(task_count, batch, action_size)`. They saturate at ±1, as they do on the robot.
            frozen: If true, gradients reach the inputs but not the critics' parameters.
        """
        inputs = torch.cat((normalized_inputs, action.clamp(-1, 1)), -1)
        values = self.mlp(inputs.repeat(2, 1, 1), frozen)
        return values.view(2, *action.shape[:2])
