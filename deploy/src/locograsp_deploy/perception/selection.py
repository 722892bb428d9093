"""The test of whether a click selects an object, rather than the floor, a table or a wall."""

import numpy as np
from PIL import Image, ImageFilter

from locograsp_deploy.perception.geometry import back_project_pixels
from locograsp_deploy.perception.mask_tracking import Pixel
from locograsp_deploy.transport.messages import CameraFrame

CLICK_TOLERANCE = 0.02  # fraction of the image's width
MAX_OBJECT_RADIUS_M = 0.17  # median distance of the masked points from their median
BORDER_WIDTH_PIXELS = 4
MAX_PLANE_RESIDUAL_M = 0.01
MIN_PROTRUSION_M = 0.003
MIN_PLANE_POINTS = 20


def _compute_points(frame: CameraFrame, mask: np.ndarray) -> np.ndarray:
    rows, columns = np.nonzero(mask & (frame.depth > 0))
    return back_project_pixels(frame.intrinsics, rows, columns, frame.depth[rows, columns])


def _is_coplanar_with_border(frame: CameraFrame, mask: np.ndarray) -> bool:
    """Return whether the pixels around `mask` form a plane in which the masked points lie too."""
    dilation = ImageFilter.MaxFilter(2 * BORDER_WIDTH_PIXELS + 1)
    dilated_mask = np.asarray(Image.fromarray(mask.astype(np.uint8)).filter(dilation)) > 0
    border_points = _compute_points(frame, dilated_mask & ~mask)
    if len(border_points) < MIN_PLANE_POINTS:
        return False
    center = border_points.mean(axis=0)
    normal = np.linalg.svd(border_points - center, full_matrices=False).Vh[-1]
    residual = np.median(abs((border_points - center) @ normal))
    offsets = (_compute_points(frame, mask) - center) @ normal
    is_in_plane = abs(np.median(offsets)) < MIN_PROTRUSION_M
    # An object may straddle the fitted plane, so its spread must also be no more than the border's.
    is_flat = np.median(abs(offsets)) < residual + MIN_PROTRUSION_M
    return bool(residual < MAX_PLANE_RESIDUAL_M and is_in_plane and is_flat)


def describe_selection_problem(frame: CameraFrame, mask: np.ndarray, pixel: Pixel) -> str | None:
    """Describe why `mask` is not an object under the click at `pixel`, or return None if it is one."""
    rows, columns = np.nonzero(mask)
    distances = np.hypot(columns - pixel[0], rows - pixel[1])
    if not (distances <= CLICK_TOLERANCE * mask.shape[1]).any():
        return "is not on an object"
    points = _compute_points(frame, mask)
    if not len(points):
        return "has no depth, so it is too near or too far"
    radius = np.median(np.linalg.norm(points - np.median(points, axis=0), axis=-1))
    if radius > MAX_OBJECT_RADIUS_M:
        return f"is on a surface too large to pick (radius {radius:.2f} m, limit {MAX_OBJECT_RADIUS_M} m)"
    if _is_coplanar_with_border(frame, mask):
        return "is on a flat part of a surface"
    return None
