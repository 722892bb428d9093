"""Compiles a vendor's URDF or MJCF with MuJoCo, without its visual geometry."""

import glob
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import mujoco
import numpy as np
import trimesh

from locograsp.errors import InputError
from locograsp.robots.description import JointCoupling
from locograsp.robots.dimensions import get_mesh_vertices
from locograsp.robots.spec_builders import MESH
from locograsp.utils.mesh_file import convert_triangles_to_mesh, read_triangles

MAX_MODEL_BYTES = 10_000_000
MAX_CAUSE_LENGTH = 200  # characters of a library's error that a message repeats
MIN_MESH_SIZE = 0.001  # m, of a collision mesh's longest side
MAX_MESH_SIZE = 2.0
MIN_INERTIA = 1e-12  # kg and kg m². MuJoCo compiles a massless moving link only with such a lower bound.


class ImportedModel(NamedTuple):
    """A vendor's model, with the information that MuJoCo's compiler discards.

    Attributes:
        path: The URDF or MJCF file.
        model: The compiled model, in which no links are fused.
        max_speeds: The speed limit of each joint that has one, in rad/s or m/s.
        couplings: The coupling of each joint that mimics another.
        links_missing_collision_mesh: The names of the links whose collision mesh file was not found.
    """

    path: Path
    model: mujoco.MjModel
    max_speeds: dict[str, float]
    couplings: dict[str, JointCoupling]
    links_missing_collision_mesh: list[str]


def import_model(path: Path) -> ImportedModel:
    """Read and compile the URDF or MJCF at `path`. Raise InputError if it is missing or invalid."""
    if not path.is_file() or path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"{path} is not a file of at most {MAX_MODEL_BYTES // 10**6} MB; give a URDF or an MJCF")
    try:
        root = ElementTree.parse(path).getroot()
        if any("xacro" in element.tag for element in root.iter()):
            raise InputError(f"{path} is a xacro; expand it first, with `xacro {path.name} > robot.urdf`")
        return _import_urdf(path, root) if root.tag == "robot" else _import_mjcf(path)
    except InputError:
        raise
    except (ElementTree.ParseError, ValueError) as error:
        cause = " ".join(str(error).split())[:MAX_CAUSE_LENGTH]
        raise InputError(f"{path} is not a valid URDF or MJCF ({cause}); correct the file") from error


def find_mesh(reference: str, directory: Path) -> Path | None:
    """Search `directory` and its parent for a reference such as `package://NAME/meshes/a/b.stl`.

    Longer subpaths take precedence. Models written on Windows may have backslashes, and differ in letter case.
    """
    path = Path(reference.replace("\\", "/").split("://")[-1])
    if path.is_absolute() and path.is_file():
        return path
    for subpath in _list_subpaths(path):
        for base in (directory, directory.parent):
            case_variants = sorted(base.glob(glob.escape(str(subpath)), case_sensitive=False))
            for candidate in (base / subpath, *case_variants):
                if candidate.is_file():
                    return candidate
    return None


def _list_subpaths(path: Path) -> list[Path]:
    """Return the file's name under each run of consecutive directories of `path`, from the longest to none."""
    parts = path.relative_to(path.anchor).parts
    subpaths = []
    for length in reversed(range(len(parts))):
        for start in range(len(parts) - length):
            subpaths.append(Path(*parts[start : start + length], parts[-1]))
    return subpaths


def _check_mesh_size(name: str, vertices: np.ndarray) -> None:
    """Refuse a collision mesh whose scaled vertices are implausible in metres."""
    size = np.ptp(vertices, axis=0).max()
    if size > MAX_MESH_SIZE:
        raise InputError(
            f'the mesh {name} is {size:.4g} m long, so it is probably in millimetres; give it scale="0.001 0.001 0.001"'
        )
    if size < MIN_MESH_SIZE:
        raise InputError(f"the mesh {name} is {size:.4g} m long; if its file is in metres, remove its scale")


def _convert_mesh_to_obj(path: Path, scale: str) -> bytes:
    """Return the mesh as OBJ, because MuJoCo reads neither text STL nor COLLADA. `scale` is the URDF attribute."""
    mesh = convert_triangles_to_mesh(read_triangles(path))
    _check_mesh_size(str(path), mesh.vertices * np.array(scale.split(), float))
    return trimesh.exchange.obj.export_obj(mesh, include_texture=False).encode()


