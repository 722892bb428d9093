"""`objects add`, on meshes as scanners and CAD tools write them."""

import contextlib
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image

from locograsp.cli import objects as objects_command
from locograsp.cli.main import main
from locograsp.objects.csv_index import format_index
from locograsp.objects.dataset import load_object_directory
from locograsp.objects.dataset_writer import add_dataset_entries
from locograsp.policies.serialization import load_policy

pytestmark = pytest.mark.usefixtures("empty_cache")
BOX_SIZE = (0.1, 0.04, 0.15)


def create_box(scale=1.0):
    return trimesh.creation.box(np.multiply(BOX_SIZE, scale))


def read_all_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def create_dataset(directory, *arguments):
    """Run `objects add` with a cache of its own, for a module's fixture, and return the object directory."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("XDG_CACHE_HOME", str(directory / ".cache"))
        assert main(["objects", "add", *map(str, arguments), "--to", str(directory / "set")]) == 0
    return directory / "set"


@pytest.fixture(scope="module")
def box_dataset(tmp_path_factory):
    """An object directory made from one box in six encodings."""
    directory = tmp_path_factory.mktemp("boxes")
    open_box = create_box()
    open_box.update_faces(open_box.face_normals[:, 2] > -0.5)
    meshes = {
        "plain.obj": create_box(),
        "Café au lait.STL": create_box().apply_translation((900, -40, 7)),
        "open.ply": open_box,
        "doubled.stl": trimesh.util.concatenate(create_box(), create_box()),
        "=cmd.glb": create_box().apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0))),
    }
    for name, mesh in meshes.items():
        mesh.export(directory / name, file_type=name[-3:].lower())
    textured_header = b"# caf\xe9\nmtllib gone.mtl\nusemtl wood\n"
    (directory / "textured.obj").write_bytes(textured_header + (directory / "plain.obj").read_bytes())
    paths = [directory / name for name in (*meshes, "textured.obj")]
    return create_dataset(directory, *paths, "--category", "Long Box")


@pytest.fixture
def box_dataset_copy(box_dataset, tmp_path):
    return shutil.copytree(box_dataset, tmp_path / "set")


def test_every_encoding_gives_same_box(box_dataset):
    for asset in load_object_directory(box_dataset):
        assert asset.extents == pytest.approx(BOX_SIZE, abs=5e-4), asset.name


def test_names_have_no_accents_or_symbols(box_dataset):
    names = [asset.name for asset in load_object_directory(box_dataset)]
    assert names == ["plain", "Cafe_au_lait", "open", "doubled", "cmd", "textured"]


def test_stored_shape_features_match_encoder(box_dataset):
    points = torch.tensor(load_object_directory(box_dataset)[0].points[None])
    (expected,) = load_policy("vbc/shape_encoder").shape_encoder(points)
    stored = json.loads((box_dataset / "plain.json").read_text())["shape_features"]
    assert np.corrcoef(stored, expected)[0, 1] > 0.85


def test_preview_is_not_blank(box_dataset):
    assert np.asarray(Image.open(box_dataset / "plain.png")).std() > 20


def test_millimetre_mesh_error_suggests_units_flag(run_cli):
    create_box(1000).export("cad.stl", "stl_ascii")
    exit_status, _, error = run_cli("objects", "add", "cad.stl", "--to", "set")
    assert exit_status == 2
    assert "probably in mm" in error
    assert "--units mm" in error


def test_row_is_appended_in_dialect_of_spreadsheet(run_cli, box_dataset_copy):
    # A German spreadsheet saves semicolons and decimal commas. This one also has a title and a column of notes.
    index_path = box_dataset_copy / "objects.csv"
    lines = index_path.read_text().replace(",", ";").replace("0.1;", "0,1;").splitlines()
    lines = ["Objekte;;;;"] + [f"{line};Notiz" for line in lines]
    index_path.write_bytes("\r\n".join(lines).encode("cp1252"))
    create_box(1000).export("cad.stl", "stl_ascii")
    assert run_cli("objects", "add", "cad.stl", "--to", box_dataset_copy, "--units=mm", "--mass=0.3")[0] == 0
    objects = load_object_directory(box_dataset_copy)
    labels = [(asset.name, asset.category, asset.mass) for asset in objects[5:]]
    assert labels == [("textured", "long_box", 0.1), ("cad", "other", 0.3)]
    assert objects[-1].extents == pytest.approx(BOX_SIZE, abs=5e-4)


@pytest.fixture(scope="module")
def invalid_mesh_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("invalid_meshes")
    create_box().export(directory / "valid.obj")
    create_box().export(directory / "plain.obj")
    (directory / "empty.stl").touch()
    (directory / "nan.obj").write_text("v 0 0 0\nv .1 0 0\nv 0 nan .1\nf 1 2 3\n")
    (directory / "truncated.glb").write_bytes(create_box().export(file_type="glb")[:200])
    (directory / "scene.fbx").touch()
    rotation = trimesh.transformations.rotation_matrix(0.5, (1, 1, 1))
    create_box((1, 0, 1)).apply_transform(rotation).export(directory / "flat.ply")
    create_box(100_000).export(directory / "huge.obj")
    with (directory / "oversized.ply").open("wb") as file:
        file.truncate(300_000_000)
    return directory


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("empty.stl", "0 faces"),
        ("nan.obj", "not finite"),
        ("truncated.glb", "is truncated"),
        ("scene.fbx", "OBJ, STL, PLY or GLB"),
        ("flat.ply", "is flat"),
        ("huge.obj", "rescale it"),
        ("oversized.ply", "at most 200 MB"),
        ("plain.obj", "already"),
        ("--mass 250", "kilograms"),
        ("--mass 1 2", "one for each"),
        ("--rest 9", "resting poses"),
    ],
)
def test_invalid_input_leaves_directory_unchanged(run_cli, box_dataset_copy, invalid_mesh_directory, arguments, cause):
    expected_files = read_all_files(box_dataset_copy)
    with contextlib.chdir(invalid_mesh_directory):
        exit_status, _, error = run_cli("objects", "add", "valid.obj", *arguments.split(), "--to", box_dataset_copy)
    assert exit_status == 2
    assert cause in error
    assert read_all_files(box_dataset_copy) == expected_files


def test_concurrent_commands_lose_no_object(tmp_path, monkeypatch):
    start_barrier = threading.Barrier(2, timeout=120)
    read_barrier = threading.Barrier(2, timeout=1)

    def add_entries_simultaneously(directory, entries):
        start_barrier.wait()
        add_dataset_entries(directory, entries)

    def format_after_other_command_has_read(index, rows):
        # Without the lock, both commands pass this barrier with the same index. With it, the barrier times out.
        with contextlib.suppress(threading.BrokenBarrierError):
            read_barrier.wait()
        return format_index(index, rows)

    def add_box(name):
        path = tmp_path / f"{name}.stl"
        create_box().export(path)
        objects_command.run_objects_add([path], tmp_path / "set", "m", [0.1], ["other"], [1], "b1_z1")

    monkeypatch.setattr(objects_command, "add_dataset_entries", add_entries_simultaneously)
    monkeypatch.setattr("locograsp.objects.dataset_writer.format_index", format_after_other_command_has_read)
    with ThreadPoolExecutor(2) as executor:
        list(executor.map(add_box, ["first", "second"]))
    assert sorted(asset.name for asset in load_object_directory(tmp_path / "set")) == ["first", "second"]


def test_custom_category_is_stored(run_cli):
    create_box().export("box.stl")
    assert run_cli("objects", "add", "box.stl", "--to", "set", "--category", "toys, wooden")[0] == 0
    (box,) = load_object_directory(Path("set"))
    assert box.category == "toys,_wooden"


def test_object_beyond_gripper_limits_is_reported(run_cli):
    trimesh.creation.box((0.07, 0.07, 0.07)).export("block.stl")
    _, output, _ = run_cli("objects", "add", "block.stl", "--to", "set", "--mass=0.6", "--robot=go1_wx250s")
    assert "cannot span it (70 mm at its narrowest; the jaws take 12-56 mm) and cannot lift its 0.6 kg" in output


def test_object_within_gripper_limits_is_not_reported(run_cli):
    trimesh.creation.box((0.07, 0.07, 0.07)).export("block.stl")
    exit_status, output, _ = run_cli("objects", "add", "block.stl", "--to", "set", "--mass=0.6")
    assert exit_status == 0
    assert "cannot" not in output


@pytest.fixture(scope="module")
def scan_dataset(reference_directory, tmp_path_factory):
    names = ("pear.ply", "tomato_soup_can.stl", "mustard_bottle.obj")
    paths = [reference_directory / "objects/scans" / name for name in names]
    return create_dataset(tmp_path_factory.mktemp("scans"), *paths, "--mass", 0.049, 0.349, 0.603)


@pytest.mark.extended
def test_student_picks_scanned_objects(run_cli, scan_dataset):
    assert run_cli("eval", "vbc/student", "--objects", scan_dataset, "--episodes=9", "--json=score.json")[0] == 0
    assert json.loads(Path("score.json").read_text())["success_rate"] > 0.5


# The teacher's first iteration only warms up its critic, so its weights stay the same.
@pytest.mark.parametrize(("stage", "expects_change"), [("vbc/teacher", False), ("vbc/student", True)])
@pytest.mark.extended
def test_fine_tuning_on_scans_starts_from_shipped_policy(run_cli, scan_dataset, stage, expects_change):
    flags = ["--data.num_worlds=4", "--data.num_objects=4", "--data.horizon=3", "--trainer.max_epochs=1", "--videos=0"]
    assert run_cli("fit", f"stage={stage}", "experiment=finetune", f"--data.objects={scan_dataset}", *flags)[0] == 0
    (run_directory,) = Path("runs", stage).iterdir()
    parameter_pairs = zip(load_policy(run_directory).parameters(), load_policy(stage).parameters(), strict=True)
    max_change = max((tuned - shipped).abs().max() for tuned, shipped in parameter_pairs)
    assert (max_change > 0) == expects_change
    assert max_change < 0.05
