"""An object directory, and a policy file of a user's robot, both written by the first release."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import trimesh
from robots.robot_files import write_mjcf_robot
from safetensors import safe_open
from safetensors.torch import load_file

from locograsp.objects.dataset import load_object_directory
from locograsp.policies.serialization import load_policy
from locograsp.robots import get_robot
from locograsp.robots.dimensions import measure_robot

OBJECT_SET = Path(__file__).parent / "data/object_set"
USER_ROBOT_POLICY = Path(__file__).parent / "data/user_robot.safetensors"  # of the robot from `write_mjcf_robot`
CARTON_SIZE = (0.06, 0.04, 0.1)


def test_object_set_loads():
    (carton,) = load_object_directory(OBJECT_SET)
    assert carton.name == "carton"
    assert carton.category == "long_box"
    assert carton.mass == 0.2
    assert carton.extents == pytest.approx(CARTON_SIZE)


@pytest.mark.usefixtures("empty_cache")
def test_object_set_is_extended_in_same_format(run_cli, tmp_path):
    directory = shutil.copytree(OBJECT_SET, tmp_path / "set")
    trimesh.creation.box(CARTON_SIZE).export("copy.stl")
    assert run_cli("objects", "add", "copy.stl", "--to", directory, "--category=long_box", "--mass=0.2")[0] == 0
    header, row = (OBJECT_SET / "objects.csv").read_text().splitlines()
    assert (directory / "objects.csv").read_text().splitlines() == [header, row, row.replace("carton", "copy")]
    metadata = json.loads((directory / "copy.json").read_text())
    expected = json.loads((OBJECT_SET / "carton.json").read_text())
    assert metadata.keys() == expected.keys()
    assert metadata["shape_encoder"] == expected["shape_encoder"]
    assert metadata["resting_poses"][0] == expected["resting_poses"][0]


@pytest.fixture(scope="module")
def policy():
    return load_policy(USER_ROBOT_POLICY)


def test_user_robot_policy_keeps_every_tensor(policy):
    stored_tensors = load_file(USER_ROBOT_POLICY).values()
    loaded_tensors = policy.state_dict().values()
    assert len(loaded_tensors) == len(stored_tensors)
    for stored in stored_tensors:
        assert any(torch.equal(stored, loaded) for loaded in loaded_tensors)


def test_user_robot_description_is_reencoded_unchanged(policy):
    with safe_open(USER_ROBOT_POLICY, "pt") as file:
        header = json.loads(file.metadata()["locograsp"])
    assert policy.robot.description == header["blueprint"]["description"]


def test_stored_user_robot_matches_its_robot_file(policy, tmp_path):
    expected = get_robot(write_mjcf_robot(tmp_path))
    assert policy.robot.servos == expected.servos
    for field in ("body_mass", "body_inertia", "body_pos", "geom_size", "geom_pos", "jnt_range", "site_pos"):
        assert getattr(policy.robot.model, field) == pytest.approx(getattr(expected.model, field)), field
    assert measure_robot(policy.robot).jaw_span == pytest.approx(measure_robot(expected).jaw_span)