def _compile_spec(spec: mujoco.MjSpec) -> mujoco.MjModel:
    """Compile the model with every link retained, and without materials, whose texture files may be absent."""
    for element in (*spec.geoms, *spec.sites, *spec.tendons, *spec.meshes):
        element.material = ""
    for element in (*spec.skins, *spec.lights, *spec.materials, *spec.textures):
        spec.delete(element)
    spec.compiler.fusestatic = False
    spec.compiler.boundmass = max(spec.compiler.boundmass, MIN_INERTIA)
    spec.compiler.boundinertia = max(spec.compiler.boundinertia, MIN_INERTIA)
    return spec.compile()


def _remove_subelements(parent: ElementTree.Element, tag: str) -> None:
    for child in parent.findall(tag):
        parent.remove(child)


def _load_urdf_meshes(root: ElementTree.Element, directory: Path) -> tuple[dict[str, bytes], list[str]]:
    """Point each collision mesh at an asset in memory, and remove those whose file is absent.

    Returns:
        The assets by file name, and the names of the links that lost a mesh.
    """
    assets: dict[str, bytes] = {}
    links_missing_mesh = []
    for link in root.findall("link"):
        for collision in link.findall("collision"):
            mesh = collision.find("geometry/mesh")
            if mesh is None:
                continue
            mesh_path = find_mesh(mesh.get("filename", ""), directory)
            if mesh_path is None:
                link.remove(collision)
                links_missing_mesh.append(link.get("name", ""))
                continue
            asset_name = f"{len(assets)}.obj"
            mesh.set("filename", asset_name)
            assets[asset_name] = _convert_mesh_to_obj(mesh_path, mesh.get("scale", "1"))
    return assets, links_missing_mesh


def _import_urdf(path: Path, root: ElementTree.Element) -> ImportedModel:
    for link in root.findall("link"):
        _remove_subelements(link, "visual")
    _remove_subelements(root, "material")
    _remove_subelements(root, "mujoco")
    assets, links_missing_mesh = _load_urdf_meshes(root, path.parent)
    # In a URDF, a link without an inertial element is massless.
    mujoco_options = ElementTree.SubElement(root, "mujoco")
    ElementTree.SubElement(mujoco_options, "compiler", inertiafromgeom="false", balanceinertia="true")

    max_speeds = {}
    couplings = {}
    for joint in root.findall("joint"):
        name = joint.get("name", "")
        if joint.get("type") == "floating":  # The trunk gets its own free joint later.
            joint.set("type", "fixed")
        limit = joint.find("limit")
        if limit is not None:
            max_speeds[name] = float(limit.get("velocity", 0))
        mimic = joint.find("mimic")
        if mimic is not None:
            factor = float(mimic.get("multiplier", 1))
            offset = float(mimic.get("offset", 0))
            couplings[name] = JointCoupling(mimic.get("joint", ""), factor, offset)
            joint.remove(mimic)
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, "unicode"), assets=assets)
    return ImportedModel(path, _compile_spec(spec), max_speeds, couplings, links_missing_mesh)


def _remove_visual_geoms(spec: mujoco.MjSpec) -> None:
    """Remove the geoms that affect neither contacts nor inertia, and the meshes that are then unused."""
    for body in spec.bodies:
        if not body.explicitinertial:
            continue
        for geom in list(body.geoms):
            if not (geom.contype or geom.conaffinity):
                spec.delete(geom)
    used_mesh_names = {geom.meshname for geom in spec.geoms}
    for mesh in list(spec.meshes):
        if (mesh.name or Path(mesh.file).stem) not in used_mesh_names:
            spec.delete(mesh)


def _import_mjcf(path: Path) -> ImportedModel:
    spec = mujoco.MjSpec.from_file(str(path))
    _remove_visual_geoms(spec)
    model = _compile_spec(spec)
    for geom_id in range(model.ngeom):
        if model.geom_type[geom_id] == MESH and model.geom_bodyid[geom_id]:
            _check_mesh_size(model.mesh(model.geom_dataid[geom_id]).name, get_mesh_vertices(model, geom_id))
    return ImportedModel(path, model, {}, find_joint_couplings(model), links_missing_collision_mesh=[])


def find_joint_couplings(model: mujoco.MjModel) -> dict[str, JointCoupling]:
    """Return the coupling of each joint that an equality constraint ties to another."""
    couplings = {}
    for equality_id in range(model.neq):
        leader_id = model.eq_obj2id[equality_id]
        if model.eq_type[equality_id] == mujoco.mjtEq.mjEQ_JOINT and leader_id >= 0:
            follower = model.joint(model.eq_obj1id[equality_id]).name
            offset, factor = model.eq_data[equality_id, :2].tolist()
            couplings[follower] = JointCoupling(model.joint(leader_id).name, factor, offset)
    return couplings
