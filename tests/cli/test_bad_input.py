"""Bad input gets one short line that names the cause, and leaves nothing behind."""

import json
import pickle
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from locograsp.policies.paths import get_shipped_policy_path


class CodeExecutingPickle:
    def __reduce__(self):
        return Path.mkdir, (Path("runs"),)


@pytest.fixture
def bad_files(run_cli):
    source = get_shipped_policy_path("vbc/low_level")
    Path("cut.safetensors").write_bytes(source.read_bytes()[:-1000])
    with safe_open(source, "pt") as file:
        header = json.loads(file.metadata()["locograsp"])
    tensors = load_file(source)
    save_file(tensors, "future.safetensors", {"locograsp": json.dumps(header | {"format": 99})})
    header["config"]["low_level"]["network"]["latent"] = 3
    save_file(tensors, "mismatched.safetensors", {"locograsp": json.dumps(header)})
    torch.save({"weights": torch.zeros(1000)}, "cut.ckpt")
    Path("cut.ckpt").write_bytes(Path("cut.ckpt").read_bytes()[:2000])
    Path("trap.ckpt").write_bytes(pickle.dumps(CodeExecutingPickle()))
    Path("empty").mkdir()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fly", "invalid choice"),
        ("fit", "name a stage"),
        ("fit stage=vbc/wizard", "vbc/low_level, vbc/shape_encoder"),
        ("fit stage=vbc/teacher experiment=best", "unknown experiment 'best'"),
        ("fit stage=vbc/teacher sim=bullet", "unknown sim 'bullet'"),
        ("fit stage=vbc/teacher lr=1", "flags start with --"),
        ("fit stage=vbc/teacher --model.rate=1", "model.rate"),
        ("fit stage=vbc/teacher --model.lr=fast", "model.lr"),
        ("fit stage=vbc/teacher --model.low_level=vbc/student", "is a vbc/student policy"),
        ("fit stage=vbc/teacher --model.low_level=cut.safetensors", "truncated"),
        ("fit stage=vbc/low_level --model.robot=spot", "unknown robot 'spot'"),
        ("fit stage=vbc/low_level --data.num_worlds=0", "at least 1"),
        ("fit stage=vbc/low_level --data.sim.timestep=0.003", "divides 0.02"),
        ("fit stage=vbc/low_level --data.task.rewards.joy=1", "unknown reward term 'joy'"),
        ("fit stage=vbc/low_level --data.task.randomisation.friction=[2,1]", "friction"),
        ("fit --ckpt_path gone.ckpt", "not a file"),
        ("fit --ckpt_path cut.ckpt", "truncated"),
        ("fit --ckpt_path trap.ckpt", "not a run checkpoint"),
        ("train --model.rate=1", "model.rate"),
        ("train --model.controller.reference=false", "controller.reference"),
        ("eval vbc/wizard", "unknown policy 'vbc/wizard'"),
        ("eval empty", "holds no policy"),
        ("eval future.safetensors", "format 99"),
        ("eval mismatched.safetensors", "does not match"),
        ("eval vbc/student --objects empty", "objects.csv is missing"),
        ("eval vbc/student --episodes 0", "whole number"),
        ("eval vbc/student --quickly", "unknown option '--quickly'"),
        ("eval vbc/low_level --sim bullet", "unknown engine 'bullet'"),
        ("play vbc/student --video clip.txt", ".mp4 or .gif"),
        ("export vbc/teacher --out onnx", "no robot can measure"),
        ("export vbc/student --out .", "not an empty directory"),
        ("eval vbc/student --layout cluttered", "takes no --layout"),
        ("eval slim/teacher --renderer raster", "sees no images"),
        ("eval slim/student --objects empty", "takes no --objects"),
        ("play slim/student --instruction purple", "'purple' is not a colour"),
        ("fit stage=slim/teacher --model.low_level=vbc/low_level", "is a vbc/low_level policy"),
        ("fit stage=slim/teacher --data.task.layout=messy", "unknown layout 'messy'"),
        ("fit stage=slim/student --data.task.looks.colours.pink=[[1,2,3]]", "unknown colour 'pink'"),
        ("fit stage=slim/student --data.task.looks.colours.red=[[300,2,3]]", "at most 255"),
        ("fit stage=slim/teacher experiment=paper", "has no slim/teacher"),
        ("fit stage=slim/low_level robot=b1_z1", "sized for go1_wx250s"),
        ("fit stage=vbc/teacher robot=go1_wx250s", "the stage before is for b1_z1"),
        ("fit stage=vbc/low_level robot=gone.yaml", "is not a file"),
        ("fit stage=vbc/teacher --data.variant=juggling", "unknown task 'juggling'"),
        ("fit stage=vbc/teacher experiment=finetune --data.objects=empty", "objects.csv is missing"),
        ("fit stage=vbc/student --model.init=vbc/teacher", "is a vbc/teacher policy"),
        ("play vbc/student --episodes 2", "add --video"),
        ("robot check b1_z1 --picture robot.txt", "end its name with .png"),
        ("emulate vbc --fault gremlins@3", "unknown fault 'gremlins'"),
        ("emulate slim --tracker", "a slim/student policy takes no --tracker"),
        ("emulate vbc --table 1.5", "--table is 1.5"),
        ("replay cut.ckpt", "is not a recording"),
        ("fit stage=slim/teacher --data.task.tasks=0", "at least 1"),
        ("fit stage=slim/student --model.network.noise=[0,1]", "above 0"),
        ("fit stage=vbc/teacher --data.task.rewards.approach=.nan", "--data.task.rewards.approach is nan"),
        ("fit stage=vbc/low_level --model.lr=1e6", "--model.lr is 1000000.0"),
        ("fit stage=vbc/low_level --seed_everything=-1", "--seed_everything is -1"),
        ("fit stage=vbc/low_level --data.num_worlds=100000000", "--data.num_worlds is 100000000"),
        ("train --system slim --data.task.randomisation.harsh_share=7", "harsh_share is 7"),
        ("fit stage=vbc/low_level --trainer.gradient_clip_val=1", "--trainer.gradient_clip_val is not supported"),
        ("fit stage=vbc/teacher --data.objects_share=0.2", "no effect without --data.objects"),
        ("fit stage=vbc/teacher experiment=finetune --model.network.hidden=[8]", "--model.network.hidden is [8]"),
        ("fit stage=vbc/teacher experiment=finetune --model.low_level=vbc/low_level", "no effect with --model.init"),
        ("fit stage=vbc/shape_encoder robot=go1_wx250s", "robot=go1_wx250s has no effect"),
        ("fit stage=slim/teacher robot=b1_z1", "the stage before is for go1_wx250s"),
        ("fit stage=vbc/teacher experiment=smoke experiment=paper", "conflict"),
        ("bench --only everything", "unknown case"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(run_cli, bad_files, command, cause):
    paths_before = set(Path().iterdir())
    exit_status, _, errors = run_cli(*command.split())
    assert exit_status == 2
    assert cause in errors
    assert len(errors.splitlines()) == 1
    assert len(errors) < 450
    assert set(Path().iterdir()) == paths_before
