"""Mesh cleaning, convex decomposition and its cache, and categories."""

import codecs

import numpy as np
import pytest
import trimesh
from scipy.spatial import Delaunay

from locograsp.objects import decomposition
from locograsp.objects.asset import CATEGORIES
from locograsp.objects.dataset import load_object_directory
from locograsp.objects.graspability import compute_grasp_widths
from locograsp.objects.mesh import read_mesh
from locograsp.objects.pieces_file import serialize_pieces

pytestmark = pytest.mark.usefixtures("empty_cache")
BOX_SIZE = (0.06, 0.03, 0.1)


def create_cubes(*positions):
    """Return a scene of 3 cm cubes at these multiples of their side."""
    cubes = [trimesh.creation.box((0.03,) * 3).apply_translation(0.03 * np.array(position)) for position in positions]
    return trimesh.Scene(cubes)


def load_object(directory):
    (object_asset,) = load_object_directory(directory)
    return object_asset


def get_sorted_extents(object_asset):
    return np.sort(object_asset.extents)


def test_touching_nodes_become_one_convex_piece(tmp_path):
    create_cubes((0, 0, 0), (1, 0, 0), (2, 0, 0)).export(tmp_path / "bar.glb")
    bar = load_object(tmp_path)
    assert len(bar.pieces) == 1
    assert get_sorted_extents(bar) == pytest.approx((0.03, 0.03, 0.09), abs=1e-5)


def test_touching_nodes_keep_their_concavity(tmp_path):
    create_cubes((0, 0, 0), (1, 0, 0), (0, 1, 0)).export(tmp_path / "corner.glb")
    pieces = decomposition.decompose_mesh(read_mesh(tmp_path / "corner.glb"), "corner")
    assert np.ptp(np.concatenate(pieces), axis=0) == pytest.approx((0.06, 0.06, 0.03), abs=1e-3)
    assert all(Delaunay(piece).find_simplex((0.012, 0.012, 0)) < 0 for piece in pieces)


def test_native_crash_gives_uncached_convex_hull_and_message(tmp_path, monkeypatch, capsys):
    worker = tmp_path / "crash.py"
    worker.write_text("import signal\nsignal.raise_signal(signal.SIGSEGV)\n")
    monkeypatch.setattr(decomposition, "WORKER_SCRIPT", worker)
    create_cubes((0, 0, 0), (1, 0, 0), (0, 1, 0)).export(tmp_path / "corner.glb")
    assert len(load_object(tmp_path).pieces) == 1
    assert "corner.glb: CoACD failed" in capsys.readouterr().err
    assert not list(tmp_path.rglob("*.npz"))


@pytest.mark.parametrize("seed", range(5))
def test_distant_fragments_are_dropped_and_reported(tmp_path, capsys, seed):
    random = np.random.default_rng(seed)
    triangle = trimesh.Trimesh(random.uniform(0, 0.004, (3, 3)) + random.uniform(0.1, 5, 3), [(0, 1, 2)])
    fragment = trimesh.creation.box((0.003,) * 3).apply_translation(random.uniform(-0.3, -0.1, 3))
    trimesh.util.concatenate([triangle, trimesh.creation.box(BOX_SIZE), fragment]).export(tmp_path / "scan.ply")
    assert read_mesh(tmp_path / "scan.ply").extents == pytest.approx(BOX_SIZE)
    assert "scan.ply: dropped 13 of 25 faces" in capsys.readouterr().err


def test_chain_of_small_adjacent_parts_is_kept(tmp_path, capsys):
    parts = [trimesh.creation.box((0.002, 0.002, 0.009)).apply_translation((0, 0, z)) for z in (0.055, 0.065, 0.075)]
    trimesh.util.concatenate([trimesh.creation.box(BOX_SIZE), *parts]).export(tmp_path / "radio.stl")
    assert read_mesh(tmp_path / "radio.stl").extents[2] == pytest.approx(0.1295)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("file_type", ["obj", "stl_ascii", "ply"])
