"""The RGB sensor's blur, noise and quantization, in Numba for the CPU and in torch for Warp's device.

The torch version is too slow to replace the Numba one on a CPU. Change both together: a test compares them.
"""

import numpy as np
import torch
from torch import Tensor

from locograsp.rendering.appearance import NOISE_OFFSET_COUNT
from locograsp.utils.jit import cached_njit

MAX_LEVEL = 255
_CHANNELS = 3


def create_noise_table(height: int, width: int) -> np.ndarray:
    """Return fixed standard normal samples. An image takes its noise from them, starting at its noise offset."""
    return np.random.default_rng(0).standard_normal(_CHANNELS * height * width + NOISE_OFFSET_COUNT, np.float32)


@cached_njit(fastmath=True)
def apply_sensor_model_numba(
    colors: np.ndarray, blur: float, noise_std: float, noise: np.ndarray, image: np.ndarray
) -> None:
    """Blur one image, add noise, and truncate it to bytes.

    Args:
        colors: The input from 0 to 1, with each row flattened, `(height, 3 * width)`.
        blur: The weight of each of a pixel's two neighbors along each axis. The border pixels are repeated.
        noise_std: The standard deviation of the noise, in levels out of 255.
        noise: The noise table from this image's offset on.
        image: The `uint8` output, in the shape of `colors`.
    """
    height, row_length = colors.shape
    padded_row = np.empty(row_length + 2 * _CHANNELS, np.float32)  # It has one more pixel at each end.
    neighbor_weight = np.float32(blur)
    center_weight = np.float32(1 - 2 * blur)
    for row in range(height):
        above = colors[max(row - 1, 0)]
        center = colors[row]
        below = colors[min(row + 1, height - 1)]
        row_noise = noise[row * row_length :]
        image_row = image[row]
        for index in range(row_length):
            blurred = center_weight * center[index] + neighbor_weight * (above[index] + below[index])
            padded_row[index + _CHANNELS] = np.float32(MAX_LEVEL) * blurred
        for channel in range(_CHANNELS):
            padded_row[channel] = padded_row[channel + _CHANNELS]
            padded_row[row_length + _CHANNELS + channel] = padded_row[row_length + channel]
        for index in range(row_length):
            neighbor_sum = padded_row[index] + padded_row[index + 2 * _CHANNELS]
            blurred = center_weight * padded_row[index + _CHANNELS] + neighbor_weight * neighbor_sum
            level = blurred + np.float32(noise_std) * row_noise[index]
            image_row[index] = np.uint8(min(max(level, np.float32(0)), np.float32(MAX_LEVEL)))


def apply_sensor_model_torch(
    colors: Tensor, blur: Tensor, noise_std: Tensor, noise_table: Tensor, noise_offsets: Tensor
) -> Tensor:
    """Return `colors`, `(scenes, height, width, 3)`, as `apply_sensor_model_numba` converts each of its images.

    `blur`, `noise_std` and `noise_offsets` are each `(scenes,)`.
    """
    for axis in (1, 2):
        length = colors.shape[axis]
        padded = torch.cat((colors.narrow(axis, 0, 1), colors, colors.narrow(axis, length - 1, 1)), axis)
        neighbor_sum = padded.narrow(axis, 0, length) + padded.narrow(axis, 2, length)
        colors = colors + blur[:, None, None, None] * (neighbor_sum - 2 * colors)
    noise_indices = noise_offsets[:, None] + torch.arange(colors.shape[1:].numel(), device=noise_offsets.device)
    noise = noise_std[:, None, None, None] * noise_table[noise_indices].view_as(colors)
    return (MAX_LEVEL * colors + noise).clamp(0, MAX_LEVEL).byte()
