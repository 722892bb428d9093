"""Converts a model's geoms to triangles for the rasterizer."""

from collections.abc import Iterable, Sequence

import mujoco
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from locograsp.robots.spec_builders import BOX, CAPSULE, COLLISION_GEOM_GROUP, CYLINDER, SPHERE

GROUND_HALF_WIDTH_M = 40.0  # A plane is rendered as a square of this half-width.
_MIN_NORMAL_LENGTH = 1e-20  # This keeps the normal of a degenerate triangle finite.


def compute_unit_normals(triangles: np.ndarray) -> np.ndarray:
    """Return the outward unit normal of each of `triangles`, `(triangles, 3)`."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    return normals / np.linalg.norm(normals, axis=-1, keepdims=True).clip(_MIN_NORMAL_LENGTH)


def get_mesh_triangles(model: mujoco.MjModel, mesh_id: int) -> np.ndarray:
    """Return the triangles of a mesh in its own frame, `(triangles, 3, 3)`, m."""
    mesh = model.mesh(mesh_id)
    faces = model.mesh_face[mesh.faceadr[0] : mesh.faceadr[0] + mesh.facenum[0]]
    return model.mesh_vert[mesh.vertadr[0] + faces]


def exclude_body_geoms(model: mujoco.MjModel, geom_ids: Iterable[int], body: str | None) -> list[int]:
    """Return `geom_ids` without the geoms of the body named `body`, or all of them if that is None."""
    if body is None:
        return list(geom_ids)
    body_id = model.body(body).id
    return [geom_id for geom_id in geom_ids if model.geom_bodyid[geom_id] != body_id]


def find_occluding_geoms(model: mujoco.MjModel, target_body: str) -> list[int]:
    """Return the geoms that a depth camera renders beside `target_body`: the collision geoms of all other bodies.

    Height fields are left out. They hide nothing on a table, and would be most of the triangles.
    """
    is_collision_geom = model.geom_group == COLLISION_GEOM_GROUP
    is_height_field = model.geom_type == mujoco.mjtGeom.mjGEOM_HFIELD
    return exclude_body_geoms(model, np.flatnonzero(is_collision_geom & ~is_height_field), target_body)


def _triangulate_height_grid(heights: np.ndarray, half_x: float, half_y: float) -> np.ndarray:
    """Return two triangles for each cell of `heights`, whose rows run along y and columns along x."""
    row_count, column_count = heights.shape
    x, y = np.meshgrid(np.linspace(-half_x, half_x, column_count), np.linspace(-half_y, half_y, row_count))
    points = np.stack((x, y, heights), -1)
    lower_left = points[:-1, :-1]
    lower_right = points[:-1, 1:]
    upper_right = points[1:, 1:]
    upper_left = points[1:, :-1]
    vertices = np.stack((lower_left, lower_right, upper_right, lower_left, upper_right, upper_left), -2)
    return vertices.reshape(-1, 3, 3)


def _create_primitive_mesh(geom_type: int, size: np.ndarray, side_count: int) -> trimesh.Trimesh:
    if geom_type == mujoco.mjtGeom.mjGEOM_ELLIPSOID:
        return trimesh.creation.icosphere(1).apply_scale(size)
    if geom_type == BOX:
        return trimesh.creation.box(2 * size)
    if geom_type == SPHERE:
        return trimesh.creation.uv_sphere(size[0], (side_count // 2, side_count // 2))
    if geom_type == CAPSULE:
        return trimesh.creation.capsule(2 * size[1], size[0], (side_count // 2, side_count))
    if geom_type == CYLINDER:
        return trimesh.creation.cylinder(size[0], 2 * size[1], side_count)
    raise ValueError(f"geom_type={mujoco.mjtGeom(geom_type).name} cannot be rendered")


def _triangulate_geom(model: mujoco.MjModel, geom_id: int, side_count: int) -> np.ndarray:
    """Return the triangles of a geom in its body's frame."""
    geom_type = int(model.geom_type[geom_id])
    if geom_type == mujoco.mjtGeom.mjGEOM_PLANE:
        triangles = _triangulate_height_grid(np.zeros((2, 2)), GROUND_HALF_WIDTH_M, GROUND_HALF_WIDTH_M)
    elif geom_type == mujoco.mjtGeom.mjGEOM_HFIELD:
        height_field = model.hfield(model.geom_dataid[geom_id])
        half_x, half_y, max_height, _ = height_field.size
        triangles = _triangulate_height_grid(height_field.data * max_height, half_x, half_y)
    elif geom_type == mujoco.mjtGeom.mjGEOM_MESH:
        triangles = get_mesh_triangles(model, model.geom_dataid[geom_id]).astype(float)
    else:
        triangles = np.asarray(_create_primitive_mesh(geom_type, model.geom_size[geom_id], side_count).triangles)
    rotation = Rotation.from_quat(model.geom_quat[geom_id], scalar_first=True).as_matrix()
    return triangles @ rotation.T + model.geom_pos[geom_id]


class TriangleBuffer:
    """The triangles of many rigid parts in one array, each part in the frame of its own body.

    Attributes:
        triangles: The vertices of all triangles, `(triangles, 3, 3)`, m.
        parts: The body id, the first triangle and the end of the triangles of each part, `(parts, 3)`.
        bounding_spheres: The center and the radius of a sphere around each part in its body's frame, `(parts, 4)`, m.
    """

    def __init__(self, body_ids: Sequence[int], meshes: Sequence[np.ndarray], bounding_spheres: np.ndarray) -> None:
        """Concatenate `meshes`, which are the triangles of one part each."""
        bounds = np.cumsum([0] + [len(mesh) for mesh in meshes])
        self.triangles = np.concatenate(meshes)
        self.parts = np.column_stack((body_ids, bounds[:-1], bounds[1:])).astype(np.int64)
        self.bounding_spheres = bounding_spheres

    def repeat_per_triangle(self, part_values: np.ndarray) -> np.ndarray:
        """Expand an array with one row per part to one row per triangle."""
        return np.repeat(part_values, self.parts[:, 2] - self.parts[:, 1], axis=0)


def build_triangle_buffer(
    model: mujoco.MjModel,
    geom_ids: Sequence[int],
    side_count: int,
    extra_parts: Sequence[tuple[int, np.ndarray]] = (),
) -> TriangleBuffer:
    """Return a buffer with one part for each of `geom_ids`, followed by `extra_parts`.

    Args:
        model: The model that has the geoms.
        geom_ids: The geoms to triangulate.
        side_count: The number of facets around a sphere, capsule or cylinder.
        extra_parts: Each is a body id, and triangles in that body's frame.
    """
    body_ids = []
    meshes = []
    bounding_spheres = []
    for geom_id in geom_ids:
        triangles = _triangulate_geom(model, geom_id, side_count)
        center = model.geom_pos[geom_id]
        body_ids.append(model.geom_bodyid[geom_id])
        meshes.append(triangles)
        bounding_spheres.append(np.append(center, np.linalg.norm(triangles - center, axis=-1).max()))
    for body_id, triangles in extra_parts:
        body_ids.append(body_id)
        meshes.append(triangles)
        bounding_spheres.append(np.array((0, 0, 0, np.linalg.norm(triangles, axis=-1).max())))
    return TriangleBuffer(body_ids, meshes, np.array(bounding_spheres))
