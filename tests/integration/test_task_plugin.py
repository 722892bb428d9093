"""`examples/reach_task`: an installed package's task, stage and recurrent policy, through every command."""

import json
import tomllib
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import onnxruntime
import pytest
import torch

from locograsp.cli.main import main
from locograsp.policies.serialization import load_policy
from locograsp.policies.types.low_level import LowLevelPolicy
from locograsp.tasks.registry import get_task_definition
from locograsp.training.algorithms.ppo import PpoConfig
from locograsp.training.data.rollouts import RolloutDataModule
from locograsp.training.stages.ppo import PpoStage

EXAMPLE_DIRECTORY = Path(__file__).parents[2] / "examples/reach_task"
ROLLOUT_FLAGS = ("--trainer.max_epochs=2", "--data.num_worlds=4", "--data.horizon=16", "--videos=0")
DAGGER_FLAGS = (*ROLLOUT_FLAGS, "--model.imitation.updates=5", "--model.imitation.batch_size=32")


class ReachPpoStage(PpoStage):
    """Trains the example's recurrent policy by PPO, and keeps the rollouts."""

    critic_keys = ("proprio", "privileged")
    rollouts = []

    def __init__(self, data: RolloutDataModule, ppo: PpoConfig, low_level: str = "", lr: float = 1e-3):
        super().__init__(data, ppo, lr)
        low_level_policy = self.load_stage_policy("low_level", low_level, LowLevelPolicy)
        action = low_level_policy.get_environment_modules().action_term.config
        policy_class = import_module("reach_task.policy").GruPolicy
        self.policy = self.build_policy(policy_class, low_level_policy, action=action, hidden_size=8)
        self.build_critic(self.make_sample_task())

    def training_step(self, rollout):
        self.rollouts.append(rollout.clone())
        return super().training_step(rollout)


@pytest.fixture(scope="module", autouse=True)
def install_example(tmp_path_factory):
    """Make the package importable with its entry points, as `pip install` would."""
    metadata_directory = tmp_path_factory.mktemp("site") / "reach_task-0.1.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Name: reach-task\nVersion: 0.1\n")
    groups = tomllib.loads((EXAMPLE_DIRECTORY / "pyproject.toml").read_text())["project"]["entry-points"]
    lines = [f"[{group}]\n{name} = {target}\n" for group, entries in groups.items() for name, target in entries.items()]
    (metadata_directory / "entry_points.txt").write_text("".join(lines))
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.syspath_prepend(metadata_directory.parent)
        monkeypatch.syspath_prepend(EXAMPLE_DIRECTORY)
        yield
    get_task_definition.cache_clear()


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    runs_directory = tmp_path_factory.mktemp("runs")
    flags = [f"--runs={runs_directory}", "--data.task.cue_duration=0.5", *DAGGER_FLAGS]
    assert main(["fit", "stage=reach/student", *flags]) == 0
    (directory,) = (runs_directory / "reach/student").iterdir()
    return directory


def test_fit_stores_the_task_and_its_config_field(run_directory):
    policy = load_policy(run_directory)
    assert policy.task_id == "reach"
    assert policy.training_metadata["recipe"]["data"]["task"]["cue_duration"] == 0.5


def test_fit_reads_the_packages_own_yaml_file(run_directory):
    assert "compile: false" in (run_directory / "config.yaml").read_text()


def test_train_builds_the_system_on_the_shipped_low_level(run_cli):
    status, output, _ = run_cli("train", "--system", "reach", *DAGGER_FLAGS)
    assert status == 0
    assert "low_level.safetensors (the shipped one)" in output
    assert [path.name for path in Path("runs").iterdir()] == ["reach"]


def test_a_ppo_stage_without_yaml_files_carries_the_recurrent_state_through_rollouts(run_cli, monkeypatch):
    definition = get_task_definition("reach")
    stage = replace(definition.stages[0], module_class=f"{__name__}:ReachPpoStage", config_directory=None)
    monkeypatch.setattr(definition, "stages", (stage,))
    monkeypatch.setattr(ReachPpoStage, "rollouts", [])
    status, _, errors = run_cli("fit", "stage=reach/student", *ROLLOUT_FLAGS)
    assert status == 0, errors
    steps = torch.cat(ReachPpoStage.rollouts, 1)
    state = steps["policy_state", "hidden"][:, 1:]
    previous_output = steps["next", "policy_state", "hidden"][:, :-1]
    is_restarted = steps["is_init"][:, 1:]
    assert is_restarted.any()
    assert previous_output.abs().sum(-1).min() > 0
    assert torch.equal(state, torch.where(is_restarted, 0, previous_output))


def test_eval_scores_by_the_tasks_own_success_rule(run_cli, run_directory):
    assert run_cli("eval", run_directory, "--episodes=3", "--json=metrics.json")[0] == 0
    metrics = json.loads(Path("metrics.json").read_text())
    assert metrics["episodes"] == 3
    assert metrics["mean_episode_s"] == pytest.approx(3.0)
    assert metrics["failures"] == {"time_out": 3}


def test_play_writes_a_video_of_the_episode(run_cli, run_directory):
    assert run_cli("play", run_directory, "--episodes=1", "--video=reach.mp4")[0] == 0
    assert iio.immeta("reach.mp4")["duration"] == pytest.approx(3.0, abs=0.3)


def test_the_exported_graph_carries_the_recurrent_state_as_torch_does(run_cli, run_directory):
    assert run_cli("export", run_directory, "--out=onnx")[0] == 0
    session = onnxruntime.InferenceSession("onnx/student.onnx")
    output_names = [output.name for output in session.get_outputs()]
    controller = load_policy(run_directory).make_runtime_controllers()["student"]
    inputs = controller.make_example_inputs()
    state = controller.create_initial_state(inputs)
    onnx_state = np.zeros(session.get_inputs()[-1].shape, np.float32)
    for step_index in range(6):
        inputs["cue"] = torch.tensor([[0.2, -0.1, 0.1, 1.0]]) if step_index < 2 else torch.zeros(1, 4)
        expected_outputs, state = controller.compute_step(inputs, state)
        onnx_inputs = {name: value.numpy() for name, value in inputs.items()} | {"state": onnx_state}
        outputs = dict(zip(output_names, session.run(None, onnx_inputs), strict=True))
        onnx_state = outputs.pop("next_state")
        hidden = state["policy_state.hidden"].numpy()
        assert np.abs(hidden).max() > 0.01
        np.testing.assert_allclose(onnx_state[:, -hidden.shape[1] :], hidden, atol=1e-5)
        for name, expected in expected_outputs.items():
            np.testing.assert_allclose(outputs[name], expected.numpy(), atol=1e-5)
