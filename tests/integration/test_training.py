"""Training through the command line: every stage, resuming, and signals."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from harness import wait_until
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from training_helpers import FIT_LOW_LEVEL, SMOKE_ITERATION_STEPS, get_only_run, interrupt_training

from locograsp.policies.serialization import load_policy
from locograsp.training.stages.depth_student import DepthStudentStage
from locograsp.training.stages.subtask_teacher import SubtaskTeacherStage


def load_run_policy(stage_name):
    return load_policy(get_only_run(stage_name), stage_name)


def has_same_low_level(policy, other_policy):
    pairs = zip(policy.low_level.parameters(), other_policy.low_level.parameters(), strict=True)
    return all(torch.equal(parameter, other_parameter) for parameter, other_parameter in pairs)


def test_train_runs_every_stage_from_nothing_and_continues_where_it_stopped(run_cli, monkeypatch, low_level):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        interrupt_training(patch, DepthStudentStage, epoch=1)
        run_cli("train", "experiment=smoke", "robot=b1_z1", "sim=cpu")
    assert run_cli("train", "--seed_everything=5")[0] == 2
    status, output, _ = run_cli("train")
    assert status == 0
    assert output.count("is finished") == 3
    assert "shipped" not in output

    trained_low_level = load_run_policy("vbc/low_level")
    student = load_run_policy("vbc/student")
    assert load_run_policy("vbc/shape_encoder").task_id == "shapes"
    assert student.training_metadata["steps"] == 4 * SMOKE_ITERATION_STEPS
    assert (
        student.config.camera_tolerance.shift_m == student.training_metadata["recipe"]["data"]["task"]["sight"]["shift"]
    )
    assert has_same_low_level(student, trained_low_level)
    assert has_same_low_level(load_run_policy("vbc/teacher"), trained_low_level)
    assert not has_same_low_level(trained_low_level, low_level)
    assert run_cli("export", get_only_run("vbc/low_level"), "--out", "onnx")[0] == 0


def test_train_runs_slim_from_nothing_and_resumes_with_its_subtasks_and_replay(run_cli, monkeypatch):
    active_masks = []
    replay_sizes = []
    training_step = SubtaskTeacherStage.training_step

    def run_recorded_step(self, rollout):
        active_masks.append(self.sac_networks.active_mask.tolist())
        replay_sizes.append(sum(len(buffer) for buffer in self.data.replay.buffers.values()))
        return training_step(self, rollout)

    monkeypatch.setattr(SubtaskTeacherStage, "training_step", run_recorded_step)
    interrupt_training(monkeypatch, SubtaskTeacherStage, epoch=1)
    with pytest.raises(SystemExit, match="130"):
        run_cli("train", "--system", "slim", "experiment=smoke")
    status, output, _ = run_cli("train", "--system", "slim")
    assert status == 0
    assert "shipped" not in output
    assert "Continue with: locograsp train --system slim" in output
    assert active_masks[0] == [0] * 7
    assert replay_sizes[0] == 0
    assert replay_sizes[2] == 2 * SMOKE_ITERATION_STEPS
    assert active_masks[2][0] == 1
    assert not any(active_masks[2][2:])
    assert load_run_policy("slim/student").training_metadata["steps"] == 4 * SMOKE_ITERATION_STEPS


@pytest.mark.extended
def test_a_stage_finds_the_one_before_and_reports_to_tensorboard(run_cli):
    assert run_cli(*FIT_LOW_LEVEL)[0] == 0
    flags = ["--videos=1", "--data.horizon=50", "--data.task.control_ratio=[6,6]", "--data.sim.timestep=0.01"]
    status, output, errors = run_cli("fit", "stage=vbc/teacher", "experiment=smoke", *flags)
    assert status == 0
    low_level_path = get_only_run("vbc/low_level") / "policy.safetensors"
    assert f"{low_level_path} (your latest finished run of experiment=smoke)" in output
    assert "shape_encoder.safetensors (the shipped one)" in output
    assert "steps/s, success" in errors
    assert "left" in errors
    tags = EventAccumulator(str(get_only_run("vbc/teacher"))).Reload().Tags()
    assert {"reward/approach", "time/collect_s", "time/learn_s", "episode/success"} <= set(tags["scalars"])
    assert any(tag.startswith("success/") for tag in tags["scalars"])
    assert tags["images"] == ["rollout"]


def test_the_papers_recipe_runs_at_its_published_sizes(run_cli):
    rollout_flags = ["--data.num_worlds=4", "--data.horizon=3"]
    stage_flags = {
        "vbc/low_level": rollout_flags,
        "vbc/shape_encoder": ["--data.num_objects=8", "--data.batch_size=2"],
        "vbc/teacher": [*rollout_flags, "--data.num_objects=4"],
        "vbc/student": [*rollout_flags, "--data.num_objects=4", "--model.imitation.batch_size=4"],
    }
    for stage_name, flags in stage_flags.items():
        arguments = [f"stage={stage_name}", "experiment=paper", "--videos=0", "--trainer.max_epochs=2", *flags]
        assert run_cli("fit", *arguments)[0] == 0
    teacher = load_run_policy("vbc/teacher")
    assert not teacher.config.low_level.reference
    assert teacher.actor_network.shape_mlp[0].in_features == 1024
    assert load_run_policy("vbc/student").perception.observation_shapes == {"images": (16, 54, 96), "geometry": (0,)}


def test_a_finished_run_is_extended_in_a_new_directory_and_flags_win(run_cli):
    run_cli(*FIT_LOW_LEVEL)
    first_run = get_only_run("vbc/low_level")
    first_policy_bytes = (first_run / "policy.safetensors").read_bytes()
    resume = ["fit", "--ckpt_path", first_run / "last.ckpt"]
    assert "raise --trainer.max_epochs" in run_cli(*resume)[2]
    assert "other sizes" in run_cli(*resume, "--model.controller.network.latent=3")[2]
    assert "not vbc/teacher" in run_cli(*resume, "stage=vbc/teacher")[2]
    assert run_cli(*resume, "--trainer.max_epochs=6", "--model.lr=1e-5")[0] == 0
    (second_run,) = set(first_run.parent.iterdir()) - {first_run}
    metadata = load_policy(second_run).training_metadata
    assert metadata["steps"] == 6 * SMOKE_ITERATION_STEPS
    assert metadata["recipe"]["model"]["lr"] == 1e-5
    assert (first_run / "policy.safetensors").read_bytes() == first_policy_bytes


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, pytest.param(signal.SIGKILL, marks=pytest.mark.extended)])
def test_a_stopped_process_leaves_a_run_that_resumes(run_cli, signal_number):
    flags = ["--trainer.max_epochs=100000", "--save_every=0", "--compile=false"]
    command = [sys.executable, "-m", "locograsp", *FIT_LOW_LEVEL, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            (checkpoint_path,) = wait_until(lambda: list(Path().glob("runs/*/*/*/last.ckpt")), 120)
            time.sleep(0.3)
        finally:
            process.send_signal(signal_number)
        output, _ = process.communicate()
    if signal_number == signal.SIGTERM:
        assert process.returncode == 143
        assert "locograsp fit --ckpt_path" in output
    iteration_count = torch.load(checkpoint_path)["epoch"] + 3
    assert run_cli("fit", "--ckpt_path", checkpoint_path, f"--trainer.max_epochs={iteration_count}")[0] == 0
    assert load_run_policy("vbc/low_level").training_metadata["steps"] == iteration_count * SMOKE_ITERATION_STEPS
