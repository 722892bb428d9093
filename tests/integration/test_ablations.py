"""The papers' baselines and ablations."""

from pathlib import Path

import imageio.v3 as iio
import pytest
import torch
from training_helpers import get_only_run

from locograsp.api import make_task
from locograsp.control.joint_action import ARM_ACTIONS
from locograsp.policies.serialization import load_policy
from locograsp.tasks.place.subtasks import Subtask
from locograsp.tasks.sampling import ALL_WORLDS
from locograsp.training.config.cli import build_training_cli

TINY_FLAGS = ("--trainer.max_epochs=2", "--data.num_worlds=4", "--data.horizon=3", "--videos=0")
PICK_FLAGS = ("--data.num_objects=2", "--data.replay_size=12")
TEACHER_FLAGS = (*PICK_FLAGS, "--model.warm_start.imitation.updates=1")
SEGMENTATION_FLAGS = ("--model.perception.early_updates=1", "--model.perception.updates=1")


def train_briefly(run_cli, *args):
    status, output, errors = run_cli("fit", *args, *TINY_FLAGS)
    assert status == 0, errors
    return output.split("Wrote ")[1].strip()


def repeat_action(task, action, step_count):
    step = task.reset()
    for _ in range(step_count):
        step = task.step(step.set("action", action))["next"]


def observe_object(task, object_index):
    task.object_index[:] = object_index
    observation = task.compute_task_observations(ALL_WORLDS, task.take_snapshot(ALL_WORLDS))
    return torch.cat((observation["privileged"], observation["shape_features"]), -1)


def test_a_floating_base_follows_exactly_and_only_its_own_student_takes_it(run_cli, objects):
    teacher_path = train_briefly(run_cli, "stage=vbc/teacher", "experiment=floating_base", *TEACHER_FLAGS)
    task = make_task(load_policy(teacher_path), objects=objects, start_distance=2)
    repeat_action(task, torch.tensor([[0, 0, -1.0, 0, 0, 0, 1, 0.5, 1]]), 14)
    truth = task.articulation.get_ground_truth()
    assert [*truth.velocity_h[0, :2], truth.yaw_rate[0]] == pytest.approx([0.3, 0, 0.3], abs=1e-3)
    assert truth.rpy[0, :2].abs().max() < 1e-4
    assert 0.4 <= truth.pos_w[0, 2] < 0.53
    _, _, errors = run_cli("fit", "stage=vbc/student", f"--model.teacher={get_only_run('vbc/teacher')}")
    assert "has the base floating" in errors
    student_flags = (*PICK_FLAGS, "--model.imitation.updates=1")
    student_path = train_briefly(run_cli, "stage=vbc/student", "experiment=floating_base", *student_flags)
    assert "baseline" in run_cli("export", student_path, "--out=onnx")[2]
    assert not Path("onnx").exists()


def test_stationary_legs_start_within_reach_and_stay(run_cli, objects):
    teacher_path = train_briefly(run_cli, "stage=vbc/teacher", "experiment=stationary_legs", *TEACHER_FLAGS)
    task = make_task(load_policy(teacher_path), 4, objects=objects)
    repeat_action(task, torch.tensor([[0, 0, 0, 0, 0, 0, 1.0, 1, 1]]).expand(4, -1), 10)
    assert task.view.pos_h[:, 0] == pytest.approx(0.6 + task.articulation.robot.mount[0], abs=0.1)


def test_a_teacher_without_shape_observes_the_same_of_any_object_in_one_pose(run_cli, objects, teacher):
    policy = load_policy(train_briefly(run_cli, "experiment=no_shape", *TEACHER_FLAGS))
    task = make_task(policy, objects=objects)
    assert torch.equal(observe_object(task, 0), observe_object(task, 3))
    task_with_shape = make_task(teacher, objects=objects)
    assert not torch.equal(observe_object(task_with_shape, 0), observe_object(task_with_shape, 3))


@pytest.mark.extended
def test_the_non_hierarchical_policy_moves_the_legs_itself_at_50_hz(run_cli, objects):
    policy_path = train_briefly(run_cli, "experiment=non_hierarchical", "--data.num_objects=2")
    task = make_task(load_policy(policy_path), objects=objects)
    action = torch.zeros(1, 21)
    action[0, 10] = 2
    repeat_action(task, action, 3)
    assert task.termination.step_count == 3
    assert task.articulation.ctrl[0, :3].tolist() == pytest.approx([0, 0.3, 0], abs=1e-6)
    status, output, _ = run_cli("play", policy_path, "--episodes=1", "--video=clip.mp4")
    assert status == 0
    assert iio.immeta("clip.mp4")["duration"] == pytest.approx(float(output.split()[-4]), abs=0.3)


def test_without_retraction_nothing_teaches_the_arm_while_carrying():
    stage = build_training_cli(["experiment=no_retract"]).model
    mean = torch.zeros(len(Subtask), 1, 10, requires_grad=True)
    stage.compute_imitation_loss(mean, mean, torch.ones_like(mean)).sum().backward()
    assert (mean.grad[:, 0, ARM_ACTIONS] == 0).all(-1).nonzero().flatten().tolist() == [3, 4]
    assert stage.data.task_settings.config.rewards["arm_retract_cost"] == 0


@pytest.mark.parametrize(
    ("experiment", "flags"),
    [
        ("no_expansion", ()),
        ("no_visual_augmentation", SEGMENTATION_FLAGS),
        ("distillation_only", SEGMENTATION_FLAGS),
        ("no_distillation", SEGMENTATION_FLAGS),
    ],
)
def test_slims_ablations_train(run_cli, experiment, flags):
    policy = load_policy(train_briefly(run_cli, f"experiment={experiment}", "--model.sac.updates=1", *flags))
    assert policy.training_metadata["steps"] == 24
    assert len(policy.actor_network.mlp.weights[0]) == 1


@pytest.mark.parametrize("stage_name", ["slim/teacher", "slim/student"])
def test_without_perturbation_the_arm_and_the_cube_are_left_as_in_the_protocol(stage_name):
    default_values = build_training_cli([f"stage={stage_name}"], build=False).values
    ablated_values = build_training_cli([f"stage={stage_name}", "experiment=no_perturbation"], build=False).values
    for name in ("mount_shift", "mount_turn", "target_noise", "nudge_share", "knock_share"):
        assert ablated_values[f"data.task.{name}"] == 0 < default_values[f"data.task.{name}"]
