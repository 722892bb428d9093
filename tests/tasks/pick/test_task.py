"""The pick environment's curricula, events and observations."""

import pytest
import torch

from locograsp.control.types import DECIMATION
from locograsp.errors import InputError
from locograsp.sim.engines import SimConfig
from locograsp.tasks.pick.config import PickConfig
from locograsp.tasks.pick.task import PickTask


def make_pick_task(policy, objects, num_worlds, **config_fields):
    return PickTask(policy.get_environment_modules(), PickConfig(**config_fields), SimConfig(), num_worlds, 0, objects)


@pytest.mark.parametrize(("delay_from", "first_walking_step"), [(0.0, 1), (2.0, 0)])
def test_actions_are_delayed_by_one_step_after_delay_from(teacher, objects, delay_from, first_walking_step):
    task = make_pick_task(teacher, objects[:1], 1, delay_from=delay_from)
    forward_action = torch.tensor([[0.0, 0, 0, 0, 0, 0, 1, 0, 1]])
    step = task.reset()
    is_walking = []
    for _ in range(2):
        _, step = task.step_and_maybe_reset(step.set("action", forward_action))
        is_walking.append(bool(task.low_level_state["stride"][0, 0] > 0))
    assert is_walking.index(True) == first_walking_step
    assert task.termination.step_count == 2 * DECIMATION


def measure_object_displacement(teacher, objects, relocation_share):
    task = make_pick_task(teacher, objects[2:3], 4, relocation_share=relocation_share)
    step = task.reset()
    initial_xy_w = task.object_pose_w[:, :2].clone()
    for _ in range(61):
        _, step = task.step_and_maybe_reset(step.set("action", task.action_spec.zero()))
    return (task.object_pose_w[:, :2] - initial_xy_w).norm(dim=-1)


def test_relocation_reaches_the_simulator(teacher, objects):
    assert measure_object_displacement(teacher, objects, 0.0).max() < 1e-3
    assert measure_object_displacement(teacher, objects, 1.0).min() > 1e-3


def test_objects_are_sampled_with_their_probabilities(teacher, objects):
    modules = teacher.get_environment_modules()
    task = PickTask(modules, PickConfig(), SimConfig(), 64, 0, objects[:3], object_probabilities=(0.8, 0.2, 0.0))
    frequencies = task.object_index.bincount(minlength=3) / 64
    assert frequencies[0] == pytest.approx(0.8, abs=0.15)
    assert frequencies[2] == 0


@pytest.mark.parametrize(("control_ratio", "message"), [((0, 5), "at least 1"), ((6, 4), "lower bound first")])
def test_an_invalid_control_ratio_is_refused(teacher, objects, control_ratio, message):
    with pytest.raises(InputError, match=f"control_ratio is .*{message}"):
        make_pick_task(teacher, objects, 1, control_ratio=control_ratio)


@torch.no_grad()
def test_the_student_locates_the_object_from_its_cameras(student, objects, run_steps):
    task = make_pick_task(student, objects[:1], 16, table_height=(0.2, 0.5))
    run_steps(task, 5)
    assert (task.perception_state["object_h"] - task.view.pos_h).norm(dim=-1).median() < 0.06


def run_student(student, objects):
    """Return the final physical state, and the final `privileged` group."""
    task = make_pick_task(student, objects[:4], 4)
    actor = student.actor()
    step = task.reset()
    for _ in range(15):
        _, step = task.step_and_maybe_reset(actor(step))
    return task.articulation.qpos.clone(), step["privileged"]


@torch.no_grad()
def test_scrambling_the_ground_truth_does_not_change_a_students_motion(student, objects, scramble_ground_truth):
    qpos, privileged = run_student(student, objects)
    scramble_ground_truth()
    scrambled_qpos, scrambled_privileged = run_student(student, objects)
    assert torch.equal(qpos, scrambled_qpos)
    assert not torch.allclose(privileged, scrambled_privileged)
