"""Policy files and fingerprints."""

import copy
import json

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from locograsp.errors import InputError
from locograsp.policies.paths import list_shipped_policies
from locograsp.policies.serialization import load_policy, save_policy


def read_header(path):
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["locograsp"])


@pytest.mark.parametrize("name", list_shipped_policies())
def test_a_saved_policy_loads_unchanged(tmp_path, name):
    policy = load_policy(name)
    save_policy(policy, tmp_path / "policy.safetensors")
    loaded = load_policy(tmp_path)
    assert type(loaded) is type(policy)
    assert loaded.config == policy.config
    assert loaded.training_metadata == policy.training_metadata
    assert loaded.fingerprint == policy.fingerprint
    torch.testing.assert_close(loaded.state_dict(), policy.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("name", "task_id"),
    [
        ("vbc/low_level", "tracking"),
        ("vbc/shape_encoder", "shapes"),
        ("vbc/student", "pick"),
        ("slim/teacher", "place"),
    ],
)
def test_a_shipped_file_names_its_task(name, task_id):
    assert read_header(list_shipped_policies()[name])["config"]["task_id"] == task_id


def test_the_fingerprint_follows_the_weights(low_level):
    policy = copy.deepcopy(low_level)
    next(policy.parameters()).add_(1e-3)
    assert policy.fingerprint != low_level.fingerprint


def test_the_fingerprint_ignores_the_order_of_the_modules(teacher):
    policy = type(teacher)(teacher.config)
    expected_fingerprint = policy.fingerprint
    low_level = policy.low_level
    del policy.low_level
    policy.low_level = low_level
    assert list(policy.state_dict()) != list(teacher.state_dict())
    assert policy.fingerprint == expected_fingerprint


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"type": "os:system"}, "unknown policy type 'os:system'"), ({"config": {"colour": 1}}, "does not match")],
)
def test_an_edited_header_is_refused(tmp_path, changes, message):
    source = list_shipped_policies()["vbc/low_level"]
    header = read_header(source) | changes
    save_file(load_file(source), tmp_path / "policy.safetensors", {"locograsp": json.dumps(header)})
    with pytest.raises(InputError, match=message):
        load_policy(tmp_path)