def test_byte_order_mark_is_ignored(tmp_path, file_type):
    options = {"obj": {"header": None}, "stl_ascii": {}, "ply": {"encoding": "ascii"}}[file_type]
    content = trimesh.creation.box(BOX_SIZE).export(file_type=file_type, **options)
    path = tmp_path / f"box.{file_type[:3]}"
    path.write_bytes(codecs.BOM_UTF8 + (content.encode() if isinstance(content, str) else content))
    assert read_mesh(path).extents == pytest.approx(BOX_SIZE)


def test_obj_whitespace_and_comments_are_ignored(tmp_path):
    lines = trimesh.creation.box(BOX_SIZE).export(file_type="obj").splitlines()
    (tmp_path / "box.obj").write_text("".join(f"  {line.replace(' ', '\t')} # 1 2\r" for line in lines))
    assert read_mesh(tmp_path / "box.obj").extents == pytest.approx(BOX_SIZE)


@pytest.mark.parametrize(
    "inner_profile",
    [
        pytest.param([(0.036, 0.09), (0.031, 0.005), (0, 0.005)], id="solid_wall"),
        pytest.param([], id="single_surface", marks=pytest.mark.extended),
    ],
)
def test_cup_stays_hollow_and_upright(tmp_path, inner_profile):
    profile = [(0, 0), (0.035, 0), (0.04, 0.09), *inner_profile]
    trimesh.creation.revolve(profile, sections=24).export(tmp_path / "cup.ply")
    cup = load_object(tmp_path)
    cavity_points = [(0, 0, height - cup.rest_height) for height in (0.03, 0.08)]
    assert all((Delaunay(piece).find_simplex(cavity_points) < 0).all() for piece in cup.pieces)
    assert cup.extents == pytest.approx((0.08, 0.08, 0.09), abs=0.007)
    assert cup.rest_height < 0.045
    assert compute_grasp_widths(cup).min() < 0.015


@pytest.mark.parametrize("corruption", ["empty", "truncated", "no arrays", "wrong shape", "not finite"])
def test_corrupt_cache_entry_is_rebuilt(tmp_path, corruption):
    trimesh.creation.box(BOX_SIZE).export(tmp_path / "box.stl")
    expected = load_object(tmp_path)
    (entry,) = tmp_path.glob(".cache/locograsp/*.npz")
    content = entry.read_bytes()
    if corruption in ("empty", "truncated"):
        entry.write_bytes(content[: 0 if corruption == "empty" else 200])
    else:
        arrays = {"no arrays": [], "wrong shape": [np.eye(5)], "not finite": [np.full((8, 3), np.nan)]}
        np.savez(entry, *arrays[corruption])
    assert np.array_equal(load_object(tmp_path).triangles, expected.triangles)
    with np.load(entry) as arrays:
        assert [piece.shape for piece in arrays.values()] == [(8, 3)]


def test_unwritable_cache_directory_is_not_an_error(tmp_path):
    (tmp_path / ".cache").touch()  # A file blocks the directory even for root, which ignores permissions.
    trimesh.creation.box(BOX_SIZE).export(tmp_path / "box.stl")
    assert get_sorted_extents(load_object(tmp_path)) == pytest.approx(sorted(BOX_SIZE))


@pytest.mark.parametrize(
    ("category", "expected"),
    [
        ("Tea Pot", "tea_pot"),
        ("Ku\u0308che", "küche"),
        ('"tea\npot\0"', "tea_pot"),
        ("", "other"),
        ("=SUM(A1)", "sum(a1)"),
    ],
)
def test_any_category_is_accepted(tmp_path, category, expected):
    (tmp_path / "box.obj").write_bytes(serialize_pieces([np.array(trimesh.creation.box(BOX_SIZE).vertices)]))
    index_text = f"file,category,mass_kg,rest_quat_wxyz\nbox.obj,{category},0.1,1 0 0 0\n"
    (tmp_path / "objects.csv").write_text(index_text, encoding="utf-8")
    box = load_object(tmp_path)
    assert box.category == expected
    assert CATEGORIES[box.category_index] == "other"
