"""The viewer's session and scene editors, without a browser."""

from dataclasses import replace

import numpy as np
import pytest

from locograsp.errors import InputError
from locograsp.policies.serialization import load_policy
from locograsp.tasks.pick.scene_editor import PickSceneEditor
from locograsp.tasks.place.objects import TARGET_BASKET_INDEX, TARGET_CUBE_INDEX
from locograsp.tasks.terminations import RUNNING, SUCCESS, TIME_OUT
from locograsp.visualization.viewer.session import Control, ViewerSession, create_session


def step_for_seconds(session, seconds):
    for _ in range(round(10 * seconds)):
        session.step_simulation()


def step_until_finished(session):
    while session.termination_reason == RUNNING:
        session.step_simulation()
    return session.termination_reason


def force_timeout(session):
    session.task.termination.step_count += 10_000
    session.step_simulation()
    assert session.termination_reason == TIME_OUT


@pytest.fixture
def pick_session(student, objects):
    return ViewerSession(student, PickSceneEditor(objects[2:4]), 0)


@pytest.fixture
def place_session(slim_student):
    return create_session(slim_student, {}, 0)


@pytest.mark.parametrize("fixture_name", ["pick_session", "place_session"])
def test_policy_resumes_after_a_timeout_and_after_a_success(request, fixture_name):
    session = request.getfixturevalue(fixture_name)
    session.set_manual(True)
    force_timeout(session)
    state_before = session.task.articulation.qpos.clone()
    session.set_manual(False)
    assert session.termination_reason == RUNNING
    assert session.elapsed_s == 0
    assert session.task.articulation.qpos.equal(state_before)
    assert step_until_finished(session) == SUCCESS

    session.move_object(0.0, 0.0)
    assert session.termination_reason == RUNNING
    assert step_until_finished(session) == SUCCESS
    assert session.elapsed_s > 2


def test_manual_control_starts_at_zero_velocity(pick_session):
    step_for_seconds(pick_session, 0.5)
    assert pick_session.controls[Control.SPEED] > 0.1
    pick_session.increment_control(Control.GRIPPER_Z, 0.01)
    pick_session.step_simulation()
    assert not pick_session.task.high_level_state["velocity"].any()


def test_gripper_follows_the_manual_goal(pick_session):
    pick_session.set_control(Control.SPEED, -9.0)
    assert pick_session.controls[Control.SPEED] == -0.6
    step_for_seconds(pick_session, 1)
    assert pick_session.task.articulation.get_ground_truth().velocity_h[0, 0] < -0.2
    pick_session.stop_walking()
    pick_session.set_control(Control.GRIPPER_X, 0.8)
    pick_session.set_control(Control.GRIPPER_Z, 0.75)
    step_for_seconds(pick_session, 3)
    assert pick_session.task.articulation.get_ground_truth().gripper_pos_h[0, ::2].tolist() == pytest.approx(
        [0.8, 0.75], abs=0.03
    )


def test_selected_table_height_persists_across_episodes_and_objects(pick_session, objects):
    pick_session.editor.set_table_height(0.25)
    pick_session.editor.select_object(objects[3].name)
    pick_session.start_episode()
    assert pick_session.task.objects == [objects[3]]
    assert pick_session.editor.get_table_height() == 0.25


@pytest.mark.parametrize(("trunk_x", "heights"), [(-0.4, [0.8]), (-0.9, [0.8]), (-0.4, np.arange(0.02, 0.8, 0.04))])
def test_raising_the_table_under_the_robot_leaves_it_standing(pick_session, trunk_x, heights):
    editor = pick_session.editor
    pick_session.set_manual(True)
    editor.set_table_height(0.0)
    pick_session.move_object(0.2, 0.4)
    pick_session.task.articulation.qpos[0, :2] = pick_session.task.articulation.qpos.new_tensor((trunk_x, 0))
    step_for_seconds(pick_session, 0.5)
    max_tilt = 0.0
    for height in [*heights, *[heights[-1]] * 10]:
        editor.set_table_height(float(height))
        pick_session.step_simulation()
        max_tilt = max(max_tilt, float(pick_session.task.articulation.get_ground_truth().rpy[0, :2].abs().max()))
    assert max_tilt < 0.15
    assert pick_session.termination_reason == RUNNING
    expected_position = (0.2, 0.4, heights[-1] + pick_session.task.objects[0].rest_height)
    assert editor.get_object_position() == pytest.approx(expected_position, abs=0.01)


