"""Resampling of a real camera's images to the resolution and the field of view of training."""

import math

import numpy as np
from PIL import Image

from locograsp_deploy.common.manifest import CameraSpec
from locograsp_deploy.transport.messages import CameraIntrinsics


def compute_training_view_box(camera: CameraSpec, intrinsics: CameraIntrinsics) -> np.ndarray:
    """Return the left, top, right and bottom edges of the trained view, in pixels from the real image's corner."""
    half_size = np.array((camera.width * intrinsics.fx, camera.height * intrinsics.fy)) / (2 * camera.focal)
    center = np.array((intrinsics.cx, intrinsics.cy)) + 0.5  # The intrinsics put the first pixel's center at 0.
    return np.concatenate((center - half_size, center + half_size))


def _compute_sample_indices(start: float, end: float, sample_count: int, pixel_count: int) -> np.ndarray:
    """Return the pixel under the center of each of `sample_count` equal cells from `start` to `end`."""
    centers = start + (end - start) * (np.arange(sample_count) + 0.5) / sample_count
    return centers.astype(int).clip(0, pixel_count - 1)


def resample_to_training_camera(image: np.ndarray, camera: CameraSpec, intrinsics: CameraIntrinsics) -> np.ndarray:
    """Return `image` as `camera` would see it. Where the real view is narrower, its edge pixels are repeated.

    An RGB image, `(height, width, 3)`, is averaged. Depth and masks, `(height, width)`, take the nearest pixel.
    """
    box = compute_training_view_box(camera, intrinsics)
    left, top, right, bottom = box
    height, width = image.shape[:2]
    if image.ndim == 2:
        rows = _compute_sample_indices(top, bottom, camera.height, height)
        columns = _compute_sample_indices(left, right, camera.width, width)
        return image[rows[:, None], columns]
    margin = math.ceil(max(0, -left, -top, right - width, bottom - height))
    padded = Image.fromarray(np.pad(image, ((margin, margin), (margin, margin), (0, 0)), "edge"))
    return np.asarray(padded.resize((camera.width, camera.height), Image.Resampling.BOX, tuple(box + margin)))
