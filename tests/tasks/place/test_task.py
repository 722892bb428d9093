"""The place environment with the shipped policies: subtasks, perturbations, and what each policy may observe."""

import pytest
import torch
from torchrl.envs.utils import check_env_specs

from locograsp import make_task
from locograsp.control.joint_action import SPEED_INDEX, STAND_INDEX, YAW_RATE_INDEX
from locograsp.control.segmentation_classes import FIRST_BASKET_CLASS, FIRST_CUBE_CLASS, NEARNESS_CHANNEL
from locograsp.control.types import DECISION_PERIOD
from locograsp.evaluation.runner import run_episodes
from locograsp.tasks.place.objects import TARGET_CUBE_INDEX
from locograsp.tasks.place.subtasks import Subtask
from locograsp_deploy.common.instruction import Instruction

CUBE_OBSERVATION_SIZE = 9
FINGER_QPOS = slice(25, 27)
SHOULDER_QPOS_INDEX = 20
SHOULDER_DOF_INDEX = 19


@pytest.fixture(scope="module")
def teacher_steps(slim_teacher, iterate_steps):
    """The teacher's transitions, `(worlds, time)`, in episodes in which the cube is knocked out of the gripper."""
    task = make_task(slim_teacher, 4, knock_share=1.0)
    return torch.stack([step.clone() for step in iterate_steps(task, slim_teacher, 330)], 1)


def test_the_specs_pass_torchrls_check(slim_student):
    check_env_specs(make_task(slim_student, 2))


def test_the_targets_have_the_instructed_colors_and_the_distractors_have_others(slim_teacher):
    task = make_task(slim_teacher, 32, instruction="Drop the green cube into the red basket")
    colors_by_body = [column.unique().tolist() for column in task.appearance.color_indices.T]
    assert colors_by_body == [[2], [0, 1, 3], [0], [1, 2, 3]]
    assert task.get_instruction(31) == Instruction(cube=2, basket=0)


def test_the_teacher_passes_through_every_subtask(teacher_steps):
    assert set(teacher_steps["subtask"].unique().tolist()) == set(Subtask)


def test_the_teacher_obeys_its_behavior_priors(teacher_steps):
    subtask = teacher_steps["subtask"][..., 0]
    action = teacher_steps["action"]
    is_manipulating = (subtask == Subtask.GRASP) | (subtask >= Subtask.MOVE_GRIPPER_TO)
    is_searching = (subtask == Subtask.SEARCH) | (subtask == Subtask.SEARCH_WITH_OBJECT)
    assert ((action[..., STAND_INDEX] > 0) == is_manipulating).all()
    assert not action[is_manipulating][:, [SPEED_INDEX, YAW_RATE_INDEX]].any()
    assert not action[is_searching][:, SPEED_INDEX].any()


def test_the_teacher_observes_the_cube_only_while_it_is_tracked(teacher_steps):
    subtask = teacher_steps["subtask"][..., 0]
    cube_observation = teacher_steps["privileged"][..., :CUBE_OBSERVATION_SIZE]
    assert not cube_observation[subtask == Subtask.SEARCH].any()
    assert cube_observation[subtask == Subtask.MOVE_TO].all()


def test_losing_the_cube_reverts_the_subtask_and_its_reward(teacher_steps):
    was_carrying = teacher_steps["subtask"][..., 0] > Subtask.GRASP
    has_lost_cube = was_carrying & (teacher_steps["next", "subtask"][..., 0] < Subtask.GRASP)
    assert has_lost_cube.any(1).all()
    assert (teacher_steps["next", "reward"][has_lost_cube] < -1).all()


def test_the_teacher_finishes_episodes_after_losing_the_cube(teacher_steps):
    assert (teacher_steps["next", "terminated"].sum((1, 2)) > 0).sum() >= 2


@pytest.mark.extended
def test_an_episode_of_three_tasks_needs_three_placements(slim_teacher):
    episodes = run_episodes(slim_teacher, make_task(slim_teacher, 2, tasks=3, time_limit=40), 2)
    successes = [episode for episode in episodes if episode.is_success]
    assert successes
    for episode in successes:
        assert episode.details["placed"] == 3
        assert episode.seconds > 25


