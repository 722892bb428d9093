"""Simulated depth cameras and target tracker, with extrinsic errors, latency, noise, and ragged or lost masks."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from locograsp.rendering.protocols import DepthRenderer
from locograsp.tasks.articulation import Articulation
from locograsp.tasks.camera_randomization import CameraRandomizationConfig, CameraRandomizer
from locograsp.tasks.sampling import Sampler
from locograsp.utils.devices import assign_rows, make_constant, merge_rows, select_masked_rows
from locograsp.utils.rotations import convert_euler_to_matrix

BLUR_SIGMA_RANGE = (0.1, 0.7)  # pixels
MIN_BLUR_WEIGHT = 1e-6
ERASED_HALF_SIZE_RANGE = (0.07, 0.16)  # as a fraction of the image's height or width
MAX_IMAGE_ROTATION = math.radians(5)


@dataclass
class DepthSensorConfig(CameraRandomizationConfig):
    """The errors of the depth cameras and the masks. The defaults are the evaluation protocol's.

    Args:
        depth_noise: The standard deviation of the depth noise, in m.
        min_depth: The distance below which a pixel has no depth, in m.
        lost_share: The fraction of masks that are empty.
        hole_share: The fraction of pixels that have no depth. This is a data augmentation.
        erase_share: The fraction of frames in which a rectangle of depth is erased. This is a data augmentation.
        blur_share: The fraction of frames whose depth is blurred. This is a data augmentation.
        rotate_share: The fraction of frames whose mask and depth are rotated together, by up to 5 degrees. This is a
            data augmentation.
    """

    depth_noise: float = 0.005
    min_depth: float = 0.2
    lost_share: float = 0.05
    hole_share: float = 0.0
    erase_share: float = 0.0
    blur_share: float = 0.0
    rotate_share: float = 0.0


class DepthFrames(NamedTuple):
    """What the cameras and the tracker report about the target.

    Attributes:
        mask: The target's mask, 0 or 1, `(..., height, width)`.
        depth: The depth within the mask, in m, with the same shape. It is 0 outside the mask and where it is invalid.
    """

    mask: Tensor
    depth: Tensor


class MaskedDepthSensor:
    """Renders the target's delayed, noisy mask and depth from each of the robot's cameras.

    Attributes:
        renderer: The source of the exact frames.
        camera_randomizer: The perturbed mounts, and the recent body poses.
        latest_frames: The result of the latest `render_frames`, or None before the first.
    """

    def __init__(self, renderer: DepthRenderer, articulation: Articulation, config: DepthSensorConfig) -> None:
        """Create the sensor. The task must pass `camera_randomizer` to `attach_cameras`."""
        self.renderer = renderer
        self.config = config
        self.camera_randomizer = CameraRandomizer(renderer.rig, articulation, config)
        self.latest_frames: DepthFrames | None = None
        self._articulation = articulation
        self._sampler = articulation.sampler

    def render_frames(self, ids: Tensor, object_indices: Tensor) -> DepthFrames:
        """Return the frames of the worlds `ids`, `(len(ids), cameras, height, width)`, given each one's object."""
        mounts = self.camera_randomizer.mounts[ids]
        if self.config.rotate_share:
            # Rolling a camera rotates its image without resampling it.
            mounts[..., :3] = mounts[..., :3] @ self._sample_camera_rolls(len(ids), mounts.shape[1])
        body_poses = self.camera_randomizer.sample_delayed_poses(ids)
        mask, depth = self.renderer.render(body_poses, mounts, object_indices)
        severity = None
        if self._articulation.has_harsh_episodes:
            severity = self._articulation.severity[ids, None].expand(mounts.shape[:2]).flatten()
        noisy = apply_sensor_noise(mask.flatten(0, 1), depth.flatten(0, 1), self.config, self._sampler, severity)
        self.latest_frames = DepthFrames(noisy.mask.view_as(mask), noisy.depth.view_as(depth))
        return self.latest_frames

    def _sample_camera_rolls(self, world_count: int, camera_count: int) -> Tensor:
        """Return rotations about the optical axis, `(world_count, camera_count, 3, 3)`."""
        roll = self._sampler.sample_symmetric(MAX_IMAGE_ROTATION, world_count, camera_count, 1)
        is_rotated = self._sampler.sample_bernoulli(self.config.rotate_share, world_count, camera_count, 1)
        rpy = torch.nn.functional.pad(roll.where(is_rotated, 0), (0, 2))
        return convert_euler_to_matrix(rpy)


def apply_depth_noise(
    depth: Tensor, config: DepthSensorConfig, sampler: Sampler, severity: Tensor | float = 1.0
) -> Tensor:
    """Return the exact `depth` (m) with noise, scaled by `severity`, and with 0 where it is below `min_depth`."""
    noisy_depth = depth + severity * sampler.sample_normal(config.depth_noise, *depth.shape)
    return noisy_depth.where(depth >= config.min_depth, 0)


