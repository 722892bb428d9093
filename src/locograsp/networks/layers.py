"""Activations and multilayer perceptrons (MLPs) that the networks share."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from locograsp.errors import make_unknown_choice_error

# On a CPU, ELU costs more than the matrix product before it.
ACTIVATIONS = {"relu": nn.ReLU, "elu": nn.ELU}
# This scale of an actor's initial output layer makes its first actions nearly zero.
ACTOR_OUTPUT_GAIN = 0.1


def make_activation(name: str) -> nn.Module:
    """Return the in-place activation layer that `name` selects from `ACTIVATIONS`."""
    if name not in ACTIVATIONS:
        raise make_unknown_choice_error("activation", name, ACTIVATIONS)
    return ACTIVATIONS[name](inplace=True)


class Float32Linear(nn.Linear):
    """An output layer that returns float32 even under autocast, so that losses and actions keep that precision."""

    def forward(self, inputs: Tensor) -> Tensor:
        """Map `(..., in_features)` to float32 `(..., out_features)`."""
        return super().forward(inputs).float()


def make_mlp(sizes: Sequence[int], activation: str, output_gain: float = 1.0) -> nn.Sequential:
    """Build an MLP that has no activation after its output layer.

    Args:
        sizes: The input size, the width of each hidden layer, and the output size.
        activation: The name of the activation that follows each hidden layer.
        output_gain: The factor that scales the initial weights and biases of the output layer.
    """
    if activation not in ACTIVATIONS:
        raise make_unknown_choice_error("activation", activation, ACTIVATIONS)
    mlp = nn.Sequential()
    for input_size, output_size in pairwise(sizes[:-1]):
        mlp.append(nn.Linear(input_size, output_size))
        mlp.append(make_activation(activation))
    output_layer = Float32Linear(sizes[-2], sizes[-1])
    with torch.no_grad():
        output_layer.weight.mul_(output_gain)
        output_layer.bias.mul_(output_gain)
    mlp.append(output_layer)
    return mlp
