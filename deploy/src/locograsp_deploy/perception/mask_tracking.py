"""Propagation of one click to a mask of the object in every camera."""

from collections.abc import Callable, Mapping

import numpy as np

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.perception.geometry import back_project_pixels, make_homogeneous_points, project_points
from locograsp_deploy.transport.messages import CameraFrame, TrackingRequest, TrackingRequests

Pixel = tuple[float, float]  # x and y, with the first pixel's center at 0
MAX_SURFACE_POINTS = 400
MAX_DEPTH_DEVIATION_M = 0.2  # from the mask's median depth, because a ragged edge includes background
MIN_REPROJECTION_DEPTH_M = 0.05
MAX_REPROJECTION_ERROR_M = 0.04  # between the depth that a camera measures and that of a reprojected point
MIN_VISIBLE_POINTS = 4
MIN_VISIBLE_FRACTION = 0.25  # of the surface points, for a camera to be prompted


def compute_surface_points_b(frame: CameraFrame, mask: np.ndarray, camera_b: np.ndarray) -> np.ndarray:
    """Return a sample of the masked surface in the trunk's frame, as homogeneous points `(point_count, 4)`, in m."""
    rows, columns = np.nonzero(mask & (frame.depth > 0))
    stride = len(rows) // MAX_SURFACE_POINTS + 1
    rows = rows[::stride]
    columns = columns[::stride]
    depth = frame.depth[rows, columns]
    points = back_project_pixels(frame.intrinsics, rows, columns, depth)
    if len(depth):
        points = points[abs(depth - np.median(depth)) < MAX_DEPTH_DEVIATION_M]
    return make_homogeneous_points(points) @ camera_b.T


def reproject_points(points_b: np.ndarray, frame: CameraFrame, camera_b: np.ndarray) -> np.ndarray:
    """Return the pixels, as x and y, at which `frame` shows `points_b`, without occluded and out-of-view ones."""
    points = points_b @ np.linalg.inv(camera_b).T
    points = points[points[:, 0] > MIN_REPROJECTION_DEPTH_M]
    pixels = project_points(frame.intrinsics, points).round().astype(int)
    height, width = frame.depth.shape
    is_in_view = ((pixels >= 0) & (pixels < (width, height))).all(axis=-1)
    points = points[is_in_view]
    pixels = pixels[is_in_view]
    measured_depth = frame.depth[pixels[:, 1], pixels[:, 0]]
    return pixels[abs(measured_depth - points[:, 0]) < MAX_REPROJECTION_ERROR_M]


def find_central_pixel(pixels: np.ndarray) -> Pixel:
    """Return the one of `pixels` that is nearest to their centroid. The centroid itself may be off the object."""
    squared_distances = np.square(pixels - pixels.mean(axis=0)).sum(axis=-1)
    x, y = pixels[squared_distances.argmin()].tolist()
    return x, y


def _make_requests(frames: dict[str, CameraFrame], prompts: Mapping[str, Pixel | None]) -> TrackingRequests:
    requests = {}
    for name, prompt in prompts.items():
        rgb = frames[name].rgb
        if rgb is not None:
            requests[name] = TrackingRequest(rgb, prompt)
    return requests


class MultiCameraMaskTracker:
    """Tracks one object. A camera without a mask is prompted where the other cameras' masks fall in its view."""

    def __init__(
        self, track_objects: Callable[[TrackingRequests], NamedArrays], camera_name: str, pixel: Pixel
    ) -> None:
        """Start from a click at `pixel` in the camera `camera_name`. `track_objects` calls the tracking service."""
        self._track_objects = track_objects
        self._prompts: dict[str, Pixel | None] = {camera_name: pixel}  # None continues a camera's track.

    def update_masks(self, frames: dict[str, CameraFrame], cameras_b: NamedArrays) -> NamedArrays:
        """Return a mask for each of `frames`. `cameras_b` has each camera's transform in the trunk's frame."""
        masks = self._track_objects(_make_requests(frames, self._prompts))
        surfaces_b = [compute_surface_points_b(frames[name], mask, cameras_b[name]) for name, mask in masks.items()]
        for name, frame in frames.items():
            if name in masks and masks[name].any():
                continue
            points_b = np.concatenate(surfaces_b)
            pixels = reproject_points(points_b, frame, cameras_b[name])
            if len(pixels) >= max(MIN_VISIBLE_POINTS, MIN_VISIBLE_FRACTION * len(points_b)):
                masks |= self._track_objects(_make_requests(frames, {name: find_central_pixel(pixels)}))
        self._prompts = dict.fromkeys(masks)
        return {name: masks.get(name, np.zeros(frame.depth.shape, bool)) for name, frame in frames.items()}
