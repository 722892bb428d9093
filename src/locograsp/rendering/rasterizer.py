"""A triangle rasterizer in Numba.

Triangles are `(triangles, 3, 3)` arrays of vertices, counterclockwise when seen from outside. A focal length is in
pixels, and the principal point is the center of the image. The outputs are a depth buffer in m, in which 0 means empty,
and a buffer with the index of the triangle at each pixel, which is valid only where the depth is not 0.
"""

import numpy as np

from locograsp.utils.jit import cached_njit

NEAR_CLIP_M = 0.01
_Y_AXIS = 1
_Z_AXIS = 2

type PixelWindow = tuple[int, int, int, int]  # first row, last row, first column, last column; all inclusive
type Point = tuple[float, float, float]


@cached_njit(inline="always")
def transform_point(transform: np.ndarray, point: np.ndarray) -> Point:
    """Apply a 3x4 transform to the first three elements of `point`."""
    x = point[0]
    y = point[1]
    z = point[2]
    return (
        transform[0, 0] * x + transform[0, 1] * y + transform[0, 2] * z + transform[0, 3],
        transform[1, 0] * x + transform[1, 1] * y + transform[1, 2] * z + transform[1, 3],
        transform[2, 0] * x + transform[2, 1] * y + transform[2, 2] * z + transform[2, 3],
    )


@cached_njit()
def compute_relative_transform(camera_transform: np.ndarray, body_transform: np.ndarray, out: np.ndarray) -> None:
    """Write a body's 3x4 transform in a camera's frame to `out`, given both of their transforms in the world frame."""
    for row in range(3):
        for column in range(4):
            out[row, column] = 0.0
            for axis in range(3):
                origin = camera_transform[axis, 3] if column == 3 else 0.0
                out[row, column] += camera_transform[axis, row] * (body_transform[axis, column] - origin)


@cached_njit(inline="always")
def _compute_cross_product(a: Point, b: Point) -> Point:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@cached_njit(inline="always")
def _is_triangle_outside(a: Point, b: Point, c: Point, axis: int, slope: float) -> bool:
    """Return whether all three vertices are beyond one of the frustum planes `point[axis] = ±slope * depth`."""
    if a[axis] > slope * a[0] and b[axis] > slope * b[0] and c[axis] > slope * c[0]:
        return True
    return a[axis] < -slope * a[0] and b[axis] < -slope * b[0] and c[axis] < -slope * c[0]


@cached_njit(inline="always")
def _compute_pixel_range(a: Point, b: Point, c: Point, axis: int, center: float, focal: float) -> tuple[int, int]:
    """Return the first and last pixel index that a triangle in front of the camera can cover along `axis`."""
    slopes = (a[axis] / a[0], b[axis] / b[0], c[axis] / c[0])
    return int(np.ceil(center - focal * max(slopes))), int(np.floor(center - focal * min(slopes)))


