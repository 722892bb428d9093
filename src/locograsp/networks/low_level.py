"""The low-level actor and history encoder of regularized online adaptation (ROA)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from locograsp.networks.layers import ACTOR_OUTPUT_GAIN, Float32Linear, make_activation, make_mlp

HISTORY_LENGTH = 10  # control steps; the convolutions of `HistoryEncoder` are sized for it
FRAME_CHANNELS = 30
HIDDEN_CHANNELS = 20
OUTPUT_CHANNELS = 10
OUTPUT_LENGTH = 3  # time steps that remain of `HISTORY_LENGTH` after both convolutions


@dataclass
class LowLevelActorConfig:
    """The sizes of the low-level actor.

    Args:
        hidden: These are the widths of the low-level actor's hidden layers.
        latent: This is the size of the latent vector that encodes a world's physical parameters.
        activation: The low-level actor's activation function is `relu` or `elu`.
    """

    hidden: tuple[int, ...] = (128, 128, 128)
    latent: int = 20
    activation: str = "relu"


class TemporalConvolution(nn.Conv1d):
    """A 1-D convolution computed as one matrix product, which at this size is several times faster."""

    def forward(self, inputs: Tensor) -> Tensor:
        """Map `(batch, time, in_channels)` to `(batch, window_count, out_channels)`."""
        kernel_size = self.kernel_size[0]
        window_starts = range(0, inputs.shape[1] - kernel_size + 1, self.stride[0])
        windows = [inputs[:, start : start + kernel_size].flatten(1) for start in window_starts]
        return nn.functional.linear(torch.stack(windows, 1), self.weight.mT.flatten(1), self.bias)


class ChannelMajorFlatten(nn.Module):
    """Flattens a sequence in the order that `nn.Flatten` gives after `nn.Conv1d`."""

    def forward(self, inputs: Tensor) -> Tensor:
        """Map `(batch, time, channels)` to `(batch, channels * time)`."""
        return inputs.mT.flatten(1)


class HistoryEncoder(nn.Module):
    """Estimates the physics latent from recent observations."""

    def __init__(self, observation_size: int, latent_size: int, activation: str) -> None:
        """Build a per-frame linear layer and two temporal convolutions."""
        super().__init__()
        self.frame_encoder = nn.Sequential(nn.Linear(observation_size, FRAME_CHANNELS), make_activation(activation))
        self.temporal_encoder = nn.Sequential(
            TemporalConvolution(FRAME_CHANNELS, HIDDEN_CHANNELS, kernel_size=4, stride=2),
            make_activation(activation),
            TemporalConvolution(HIDDEN_CHANNELS, OUTPUT_CHANNELS, kernel_size=2),
            make_activation(activation),
            ChannelMajorFlatten(),
            Float32Linear(OUTPUT_CHANNELS * OUTPUT_LENGTH, latent_size),
        )

    def forward(self, history: Tensor) -> Tensor:
        """Map `(batch, HISTORY_LENGTH, observation_size)` to `(batch, latent_size)`."""
        return self.temporal_encoder(self.frame_encoder(history))


class LowLevelActor(nn.Module):
    """Computes mean leg actions from the latest observation and a physics latent."""

    def __init__(self, observation_size: int, action_size: int, config: LowLevelActorConfig) -> None:
        """Build the history encoder and the MLP."""
        super().__init__()
        self.history_encoder = HistoryEncoder(observation_size, config.latent, config.activation)
        sizes = (observation_size + config.latent, *config.hidden, action_size)
        self.mlp = make_mlp(sizes, config.activation, ACTOR_OUTPUT_GAIN)

    def forward(self, proprio: Tensor, latent: Tensor) -> Tensor:
        """Map `proprio`, `(batch, observation_size)`, and `latent` to the mean action, `(batch, action_size)`."""
        # The first layer is applied in two parts, so that no gradient is computed for `proprio`.
        weight, bias = self.mlp[0].parameters()
        proprio_weight, latent_weight = weight.split((proprio.shape[-1], latent.shape[-1]), -1)
        outputs = nn.functional.linear(proprio, proprio_weight, bias) + nn.functional.linear(latent, latent_weight)
        for layer in list(self.mlp)[1:]:
            outputs = layer(outputs)
        return outputs

    def compute_action_from_history(self, history: Tensor) -> Tensor:
        """Return the mean action with the latent estimated from `history`, `(batch, HISTORY_LENGTH, size)`."""
        return self(history[:, -1], self.history_encoder(history))