@torch.no_grad()
def test_a_held_cube_stays_in_the_gripper_through_two_full_turns(slim_teacher):
    task = make_task(slim_teacher, 4)
    step = task.reset()
    articulation = task.articulation
    articulation.qpos[:, FINGER_QPOS] = torch.tensor((0.0245, -0.0245))
    task.objects.poses_w[:, TARGET_CUBE_INDEX] = torch.cat((articulation.gripper_pos_w, articulation.qpos[:, 3:7]), -1)
    task.high_level_state["close"][:] = 1
    task.low_level_state["closure"][:] = 1
    turning_action = torch.tensor([0.0] * 7 + [1, -1, -1]).repeat(4, 1)
    total_yaw = torch.zeros(4)
    while total_yaw.min() < 4 * torch.pi:
        _, step = task.step_and_maybe_reset(step.set("action", turning_action))
        total_yaw += DECISION_PERIOD * task.view.robot.yaw_rate
    assert task.view.is_carrying.all()


def test_the_integral_term_removes_the_error_from_an_unmodeled_load(slim_teacher):
    task = make_task(slim_teacher)
    step = task.reset()
    # The shoulder's stiffness alone balances this torque, in N m, at an error of 0.05 rad.
    task.sim.get_data_field("qfrc_applied")[:, SHOULDER_DOF_INDEX] = 2.0
    standing_action = torch.tensor([[0.0] * 8 + [1, 1]])
    errors = []
    for _ in range(30):
        _, step = task.step_and_maybe_reset(step.set("action", standing_action))
        error = task.articulation.qpos[0, SHOULDER_QPOS_INDEX] - task.high_level_state["arm_pos"][0, 1]
        errors.append(abs(float(error)))
    assert max(errors) > 0.025
    assert errors[-1] < 0.005


def test_scrambling_the_ground_truth_does_not_change_the_students_trajectory(
    slim_student, scramble_ground_truth, iterate_steps
):
    def run_student():
        task = make_task(slim_student, 3)
        transitions = list(iterate_steps(task, slim_student, 25))
        return task.articulation.qpos.clone(), transitions[-1]["privileged"]

    qpos, privileged = run_student()
    scramble_ground_truth()
    scrambled_qpos, scrambled_privileged = run_student()
    assert torch.equal(qpos, scrambled_qpos)
    assert not torch.allclose(privileged, scrambled_privileged)


def test_the_student_has_no_privileged_input_and_no_behavior_prior(slim_student):
    assert slim_student.actor().in_keys == ["proprio", "features"]
    assert slim_student.actor_network.learned_mask.all()


def test_the_basket_feature_mask_marks_exactly_the_features_that_depend_on_the_basket(slim_student):
    task = make_task(slim_student)
    task.reset()
    perception = slim_student.perception
    pose = task.action_term.estimate_pose(task.articulation.read_sensors().joint_pos, task.low_level_state)

    def compute_features(basket_row, basket_column):
        maps = torch.zeros_like(task.segmenter.latest_maps)
        maps[..., 0] = 30
        maps[..., NEARNESS_CHANNEL] = basket_row / 50
        maps[:, 30:33, 10:13, FIRST_CUBE_CLASS] = 60
        maps[:, 30:33, 10:13, NEARNESS_CHANNEL] = 0.5
        basket_rows = slice(basket_row, basket_row + basket_row // 4)
        basket_columns = slice(basket_column, basket_column + basket_row // 3)
        maps[:, basket_rows, basket_columns, FIRST_BASKET_CLASS] = 60
        inputs = {"maps": maps, "instruction": torch.eye(4)[0].repeat(1, 2)}
        state = perception.create_initial_state(1)
        for _ in range(3):
            state = perception.update_state(inputs, pose, torch.zeros(1, 2), state)
        return perception.compute_observations(pose, state)["features"][0]

    with_basket = compute_features(28, 40)
    without_basket = compute_features(0, 0)
    assert torch.equal(with_basket != without_basket, perception.make_basket_feature_mask())
