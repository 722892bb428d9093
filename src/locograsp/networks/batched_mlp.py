"""A set of equally sized MLPs that run as one batched matrix product."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

OUTPUT_GAIN = 0.1  # scales the initial weights of the output layer


class BatchedMlp(nn.Module):
    """Applies each of several ReLU networks to its own batch."""

    def __init__(self, network_count: int, sizes: Sequence[int], group_size: int = 1) -> None:
        """Initialize the weights uniformly and the biases to zero.

        Args:
            network_count: The number of networks.
            sizes: The input size, the width of each hidden layer, and the output size.
            group_size: The number of consecutive networks that share their parameters. Each still has its own first
                bias, which is equivalent to a one-hot input that identifies it.
        """
        super().__init__()
        self.network_count = network_count
        self.weights = nn.ParameterList()
        self.biases = nn.ParameterList()
        group_count = network_count // group_size
        for layer_index, (input_size, output_size) in enumerate(pairwise(sizes)):
            weight = torch.empty(group_count, input_size, output_size).uniform_(-1, 1) * input_size**-0.5
            self.weights.append(weight)
            bias_count = network_count if layer_index == 0 else group_count
            self.biases.append(torch.zeros(bias_count, 1, output_size))
        with torch.no_grad():
            self.weights[-1].mul_(OUTPUT_GAIN)

    def forward(self, inputs: Tensor, frozen: bool = False) -> Tensor:
        """Map `(network_count, batch, input_size)` to float32 `(network_count, batch, output_size)`.

        With `frozen`, gradients reach `inputs` but not the parameters.
        """
        outputs = inputs
        for layer_index, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if frozen:
                weight = weight.detach()
                bias = bias.detach()
            if len(weight) < self.network_count:
                weight = weight.repeat_interleave(self.network_count // len(weight), 0)
                bias = bias.repeat_interleave(self.network_count // len(bias), 0)
            if layer_index > 0:
                outputs = outputs.relu()
            outputs = outputs @ weight
            outputs = outputs + bias.to(outputs.dtype)
        return outputs.float()
