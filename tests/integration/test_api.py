"""The documented Python interface, and the reward term and task variant of a user's package."""

import re
import tomllib
from pathlib import Path

import pytest
import torch
from torchrl.envs.utils import check_env_specs

import locograsp
from locograsp.errors import InputError

PROJECT_ROOT = Path(__file__).parents[2]
EXAMPLE_PACKAGE = PROJECT_ROOT / "examples/my_lab"
ACTING_STAGES = ("vbc/low_level", "vbc/teacher", "vbc/student", "slim/low_level", "slim/teacher", "slim/student")
VARIANT_FLAG = "--data.variant=sliding"


@pytest.fixture
def example_package(tmp_path, monkeypatch):
    """Make examples/my_lab and its entry points visible, as if it were installed."""
    entry_points = tomllib.loads((EXAMPLE_PACKAGE / "pyproject.toml").read_text())["project"]["entry-points"]
    lines = []
    for group, targets in entry_points.items():
        lines.append(f"[{group}]")
        lines += [f"{name} = {target}" for name, target in targets.items()]
    metadata_directory = tmp_path / "my_lab-0.1.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Name: my-lab\nVersion: 0.1\n")
    (metadata_directory / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLE_PACKAGE)


def test_the_manuals_example_runs():
    example = re.search(r"```python\n(.*?)```", (PROJECT_ROOT / "docs/python.md").read_text(), re.S)[1]
    variables = {}
    exec(example, variables)
    assert variables["figures"]["success_rate"] >= 0.75
    assert variables["steps"]["next", "reward"].max() > 0.9


@pytest.mark.parametrize("stage", ACTING_STAGES)
def test_every_policys_task_is_a_valid_torchrl_environment(stage):
    policy = locograsp.load_policy(stage)
    task = locograsp.make_task(policy, 2)
    check_env_specs(task)
    assert task.rollout(3, policy.actor())["action"].shape[:2] == (2, 3)


@pytest.mark.parametrize("stage", ACTING_STAGES)
def test_an_unknown_setting_is_refused(stage):
    with pytest.raises(InputError, match="unknown setting 'table'; choose from"):
        locograsp.make_task(locograsp.load_policy(stage), table="oak")


def test_a_package_adds_a_task_variant(example_package, teacher):
    task = locograsp.make_task(teacher, variant="sliding")
    step = task.reset()
    initial_y = float(task.object_pose_w[0, 1])
    for _ in range(5):
        step = task.step(teacher.actor()(step))["next"]
    assert float(task.object_pose_w[0, 1]) - initial_y == pytest.approx(0.01, abs=0.002)


def test_a_package_adds_a_reward_term(example_package, teacher):
    task = locograsp.make_task(teacher, variant="sliding", rewards={"upright_cost": -2.0})
    step = task.reset()
    task.object_pose_w[0, 2:] = torch.tensor((2.0, 0, 1, 0, 0))  # upside down
    task.step(teacher.actor()(step))
    assert task.pop_metrics()["reward/upright_cost"] == pytest.approx(-4, abs=0.01)


def test_fit_trains_with_a_packages_variant_and_reward_term(example_package, run_cli):
    reward_flag = "--data.task.rewards.upright_cost=-0.02"
    assert run_cli("fit", "stage=vbc/teacher", "experiment=smoke", VARIANT_FLAG, reward_flag)[0] == 0


@pytest.mark.parametrize(
    ("choices", "class_name"),
    [("stage=vbc/teacher experiment=floating_base", "FloatingBasePickTask"), ("stage=vbc/low_level", "TrackingTask")],
)
def test_fit_refuses_a_variant_of_another_task(example_package, run_cli, choices, class_name):
    _, _, errors = run_cli("fit", *choices.split(), VARIANT_FLAG)
    assert f"is not a {class_name}" in errors
