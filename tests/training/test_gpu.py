"""Every stage trains on a GPU, fake or real, and its checkpoint resumes on the CPU."""

import subprocess
import sys
from pathlib import Path

import pytest
from engine_helpers import require_engine

from locograsp.policies.serialization import load_policy
from locograsp.tasks.registry import list_system_stages

FAKE_CUDA_SCRIPT = Path(__file__).parents[1] / "fake_cuda_training.py"
SYSTEMS = ("vbc", "slim")
GPU_PHYSICS = "sim=warp"
GPU_LEARNER = "--trainer.accelerator=gpu"


def check_gpu_checkpoint_resumes_on_cpu(run_cli, run_directory):
    checkpoint_path = run_directory / "last.ckpt"
    assert b"cuda:0" in checkpoint_path.read_bytes()
    exit_status, _, errors = run_cli("fit", "--ckpt_path", checkpoint_path, "--trainer.max_epochs=5", "sim=cpu")
    assert exit_status == 0, errors


def find_run_directory(stage_name):
    (checkpoint_path,) = Path("runs", stage_name).glob("*/last.ckpt")
    return checkpoint_path.parent


@require_engine("warp_cpu")
@pytest.mark.parametrize("flag", [GPU_PHYSICS, GPU_LEARNER])
@pytest.mark.extended
def test_every_stage_trains_on_a_fake_gpu_without_synchronizing_and_resumes_on_the_cpu(run_cli, flag):
    result = subprocess.run([sys.executable, FAKE_CUDA_SCRIPT, flag], stdout=subprocess.PIPE, text=True, check=True)
    assert ("without synchronizing" in result.stdout) == (flag == GPU_PHYSICS)
    for system in SYSTEMS:
        for stage_name in list_system_stages(system):
            assert load_policy(find_run_directory(stage_name)).stage == stage_name
    check_gpu_checkpoint_resumes_on_cpu(run_cli, find_run_directory("slim/teacher"))


@pytest.mark.gpu
@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("flag", [pytest.param(GPU_PHYSICS, marks=require_engine("warp")), GPU_LEARNER])
def test_every_stage_trains_on_a_real_gpu_and_resumes_on_the_cpu(run_cli, system, flag):
    command = [sys.executable, "-m", "locograsp", "train", "--system", system, "experiment=smoke", flag]
    subprocess.run(command, check=True)
    run_directory = find_run_directory(f"{system}/student")
    assert load_policy(run_directory).training_metadata["steps"] == 192
    check_gpu_checkpoint_resumes_on_cpu(run_cli, run_directory)
