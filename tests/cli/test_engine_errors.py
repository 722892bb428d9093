"""A command that needs a missing engine, device or engine feature stops before any work, and names the remedy."""

from pathlib import Path

import pytest
import torch
from engine_helpers import require_engine

from locograsp.sim import engines


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        pytest.param("fit stage=vbc/teacher sim=warp", "warp_cpu", marks=require_engine("warp")),
        pytest.param("eval slim/student --sim warp", "NVIDIA GPU", marks=require_engine("warp")),
        ("train --trainer.accelerator=gpu", "--trainer.accelerator=cpu"),
        ("train --trainer.accelerator=auto", "cpu, "),
        pytest.param("train sim=isaacgym", "developer.nvidia.com/isaac-gym", marks=require_engine("isaacgym")),
        pytest.param("eval vbc/low_level --sim motrix", "lacks rough ground", marks=require_engine("motrix")),
        pytest.param("eval vbc/teacher --sim motrix --episodes 2", "lacks friction", marks=require_engine("motrix")),
        pytest.param("fit stage=slim/teacher sim=motrix", "lacks coupled joints", marks=require_engine("motrix")),
        pytest.param(
            "fit stage=vbc/low_level sim=motrix --data.task.randomisation.friction=[0.5,1]",
            "lacks friction",
            marks=require_engine("motrix"),
        ),
    ],
)
def test_a_missing_requirement_is_refused_before_any_work(run_cli, monkeypatch, command, remedy):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("UNISIM_ISAACGYM_HOME", "nowhere")
    exit_status, _, errors = run_cli(*command.split())
    assert exit_status == 2
    assert remedy in errors
    assert not Path("runs").exists()


def test_an_engine_that_is_not_installed_names_its_extra(run_cli, monkeypatch):
    monkeypatch.setattr(engines, "find_spec", lambda name: None)
    _, _, errors = run_cli("eval", "vbc/teacher", "--sim", "warp_cpu")
    assert "pip install '.[warp]'" in errors
