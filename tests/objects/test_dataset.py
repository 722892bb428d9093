"""Loading an object directory that has an `objects.csv`."""

import pytest
import trimesh

from locograsp.errors import InputError
from locograsp.objects.dataset import load_object_directory

BOX_OBJ = trimesh.creation.box((0.1, 0.04, 0.2)).export(file_type="obj")
INDEX = "file,category,mass_kg,rest_quat_wxyz\nbox.obj,long_box,0.25,0.70711 0 0.70711 0\n"


def write_dataset(directory, index_text, obj_text=BOX_OBJ):
    (directory / "objects.csv").write_bytes(index_text.encode())
    (directory / "box.obj").write_text(obj_text)


@pytest.mark.parametrize(
    "index_text",
    [
        INDEX,
        "\ufeff" + INDEX.replace("\n", "\r\n"),
        INDEX.replace(",", ";").replace("0.", "0,"),
        INDEX.replace(",", "\t"),
        "My objects,,,\n\n" + INDEX.replace("\n", "\n,,,\n"),
        'Mass kg, FILE ,Category,rest_quat_wxyz,notes\n0.25,"box.obj",Long Box,1 0 1 0,"heavy, red"',
    ],
)
def test_csv_dialects_load_same_object(tmp_path, index_text):
    write_dataset(tmp_path, index_text)
    (box,) = load_object_directory(tmp_path)
    assert box.name == "box"
    assert box.category == "long_box"
    assert box.mass == 0.25
    assert box.extents == pytest.approx((0.2, 0.04, 0.1), abs=1e-5)


@pytest.mark.parametrize(
    ("index_text", "obj_text", "cause"),
    [
        ("", BOX_OBJ, "no header"),
        (INDEX.splitlines()[0], BOX_OBJ, "lists 0 objects"),
        (INDEX.replace("box.obj", "gone.obj"), BOX_OBJ, "gone.obj is missing"),
        (INDEX.replace("0.25", "heavy"), BOX_OBJ, "line 2: mass_kg is 'heavy'"),
        (INDEX.replace("0.25", "250"), BOX_OBJ, "kilograms"),
        (INDEX.replace("0.25", "0,25"), BOX_OBJ, "more cells than columns"),
        (INDEX.replace("0.70711", "0"), BOX_OBJ, "rest_quat_wxyz"),
        (INDEX + INDEX.splitlines()[1], BOX_OBJ, "listed twice"),
        (INDEX, "", "no faces"),
        (INDEX, "v 0 0 0\nf 1 2 3\n", "truncated"),
        (INDEX, "v 0 0 0\nv .1 0 0\nv 0 .1 0\nf 1 2 3\n", "flat piece"),
        (INDEX, trimesh.creation.box((100, 40, 200)).export(file_type="obj"), "probably in mm"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_dataset_error_names_cause(tmp_path, index_text, obj_text, cause):
    write_dataset(tmp_path, index_text, obj_text)
    with pytest.raises(InputError, match=cause):
        load_object_directory(tmp_path)


@pytest.fixture(scope="module")
def vbc_objects(reference_directory):
    return {asset.name: asset for asset in load_object_directory(reference_directory / "objects/vbc")}


def test_vbc_objects_load_with_all_pieces(reference_directory, vbc_objects):
    assert len(vbc_objects) == 33
    for name, asset in vbc_objects.items():
        lines = (reference_directory / f"objects/vbc/{name}.obj").read_text().splitlines()
        obj_object_count = sum(line.startswith("o ") for line in lines)
        assert len(asset.pieces) == max(obj_object_count, 1)


def test_vbc_sugar_box_has_expected_size(vbc_objects):
    assert vbc_objects["sugar_box"].extents == pytest.approx((0.093, 0.046, 0.177), abs=0.003)