def test_raising_a_distant_table_moves_only_the_object_and_only_vertically(pick_session):
    pick_session.editor.set_table_height(0.1)
    expected = pick_session.task.articulation.qpos.clone()
    pick_session.editor.set_table_height(0.3)
    expected[0, -5] += 0.2
    assert pick_session.task.articulation.qpos.allclose(expected, atol=1e-6)


def test_object_is_not_relocated_in_a_long_session(pick_session):
    pick_session.set_manual(True)
    position_before = pick_session.editor.get_object_position()
    pick_session.task.steps += 10_000
    pick_session.step_simulation()
    assert pick_session.editor.get_object_position() == pytest.approx(position_before, abs=0.002)


def test_slim_task_can_be_completed_manually():
    session = create_session(load_policy("slim/low_level"), {}, 0)
    task = session.task

    def get_position_h(index):
        return (
            task.articulation.get_ground_truth()
            .convert_to_heading(task.objects.poses_w[:, index, :3].float())[0]
            .numpy()
        )

    def move_gripper(seconds, position_h):
        for control, value in zip(Control, (0, 0, *position_h, 0, 1.1, 0), strict=False):
            session.set_control(control, value)
        step_for_seconds(session, seconds)

    def walk_to(index, distance):
        while session.termination_reason == RUNNING:
            x, y, _ = get_position_h(index)
            bearing = np.arctan2(y, x)
            if x - distance <= 0.01 and abs(bearing) <= 0.1:
                return
            session.set_control(Control.SPEED, np.clip(2 * (x - distance), 0.1, 0.5) if abs(bearing) < 0.3 else 0)
            session.set_control(Control.YAW_RATE, 3 * bearing)
            session.step_simulation()

    walk_to(TARGET_CUBE_INDEX, 0.5)
    move_gripper(1.5, (0.45, 0, 0.15))
    move_gripper(1.0, (*get_position_h(TARGET_CUBE_INDEX)[:2], 0.1))
    move_gripper(1.0, (*get_position_h(TARGET_CUBE_INDEX)[:2], 0.02))
    session.toggle_gripper()
    step_for_seconds(session, 0.8)
    move_gripper(1.0, (0.4, 0, 0.3))
    walk_to(TARGET_BASKET_INDEX, 0.55)
    move_gripper(1.5, (*get_position_h(TARGET_BASKET_INDEX)[:2], 0.2))
    session.toggle_gripper()
    step_for_seconds(session, 2.0)
    assert session.termination_reason == SUCCESS
    assert session.elapsed_s == pytest.approx(20, abs=12)


def test_a_low_level_is_driven_manually_in_the_task_of_its_system(low_level, objects):
    session = create_session(low_level, {"objects": objects[:1]}, 0)
    session.set_manual(False)
    assert session.is_manual
    assert session.editor.describe_goal() == f"Pick up {objects[0].name}"


def test_the_layout_option_reaches_the_task(slim_teacher):
    assert create_session(slim_teacher, {"layout": "cluttered"}, 0).task.config.layout == "cluttered"


def test_a_policy_that_drives_the_legs_itself_is_refused(student, objects):
    direct_action = replace(student.config.action, base="direct")
    policy = type(student)(replace(student.config, action=direct_action))
    with pytest.raises(InputError, match="add --video"):
        create_session(policy, {"objects": objects[:1]}, 0)


def test_recurrent_state_is_carried_and_restarts_with_a_new_episode(recurrent_policy):
    session = create_session(recurrent_policy, {}, 0)
    step_for_seconds(session, 0.3)
    session.start_episode()
    step_for_seconds(session, 0.2)
    assert recurrent_policy.observed_step_counts == [0, 1, 2, 0, 1]


def test_recurrent_state_restarts_after_manual_control(recurrent_policy):
    session = create_session(recurrent_policy, {}, 0)
    step_for_seconds(session, 0.2)
    session.set_manual(True)
    step_for_seconds(session, 0.1)
    session.set_manual(False)
    step_for_seconds(session, 0.2)
    assert recurrent_policy.observed_step_counts == [0, 1, 0, 1]


def test_recurrent_state_restarts_with_a_new_attempt(recurrent_policy):
    session = create_session(recurrent_policy, {}, 0)
    assert step_until_finished(session) == TIME_OUT
    session.resume_if_finished()
    session.step_simulation()
    assert recurrent_policy.observed_step_counts == [0, 1, 2, 3, 4, 0]
