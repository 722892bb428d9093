"""The options of `fit`, without training."""

from dataclasses import replace
from pathlib import Path

import pytest

from locograsp.policies.serialization import save_policy
from locograsp.training.config.cli import build_training_cli


def test_help_lists_the_tasks_options_and_hides_unsupported_trainer_options(capsys):
    with pytest.raises(SystemExit):
        build_training_cli(["stage=vbc/teacher", "--help"])
    output = capsys.readouterr().out
    for flag in ("--trainer.max_epochs", "--model.warm_start.grasp.pitch", "--data.num_objects", "--data.task.rewards"):
        assert flag in output
    assert "--trainer.val_check_interval" not in output


def test_a_flag_reaches_the_scripted_expert():
    flags = ["--model.warm_start.grasp.pitch=0.9", "--data.num_objects=1"]
    stage = build_training_cli(["stage=vbc/teacher", *flags]).model
    assert stage.make_sample_task().scripted_expert.config.pitch == 0.9


def test_fine_tuning_records_the_initial_policys_settings(tmp_path, monkeypatch, teacher):
    monkeypatch.chdir(tmp_path)
    network = replace(teacher.config.network, hidden=(8, 8))
    save_policy(type(teacher)(replace(teacher.config, network=network)), Path("small.safetensors"))
    flags = ["--model.init=small.safetensors", "--data.num_objects=1"]
    cli = build_training_cli(["stage=vbc/teacher", "experiment=finetune", *flags])
    assert cli.build_run_header()["recipe"]["model"]["network"]["hidden"] == [8, 8]