def apply_sensor_noise(
    mask: Tensor, depth: Tensor, config: DepthSensorConfig, sampler: Sampler, severity: Tensor | None = None
) -> DepthFrames:
    """Convert exact frames to a tracker's mask and a real sensor's depth within it.

    Args:
        mask: The exact boolean masks, `(frames, height, width)`.
        depth: The exact depth, in m, with the same shape.
        config: The sizes and the frequencies of the errors.
        sampler: The source of random numbers.
        severity: 1 or 2 for each frame. 2 doubles the noise, the lost masks and the width of the ragged edge.
    """
    frame_count, height, width = mask.shape
    depth = _blur_random_frames(depth, config.blur_share, sampler)
    dilated_mask = _dilate_mask(mask, severity)
    dilated_background = _dilate_mask(~mask, severity)
    if severity is None:
        severity = depth.new_ones(frame_count)

    # Few pixels are near the target, so the remaining steps work on a flat list of those.
    pixel_indices, is_near_target = select_masked_rows(dilated_mask.flatten())
    frame_indices = pixel_indices // (height * width)
    pixel_count = len(pixel_indices)
    is_edge = dilated_background.flatten()[pixel_indices]
    edge_probability = sampler.sample_uniform((0, 1), frame_count)  # 0 erodes a mask by a pixel, and 1 dilates it.
    is_edge_kept = sampler.sample_uniform((0, 1), pixel_count) < edge_probability[frame_indices]
    is_tracked = sampler.sample_uniform((0, 1), frame_count) >= severity * config.lost_share
    is_masked = is_near_target & (~is_edge | is_edge_kept) & is_tracked[frame_indices]

    noisy_depth = apply_depth_noise(depth.flatten()[pixel_indices], config, sampler, severity[frame_indices])
    has_depth = is_masked.clone()
    if config.hole_share:
        has_depth &= ~sampler.sample_bernoulli(config.hole_share, pixel_count)
    if config.erase_share:
        has_depth &= ~_sample_erased_pixels(pixel_indices, mask.shape, config.erase_share, sampler)

    images = depth.new_zeros(2, depth.numel())
    images[0, pixel_indices] = is_masked.float()
    images[1, pixel_indices] = noisy_depth.where(has_depth, 0)
    return DepthFrames(images[0].view_as(depth), images[1].view_as(depth))


def _dilate_mask(mask: Tensor, severity: Tensor | None = None) -> Tensor:
    """Extend each mask by one pixel along both image axes, or by two in the frames whose `severity` exceeds 1."""
    dilated = mask.clone()
    dilated[..., 1:] |= mask[..., :-1]
    dilated[..., :-1] |= mask[..., 1:]
    dilated[..., 1:, :] |= mask[..., :-1, :]
    dilated[..., :-1, :] |= mask[..., 1:, :]
    if severity is None:
        return dilated
    return merge_rows(severity > 1, _dilate_mask(dilated), dilated)


def _blur_random_frames(depth: Tensor, probability: float, sampler: Sampler) -> Tensor:
    """Return `depth` with each frame blurred with `probability`. The argument is not modified."""
    frame_indices, is_blurred = select_masked_rows(sampler.sample_bernoulli(probability, len(depth)))
    if not probability or not len(frame_indices):
        return depth
    sigma = sampler.sample_uniform(BLUR_SIGMA_RANGE, len(frame_indices))
    result = depth.clone()
    assign_rows(result, frame_indices, _blur_depth(depth[frame_indices], sigma), is_blurred)
    return result


def _blur_depth(depth: Tensor, sigma: Tensor) -> Tensor:
    """Apply a 3x3 Gaussian to the valid pixels of `(frames, height, width)`, with one `sigma` (pixels) per frame."""
    squared_offsets = make_constant((1, 0, 1), depth)
    kernel_1d = (-squared_offsets / (2 * sigma[:, None] ** 2)).exp()
    kernel = (kernel_1d[:, :, None] * kernel_1d[:, None]).unsqueeze(1)
    validity = depth.sign()
    total, weight = torch.nn.functional.conv2d(torch.stack((depth, validity)), kernel, padding=1, groups=len(depth))
    return validity * total / weight.clamp(min=MIN_BLUR_WEIGHT)


def _sample_erased_pixels(pixel_indices: Tensor, shape: torch.Size, probability: float, sampler: Sampler) -> Tensor:
    """Give each frame a random rectangle with `probability`, and return which of the flat `pixel_indices` it covers."""
    frame_count, height, width = shape
    frame_indices = pixel_indices // (height * width)
    rows = pixel_indices // width % height
    columns = pixel_indices % width
    coordinates = torch.stack((rows / height, columns / width))
    center = sampler.sample_uniform((0, 1), 2, frame_count)[:, frame_indices]
    half_size = sampler.sample_uniform(ERASED_HALF_SIZE_RANGE, 2, frame_count)[:, frame_indices]
    is_inside = ((coordinates - center).abs() < half_size).all(0)
    return is_inside & sampler.sample_bernoulli(probability, frame_count)[frame_indices]
