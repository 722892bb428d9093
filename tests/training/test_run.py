"""Locking, resuming and stopping a run."""

import shlex
import shutil
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from training_helpers import FIT_LOW_LEVEL, interrupt_training

from locograsp.cli.main import main
from locograsp.errors import InputError
from locograsp.tasks import reward_terms
from locograsp.training import run
from locograsp.training.config.cli import build_training_cli
from locograsp.training.stages.low_level import LowLevelStage

OPTIONS = ["--compile=false", "--bfloat16=false", "--save_every=7", "--videos=1", "--trainer.max_time=00:01:00:00"]


@pytest.fixture(scope="module")
def stopped_runs_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stopped")
    with pytest.MonkeyPatch.context() as monkeypatch, pytest.raises(SystemExit, match="130"):
        interrupt_training(monkeypatch, LowLevelStage)
        main([*FIT_LOW_LEVEL, f"--runs={directory}", *OPTIONS])
    return directory


@pytest.fixture
def checkpoint_path(run_cli, stopped_runs_directory):
    shutil.copytree(stopped_runs_directory, "my runs")
    return next(Path("my runs").rglob("last.ckpt"))


def get_continue_command(capsys):
    return shlex.split(capsys.readouterr().out.split("Continue with: ")[1])


def test_a_second_resume_of_a_running_checkpoint_is_rejected(run_cli, checkpoint_path, monkeypatch):
    results = []
    monkeypatch.setattr(run, "run_training", lambda *_: results.append(run_cli("fit", "--ckpt_path", checkpoint_path)))
    with pytest.raises(SystemExit):
        run_cli("fit", "--ckpt_path", checkpoint_path)
    ((status, _, errors),) = results
    assert status == 2
    assert "in use by another training process" in errors


def test_a_run_that_finishes_while_a_resume_starts_is_not_overwritten(run_cli, checkpoint_path, monkeypatch):
    policy_path = checkpoint_path.with_name("policy.safetensors")
    hold_lock = run.hold_lock

    def finish_and_lock(*args):
        policy_path.write_text("finished")
        return hold_lock(*args)

    monkeypatch.setattr(run, "hold_lock", finish_and_lock)
    assert run_cli("fit", "--ckpt_path", checkpoint_path)[0] == 2
    assert policy_path.read_text() == "finished"


def test_a_second_train_does_not_join_a_running_pipeline(run_cli):
    directory = Path("runs/vbc/low_level/pipeline-1")
    directory.mkdir(parents=True)
    (directory / "arguments.json").write_text('["experiment=smoke"]')
    with FileLock(directory / ".pipeline.lock"):
        status, _, errors = run_cli("train")
    assert status == 2
    assert "pipeline-1 is being trained by another process" in errors


def test_a_resume_keeps_every_option(checkpoint_path):
    config = build_training_cli([f"--ckpt_path={checkpoint_path}"], build=False).config
    assert (config.compile, config.bfloat16, config.save_every, config.videos) == (False, False, 7, 1)
    assert (config.runs, config.trainer.max_time) == ("my runs", "00:01:00:00")


@pytest.mark.parametrize("argument", ["experiment=paper", "robot=go1_wx250s", "machine=gpu", "--model.ppo.noise=0.3"])
def test_a_resume_rejects_what_it_would_ignore(run_cli, checkpoint_path, argument):
    status, _, errors = run_cli("fit", "--ckpt_path", checkpoint_path, argument)
    assert status == 2
    assert argument.partition("=")[0] in errors


def test_a_checkpoint_cannot_supply_a_class_to_the_trainer(checkpoint_path):
    checkpoint = torch.load(checkpoint_path)
    checkpoint["locograsp"]["options"]["trainer"]["profiler"] = "simple"
    torch.save(checkpoint, checkpoint_path)
    assert build_training_cli([f"--ckpt_path={checkpoint_path}"], build=False).config.trainer.profiler is None


def test_a_checkpoints_hyperparameters_never_override_a_flag(checkpoint_path):
    checkpoint = torch.load(checkpoint_path)
    checkpoint["hyper_parameters"] = {"lr": 0.5}  # LightningCLI applies these when it runs a subcommand.
    torch.save(checkpoint, checkpoint_path)
    cli = build_training_cli([f"--ckpt_path={checkpoint_path}", "--model.lr=1e-5"], build=False)
    assert cli.config.model.lr == 1e-5


def test_a_run_from_before_a_setting_existed_resumes_with_the_constructors_default(checkpoint_path):
    checkpoint = torch.load(checkpoint_path)
    assert checkpoint["locograsp"]["recipe"]["model"]["controller"].pop("ik")["gain"] == 0.9
    torch.save(checkpoint, checkpoint_path)
    stage = build_training_cli([f"--ckpt_path={checkpoint_path}"]).model
    assert stage.policy.low_level.arm.ik_config.gain == 0.7


def test_the_printed_fit_command_repeats_what_the_checkpoint_lacks(run_cli, checkpoint_path, monkeypatch, capsys):
    interrupt_training(monkeypatch, LowLevelStage)
    with pytest.raises(SystemExit):
        run_cli("fit", "--ckpt_path", checkpoint_path, "--trainer.profiler=simple")
    command = get_continue_command(capsys)
    assert command == ["locograsp", "fit", "--ckpt_path", str(checkpoint_path), "--trainer.profiler=simple"]
    with pytest.raises(InputError, match=r"used --trainer\.profiler"):
        build_training_cli(command[2:4], build=False)


def test_the_printed_train_command_has_every_argument(run_cli, monkeypatch, capsys):
    interrupt_training(monkeypatch, LowLevelStage)
    arguments = ["train", "--system", "slim", "--runs", "my runs", "experiment=smoke", "--save_every=5"]
    with pytest.raises(SystemExit):
        run_cli(*arguments)
    assert get_continue_command(capsys) == ["locograsp", *arguments]


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (lambda task: torch.zeros(task.sim.num_worlds, 1), "'mine' returned shape (8, 1)"),
        (lambda task: 1.0, "'mine' returned a float"),
        (lambda task: torch.full((task.sim.num_worlds,), torch.nan), "'mine' returned a value that is not finite"),
    ],
)
def test_a_faulty_plugin_reward_is_named_and_leaves_no_run(run_cli, monkeypatch, term, message):
    monkeypatch.setattr(reward_terms, "load_entry_point", lambda *_: term)
    status, _, errors = run_cli(*FIT_LOW_LEVEL, "--data.task.rewards.mine=1")
    assert status == 2
    assert message in errors.splitlines()[-1]
    assert not list(Path("runs/vbc/low_level").iterdir())


def test_divergence_names_the_learning_rate_and_keeps_the_last_checkpoint(run_cli, checkpoint_path):
    flags = ["--model.lr=1", "--model.ppo.critic_lr=1", "--model.ppo.kl_target=null", "--save_every=0", "--videos=0"]
    status, _, errors = run_cli("fit", "--ckpt_path", checkpoint_path, *flags, "--trainer.max_epochs=20")
    assert status == 2
    assert "training diverged" in errors
    assert "--model.lr=1.0" in errors.splitlines()[-1]
    assert all(tensor.isfinite().all() for tensor in torch.load(checkpoint_path)["state_dict"].values())