@cached_njit(error_model="numpy")
def rasterize_triangles(
    triangles: np.ndarray,
    start: int,
    end: int,
    transform: np.ndarray,
    focal: float,
    window: PixelWindow,
    depth: np.ndarray,
    triangle_ids: np.ndarray,
) -> PixelWindow:
    """Rasterize `triangles[start:end]` into `depth` and `triangle_ids`, wherever they are nearest within `window`.

    `transform` maps the vertices to the camera's frame.

    Returns:
        The bounds of the pixels that were written. The last row is -1 if there were none.
    """
    center_row = (depth.shape[0] - 1) / 2
    center_column = (depth.shape[1] - 1) / 2
    top = depth.shape[0]
    bottom = -1
    left = depth.shape[1]
    right = -1
    for index in range(start, end):
        a = transform_point(transform, triangles[index, 0])
        b = transform_point(transform, triangles[index, 1])
        c = transform_point(transform, triangles[index, 2])
        # Each of these is the normal of the plane through the camera and one edge.
        normal_ab = _compute_cross_product(a, b)
        normal_bc = _compute_cross_product(b, c)
        normal_ca = _compute_cross_product(c, a)
        triple_product = a[0] * normal_bc[0] + a[1] * normal_bc[1] + a[2] * normal_bc[2]
        if triple_product >= 0:  # The triangle faces away from the camera.
            continue
        if max(a[0], b[0], c[0]) < NEAR_CLIP_M:
            continue

        first_row, last_row, first_column, last_column = window
        if min(a[0], b[0], c[0]) > NEAR_CLIP_M:
            row_range = _compute_pixel_range(a, b, c, _Z_AXIS, center_row, focal)
            column_range = _compute_pixel_range(a, b, c, _Y_AXIS, center_column, focal)
            first_row = max(first_row, row_range[0])
            last_row = min(last_row, row_range[1])
            first_column = max(first_column, column_range[0])
            last_column = min(last_column, column_range[1])
        else:
            if _is_triangle_outside(a, b, c, _Z_AXIS, (center_row + 1) / focal):
                continue
            if _is_triangle_outside(a, b, c, _Y_AXIS, (center_column + 1) / focal):
                continue

        # The edge tests are on each pixel's ray (1, y, z), so a triangle needs no clipping at the camera's plane.
        for row in range(first_row, last_row + 1):
            z = (center_row - row) / focal
            for column in range(first_column, last_column + 1):
                y = (center_column - column) / focal
                edge_ab = normal_ab[0] + normal_ab[1] * y + normal_ab[2] * z
                edge_bc = normal_bc[0] + normal_bc[1] * y + normal_bc[2] * z
                edge_ca = normal_ca[0] + normal_ca[1] * y + normal_ca[2] * z
                if edge_ab <= 0 and edge_bc <= 0 and edge_ca <= 0:
                    distance = triple_product / (edge_ab + edge_bc + edge_ca)
                    if distance > NEAR_CLIP_M and (depth[row, column] == 0 or distance < depth[row, column]):
                        depth[row, column] = distance
                        triangle_ids[row, column] = index
                        top = min(top, row)
                        bottom = max(bottom, row)
                        left = min(left, column)
                        right = max(right, column)
    return top, bottom, left, right


@cached_njit(inline="always")
def _is_sphere_outside(depth: float, offset: float, radius: float, min_slope: float, max_slope: float) -> bool:
    """Return whether a sphere lies wholly outside `min_slope * depth <= offset <= max_slope * depth`."""
    if offset - max_slope * depth > radius * np.hypot(1, max_slope):
        return True
    return min_slope * depth - offset > radius * np.hypot(1, min_slope)


@cached_njit()
def _is_sphere_visible(
    sphere: np.ndarray, transform: np.ndarray, focal: float, window: PixelWindow, image_shape: tuple[int, ...]
) -> bool:
    """Return whether `sphere`, a center and a radius, may overlap the frustum of `window`."""
    x, y, z = transform_point(transform, sphere)
    radius = sphere[3]
    first_row, last_row, first_column, last_column = window
    center_row = (image_shape[0] - 1) / 2
    center_column = (image_shape[1] - 1) / 2
    if _is_sphere_outside(x, z, radius, (center_row - last_row) / focal, (center_row - first_row) / focal):
        return False
    if _is_sphere_outside(x, y, radius, (center_column - last_column) / focal, (center_column - first_column) / focal):
        return False
    return bool(x > -radius)


@cached_njit(nogil=True)
def rasterize_parts(
    triangles: np.ndarray,
    parts: np.ndarray,
    bounding_spheres: np.ndarray,
    body_transforms: np.ndarray,
    camera_transform: np.ndarray,
    focal: float,
    window: PixelWindow,
    depth: np.ndarray,
    triangle_ids: np.ndarray,
) -> None:
    """Rasterize the visible parts of one scene into `depth` and `triangle_ids`.

    `triangles`, `parts` and `bounding_spheres` are as in `TriangleBuffer`. `body_transforms`, `(bodies, 3, 4)`, and
    `camera_transform` are in the world frame.
    """
    transform = np.empty((3, 4))
    for part in range(len(parts)):
        compute_relative_transform(camera_transform, body_transforms[parts[part, 0]], transform)
        if _is_sphere_visible(bounding_spheres[part], transform, focal, window, depth.shape):
            rasterize_triangles(
                triangles, parts[part, 1], parts[part, 2], transform, focal, window, depth, triangle_ids
            )
