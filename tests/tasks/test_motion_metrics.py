"""The wear metrics, against motions whose effect is known."""

import pytest
import torch

from locograsp import make_task

GRIPPER_ACTION_INDEX = 8
SHOULDER_JOINT_ID = 14


def test_slip_saturation_and_toggles_are_counted(teacher, objects, run_steps):
    task = make_task(teacher, 2, objects=objects, measure_motion=True, table_height=(0.5, 0.5))
    run_steps(task, 8)
    standing_totals = task.motion_metrics.totals.clone()
    assert standing_totals[:, 1].max() < 0.1
    assert standing_totals[:, 2:].sum() == 0

    # World 0 slides sideways, and the shoulder of world 1 cannot hold the arm.
    task.sim.get_model_field("geom_friction")[0, 0, 0] = 0.02
    task.articulation.qvel[0, 1] = 0.5
    task.sim.get_model_field("jnt_actfrcrange")[1, SHOULDER_JOINT_ID] = torch.tensor((-1.0, 1.0))
    for gripper_action in (-1, 1, -1, -1):
        action = task.action_spec.zero()
        action[:, GRIPPER_ACTION_INDEX] = gripper_action
        task.advance(action)

    saturated_s, foot_slip_m, _, toggle_counts = (task.motion_metrics.totals - standing_totals).T
    assert 0.5 < foot_slip_m[0] < 4 * 0.5 * 0.4  # four feet, at 0.5 m/s for 0.4 s
    assert foot_slip_m[1] < 0.05
    assert saturated_s[1] == pytest.approx(0.4, abs=0.03)
    assert toggle_counts.tolist() == [3, 3]


def test_driving_the_gripper_into_the_table_counts_as_an_impact(teacher, objects, run_steps):
    task = make_task(
        teacher, 1, objects=objects, measure_motion=True, table_height=(0.5, 0.5), start_distance=0.6, start_offset=0
    )
    run_steps(task, 20, torch.tensor([[0, 0.3, -1.0, 0, 0, 0, 0, 0, 1]]))
    assert task.episode_results["table_impacts"] >= 1
