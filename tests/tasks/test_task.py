"""TorchRL's contract and the handling of diverged worlds, in the tracking and pick tasks."""

import pytest
import torch
from torchrl.envs.utils import check_env_specs

from locograsp.sim.engines import SimConfig
from locograsp.tasks.pick.config import PickConfig
from locograsp.tasks.pick.task import PickTask
from locograsp.tasks.tracking.config import TrackingConfig
from locograsp.tasks.tracking.task import TrackingTask


@pytest.fixture(params=["low_level", "teacher", "student"])
def task(request, objects):
    modules = request.getfixturevalue(request.param).get_environment_modules()
    if request.param == "low_level":
        return TrackingTask(modules, TrackingConfig(), SimConfig(), 4, 0)
    return PickTask(modules, PickConfig(), SimConfig(), 4, 0, objects[:4])


def test_tasks_keep_torchrls_contract(task):
    check_env_specs(task)
    assert task.rollout(3)["next", "reward"].isfinite().all()


@pytest.mark.parametrize("joint_velocity", [float("nan"), 1e6])
def test_a_diverged_world_is_flagged_counted_and_restarted(task, joint_velocity, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    step = task.reset()
    task.articulation.qvel[2, 8] = joint_velocity
    transition, step = task.step_and_maybe_reset(step.set("action", task.action_spec.zero()))

    assert transition["next", "diverged"].flatten().tolist() == [False, False, True, False]
    assert transition["next", "done"].flatten().tolist() == [False, False, True, False]
    assert all(value.isfinite().all() for value in [*transition["next"].values(), *step.values()])
    assert not task.step(step.set("action", task.action_spec.zero()))["next", "done"].any()
    metrics = task.pop_metrics()
    assert metrics["episode/diverged_worlds"] == 1
    assert torch.tensor(list(metrics.values())).isfinite().all()


def test_a_finished_world_waits_for_the_restart_interval_and_counts_once(teacher, objects):
    task = PickTask(teacher.get_environment_modules(), PickConfig(), SimConfig(), 2, 0, objects)
    task.restart_interval = 6
    step = task.reset()
    task.object_pose_w[0, :3] = torch.tensor((2, 2, -0.1))  # off the table
    terminated = []
    skipped = []
    for _ in range(8):
        transition, step = task.step_and_maybe_reset(step.set("action", task.action_spec.zero()))
        terminated.append(int(transition["next", "terminated"][0]))
        skipped.append(int(transition["next", "diverged"][0]))

    assert terminated == [1, 0, 0, 0, 0, 0, 0, 0]
    assert skipped == [0, 1, 1, 1, 1, 1, 0, 0]
    assert task.steps.tolist() == [2, 8]
    assert task.metrics.counts[("episode/seconds",)] == 1
    assert task.pop_metrics()["episode/diverged_worlds"] == 0
