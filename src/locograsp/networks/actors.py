"""High-level actors: a teacher that reads privileged state, and a student that reads depth images."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from locograsp.networks.layers import ACTOR_OUTPUT_GAIN, make_activation, make_mlp
from locograsp.networks.normalization import EmpiricalNormalization

SHAPE_OUTPUT_GAIN = 0.3  # scales the initial output layer of the MLP that compresses the shape features
IMAGE_SCALE = 1 / 64  # converts uint8 pixels to network inputs


@dataclass
class TeacherActorConfig:
    """The sizes of the teacher's actor.

    Args:
        shape: If true, the teacher observes the object's shape features and outline. Otherwise it observes only the
            object's pose.
        shape_hidden: These are the widths of the layers that compress the shape features.
        hidden: These are the widths of the hidden layers of the teacher's MLP.
        activation: The teacher's activation function is `relu` or `elu`.
    """

    shape: bool = True
    shape_hidden: tuple[int, ...] = (16,)
    hidden: tuple[int, ...] = (256, 256, 128)
    activation: str = "relu"


@dataclass
class StudentActorConfig:
    """The sizes of the student's actor.

    Args:
        convolutions: Each entry gives the output channels, kernel size and stride of one layer of the image encoder.
        image_features: This is the size of the image encoder's latent vector.
        hidden: These are the widths of the hidden layers of the student's MLP.
        activation: The student's activation function is `relu` or `elu`.
    """

    convolutions: list[list[int]] = field(default_factory=lambda: [[16, 4, 2], [32, 3, 2]])
    image_features: int = 64
    hidden: tuple[int, ...] = (384, 256, 128)
    activation: str = "relu"


class TeacherActor(nn.Module):
    """Computes mean actions from proprioception, privileged state and the object's shape features."""

    def __init__(self, input_size: int, shape_feature_size: int, action_size: int, config: TeacherActorConfig) -> None:
        """Build the actor. `input_size` is the total size of the `proprio` and `privileged` groups."""
        super().__init__()
        self.normalizer = EmpiricalNormalization(input_size)
        self.shape_mlp = make_mlp((shape_feature_size, *config.shape_hidden), config.activation, SHAPE_OUTPUT_GAIN)
        sizes = (input_size + config.shape_hidden[-1], *config.hidden, action_size)
        self.mlp = make_mlp(sizes, config.activation, ACTOR_OUTPUT_GAIN)

    def forward(self, proprio: Tensor, privileged: Tensor, shape_features: Tensor) -> Tensor:
        """Map the observation groups, each `(batch, size)`, to the mean action, `(batch, action_size)`."""
        normalized_inputs = self.normalizer(torch.cat((proprio, privileged), -1))
        shape_latent = self.shape_mlp(shape_features)
        return self.mlp(torch.cat((normalized_inputs, shape_latent), -1))


def _make_image_encoder(image_shape: tuple[int, ...], config: StudentActorConfig) -> nn.Sequential:
    """Build a CNN that maps `(batch, *image_shape)` to `(batch, config.image_features)`."""
    encoder = nn.Sequential()
    input_channels = image_shape[0]
    for output_channels, kernel_size, stride in config.convolutions:
        encoder.append(nn.Conv2d(input_channels, output_channels, kernel_size, stride))
        encoder.append(make_activation(config.activation))
        input_channels = output_channels
    flattened_size = encoder(torch.zeros(1, *image_shape)).numel()
    encoder.append(nn.Flatten())
    encoder.append(nn.Linear(flattened_size, config.image_features))
    encoder.append(make_activation(config.activation))
    return encoder


class StudentActor(nn.Module):
    """Computes mean actions from proprioception, stacked images and the geometric features of those images."""

    def __init__(
        self, input_size: int, image_shape: tuple[int, ...], action_size: int, config: StudentActorConfig
    ) -> None:
        """Build the actor.

        Args:
            input_size: The total size of the `proprio` and `geometry` groups.
            image_shape: The shape of the `images` group, `(channels, height, width)`.
            action_size: The number of actions.
            config: The layer sizes.
        """
        super().__init__()
        self.normalizer = EmpiricalNormalization(input_size)
        self.image_encoder = _make_image_encoder(image_shape, config)
        sizes = (input_size + config.image_features, *config.hidden, action_size)
        self.mlp = make_mlp(sizes, config.activation, ACTOR_OUTPUT_GAIN)

    def forward(self, proprio: Tensor, geometry: Tensor, images: Tensor) -> Tensor:
        """Return the mean action, `(batch, action_size)`. `images` is uint8, `(batch, channels, height, width)`."""
        scaled_images = images.contiguous(memory_format=torch.channels_last).float().mul_(IMAGE_SCALE)
        image_latent = self.image_encoder(scaled_images)
        normalized_inputs = self.normalizer(torch.cat((proprio, geometry), -1))
        return self.mlp(torch.cat((normalized_inputs, image_latent), -1))
