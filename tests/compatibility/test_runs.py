"""Run checkpoints of format 1 resume whole. Each stage's run has tiny networks, and finished after 2 iterations."""

import shutil
from pathlib import Path

import pytest
import torch

from locograsp.policies.serialization import load_policy
from locograsp.tasks.registry import get_stage_definition
from locograsp.training.config.options import load_stage_class

RUNS_DIRECTORY = Path(__file__).parent / "data/runs"
STAGE_NAMES = sorted(
    path.parent.relative_to(RUNS_DIRECTORY).as_posix() for path in RUNS_DIRECTORY.glob("*/*/last.ckpt")
)
FORMAT_1_DATA_KEYS = ("TrackingRollouts", "ShapeBatches", "PickRollouts", "PlaceRollouts")
# Where format 1 stored the modules that no policy file holds, and where a stage has them now.
LEARNER_MODULES = {
    "value.": "ppo_networks.critic.",
    "noise.": "ppo_networks.noise.",
    "rate_share": "ppo_networks.adaptive_lr_factor",
    "privileged_encoder.": "privileged_encoder.",
    "critics.": "sac_networks.critics.",
    "targets.": "sac_networks.target_critics.",
    "log_temperature": "sac_networks.log_temperature",
    "active": "sac_networks.active_mask",
    "network.module.1.": "category_head.",
    "network.module.2.": "descriptor_head.",
}


def select_tensors(state_dict, prefix):
    return [tensor for name, tensor in state_dict.items() if name.startswith(prefix)]


def assert_equal(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def check_weights(stage, checkpoint):
    assert_equal(stage.policy.state_dict(), load_policy(f"runs/{stage.name}").state_dict())
    for old_prefix, prefix in LEARNER_MODULES.items():
        assert_equal(select_tensors(stage.state_dict(), prefix), select_tensors(checkpoint["state_dict"], old_prefix))


def check_optimizer(stage, checkpoint):
    (optimizer,) = stage.trainer.optimizers
    assert optimizer.state
    assert_equal(optimizer.state_dict()["state"], checkpoint["optimizer_states"][0]["state"])
    for parameter, state in optimizer.state.items():
        assert state["exp_avg"].shape == parameter.shape


def check_replay(stage, old_replays):
    replays = stage.data.replay.get_state()
    for columns in replays.values():
        if "next_inputs" in columns:
            columns["following"] = columns.pop("next_inputs")
    assert replays
    assert_equal(replays, old_replays)


def test_every_released_stage_has_a_run():
    assert len(STAGE_NAMES) == 8


@pytest.mark.parametrize("stage_name", STAGE_NAMES)
def test_a_format_1_run_resumes_with_all_of_its_state(run_cli, monkeypatch, stage_name):
    shutil.copytree(RUNS_DIRECTORY, "runs")
    checkpoint_path = f"runs/{stage_name}/last.ckpt"
    checkpoint = torch.load(checkpoint_path)
    assert checkpoint["locograsp"]["format"] == 1
    (data_state,) = (checkpoint[key] for key in FORMAT_1_DATA_KEYS if key in checkpoint)
    checkpoint["callbacks"]["RunKeeper"]["seconds"] = 5000.0  # longer than this test can take
    torch.save(checkpoint, checkpoint_path)

    stage_class = load_stage_class(get_stage_definition(stage_name))
    on_train_start = stage_class.on_train_start
    start_epochs = []

    def check_restored_state(stage):
        check_weights(stage, checkpoint)
        check_optimizer(stage, checkpoint)
        if "replays" in data_state:
            check_replay(stage, data_state["replays"])
        start_epochs.append(stage.current_epoch)
        on_train_start(stage)

    monkeypatch.setattr(stage_class, "on_train_start", check_restored_state)
    status, output, errors = run_cli("fit", "--ckpt_path", checkpoint_path, "--trainer.max_epochs=3", "--videos=0")
    assert status == 0, errors
    assert start_epochs == [2]
    metadata = load_policy(output.split("Wrote ")[1].strip()).training_metadata
    assert metadata["steps"] == data_state["steps"] * 3 // 2
    assert metadata["training_s"] >= 5000
