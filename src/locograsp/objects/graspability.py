"""Estimates whether a gripper that approaches from above can close on an object and lift it."""

import numpy as np
from scipy.spatial import ConvexHull

from locograsp.objects.asset import ObjectAsset
from locograsp.robots import Robot
from locograsp.robots.dimensions import measure_robot

GRASP_DEPTH = 0.025  # m below the object's top
DIRECTION_COUNT = 24
MERGE_DISTANCE = 0.002  # m; a smaller gap between two pieces counts as material
MAX_DISTANCE = 9.0  # m; beyond any object
MIN_SLOPE = 1e-9
MM_PER_M = 1000


def compute_grasp_widths(asset: ObjectAsset) -> np.ndarray:
    """Return the length, in m, of each solid segment of horizontal lines through the object just below its top."""
    heights = asset.triangles[..., 2]
    grasp_z = heights.max() - min(GRASP_DEPTH, np.ptp(heights) / 2)
    section = _compute_cross_section(asset.triangles, grasp_z)
    if not len(section):
        return np.empty(0)
    center = (section.min(0) + section.max(0)) / 2
    angles = np.arange(DIRECTION_COUNT) * np.pi / DIRECTION_COUNT
    directions = np.stack((np.cos(angles), np.sin(angles), np.zeros_like(angles)))
    cut_pieces = [piece for piece in asset.pieces if np.ptp(np.sign(piece[:, 2] - grasp_z))]
    intervals = np.stack([_intersect_lines(piece, center, directions) for piece in cut_pieces], axis=1)
    widths = []
    for line_intervals in intervals:
        widths += [end - start for start, end in _merge_intervals(line_intervals.tolist())]
    return np.array(widths)


def can_span_object(robot: Robot, asset: ObjectAsset) -> bool:
    """Return whether one of the object's grasp widths is within the span of the robot's jaws."""
    closed_gap, open_gap = measure_robot(robot).jaw_span
    widths = compute_grasp_widths(asset)
    return bool(((widths > closed_gap) & (widths <= open_gap)).any())


def list_grasp_problems(robot: Robot, asset: ObjectAsset) -> list[str]:
    """Return each reason why `robot` cannot pick up the object, as a phrase that follows the robot's name."""
    dimensions = measure_robot(robot)
    problems = []
    if not can_span_object(robot, asset):
        min_width_mm = MM_PER_M * compute_grasp_widths(asset).min(initial=MAX_DISTANCE)
        problems.append(
            f"cannot span it ({min_width_mm:.0f} mm at its narrowest; the jaws take {format_jaw_span(robot)})"
        )
    if asset.mass > dimensions.max_payload:
        problems.append(f"cannot lift its {asset.mass:g} kg (the limit is about {dimensions.max_payload:.2g})")
    return problems


def format_jaw_span(robot: Robot) -> str:
    """Return the range of the gap between the robot's jaws, such as `12-56 mm`."""
    closed_gap, open_gap = measure_robot(robot).jaw_span
    return f"{MM_PER_M * closed_gap:.0f}-{MM_PER_M * open_gap:.0f} mm"


def _compute_cross_section(triangles: np.ndarray, z: float) -> np.ndarray:
    """Return the points at which the triangles' edges cross the height `z`, `(points, 3)`."""
    starts = triangles.reshape(-1, 3)
    ends = np.roll(triangles, 1, 1).reshape(-1, 3)
    is_crossing = (starts[:, 2] < z) != (ends[:, 2] < z)
    edges = (ends - starts)[is_crossing]
    fractions = (z - starts[is_crossing, 2]) / edges[:, 2]
    return starts[is_crossing] + edges * fractions[:, None]


def _intersect_lines(piece: np.ndarray, origin: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Return where each line through `origin` enters and exits a convex `piece`, `(lines, 2)`, in m.

    `directions` is `(3, lines)`. For a line that misses the piece, the entry is after the exit.
    """
    planes = ConvexHull(piece).equations
    slopes = planes[:, :3] @ directions
    origin_distances = planes[:, :3] @ origin + planes[:, 3]
    crossings = -origin_distances[:, None] / np.where(abs(slopes) < MIN_SLOPE, MIN_SLOPE, slopes)
    is_entering = slopes < -MIN_SLOPE
    entries = np.where(is_entering, crossings, -MAX_DISTANCE).max(0)
    exits = np.where(is_entering, MAX_DISTANCE, crossings).min(0)
    return np.stack((entries, exits), -1)


def _merge_intervals(intervals: list[list[float]]) -> list[list[float]]:
    """Return the union of the non-empty `intervals`, with gaps of up to `MERGE_DISTANCE` filled."""
    merged: list[list[float]] = []
    for start, end in sorted(intervals):
        if start >= end:
            continue
        if merged and start <= merged[-1][1] + MERGE_DISTANCE:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return merged
