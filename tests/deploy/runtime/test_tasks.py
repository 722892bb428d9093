"""Each task's reported outcome agrees with what happened in MuJoCo."""

import itertools

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from task_runner import TaskRunner

from locograsp.objects.asset import make_object_asset
from locograsp.tasks.place.objects import TARGET_BASKET_INDEX, TARGET_CUBE_INDEX
from locograsp_deploy.errors import InputError
from locograsp_deploy.runtime.estimator import ARM_JOINTS, GRIPPER_JOINT
from locograsp_deploy.runtime.tasks import (
    GripRequest,
    InstructRequest,
    PickRequest,
    PutDownRequest,
    ReachRequest,
    TaskFailedError,
    WalkRequest,
)

# Both instructions are for the scene of seed 0.
FIRST_INSTRUCTION = InstructRequest("drop the red cube into the yellow basket")
SECOND_INSTRUCTION = InstructRequest("drop the yellow cube into the red basket")
SECOND_CUBE_INDEX = 1
CARRYING_HEIGHT_M = 0.4


@pytest.fixture
def make_vbc_runner(student, exports, objects):
    def make_runner(object_asset=objects[1], **options):
        return TaskRunner(student, exports / "vbc", objects=[object_asset], **options)

    return make_runner


@pytest.fixture
def slim_runner(slim_student, exports):
    return TaskRunner(slim_student, exports / "slim")


def get_object_position(runner):
    return runner.environment.object_pose_w[0, :3].numpy().copy()


def get_positions_w(slim_runner):
    """Return a live view of the positions of both cubes and both baskets."""
    return slim_runner.environment.objects.poses_w[0, :, :3].numpy()


def pick_object(runner):
    camera_name, x, y = runner.scene.find_target_pixel()
    return runner.run_task(PickRequest(camera_name, x, y))


def grasp_cube(runner):
    cube_w = get_positions_w(runner)[TARGET_CUBE_INDEX]
    runner.run_task(FIRST_INSTRUCTION, lambda: cube_w[2] > CARRYING_HEIGHT_M and runner.estimator.is_holding)


def assert_gripper_at_default_position(runner):
    assert runner.get_gripper_position_h() == pytest.approx(runner.default_command["goal_pos_h"], abs=0.04)


def assert_gripper_estimate_matches_mujoco(runner):
    runner.stand_still(0.5)
    assert runner.estimator.compute_gripper_h()[:3, 3] == pytest.approx(runner.get_gripper_position_h(), abs=0.015)


def test_the_estimated_z1_gripper_position_matches_mujoco(make_vbc_runner):
    runner = make_vbc_runner(table=0.0)
    runner.run_task(ReachRequest({"goal_pos_h": [0.85, 0.2, 0.25], "goal_rpy_h": [1.57, 1.0, 0.2]}))
    assert_gripper_estimate_matches_mujoco(runner)


def test_the_estimated_widowx_gripper_position_matches_mujoco(slim_runner):
    slim_runner.run_task(ReachRequest({"arm_pos": [0.4, 0.8, -0.3, 0.1, 0.5, 0.0]}))
    assert_gripper_estimate_matches_mujoco(slim_runner)


def test_pick_fails_and_withdraws_if_the_object_is_too_heavy(make_vbc_runner):
    corners = np.array(list(itertools.product((-1, 1), repeat=3))) * (0.025, 0.02, 0.045)
    runner = make_vbc_runner(make_object_asset("lead_box", "other", 15.0, [corners]))
    start_height = get_object_position(runner)[2]
    with pytest.raises(TaskFailedError, match="too heavy"):
        pick_object(runner)
    assert get_object_position(runner)[2] < start_height + 0.05
    assert runner.estimator.opening > 0.9
    assert_gripper_at_default_position(runner)


def test_a_click_beside_the_object_fails_without_moving(make_vbc_runner):
    runner = make_vbc_runner()
    camera_name, x, y = runner.scene.find_target_pixel()
    start_position = runner.get_base_position()
    with pytest.raises(TaskFailedError, match="is not on an object"):
        runner.run_task(PickRequest(camera_name, x - 0.2, y))
    assert runner.get_base_position() == pytest.approx(start_position, abs=0.03)
    assert_gripper_at_default_position(runner)


def test_put_down_refuses_an_open_gripper(make_vbc_runner):
    with pytest.raises(InputError, match="nothing to put down"):
        make_vbc_runner().run_task(PutDownRequest())


def test_put_down_returns_a_picked_object_to_its_table(make_vbc_runner):
    runner = make_vbc_runner(table=0.4, seed=1)
    start_position = get_object_position(runner)
    pick_object(runner)
    assert get_object_position(runner)[2] > start_position[2] + 0.35
    vertical_speeds = []
    runner.after_decision = lambda: vertical_speeds.append(float(runner.environment.object_velocity[0, 2]))
    runner.run_task(PutDownRequest())
    assert get_object_position(runner) == pytest.approx(start_position, abs=0.06)
    assert min(vertical_speeds) > -0.45  # as from a fall of 1 cm
    assert_gripper_at_default_position(runner)


def test_put_down_does_not_mistake_one_noisy_reading_for_contact(make_vbc_runner):
    runner = make_vbc_runner(table=0.4, seed=1)
    pick_object(runner)
    runner.robot.sensor_noise_scale[12:18] *= 2  # the arm's encoders
    runner.run_task(PutDownRequest(), should_stop=lambda: not runner.context.is_gripper_closed)
    assert get_object_position(runner)[2] < 0.4 + runner.environment.objects[0].rest_height + 0.03


def test_a_drop_during_a_walk_stops_it_and_is_reported_once(make_vbc_runner):
    runner = make_vbc_runner(table=0.4, seed=1)
    pick_object(runner)
    start_position = runner.get_base_position()
    drop_time = runner.robot.time + 1.0

    def remove_object():
        if runner.robot.time > drop_time:
            runner.environment.object_pose_w[0, :3] = torch.tensor((5.0, 5.0, 0.2))

    runner.after_decision = remove_object
    with pytest.raises(TaskFailedError, match="dropped"):
        runner.run_task(WalkRequest(-3.0))
    assert np.linalg.norm(runner.get_base_position() - start_position) < 0.8
    assert runner.run_task(GripRequest(close=False)) == {"holding": False}


def test_release_reports_a_drop_that_happened_between_tasks(slim_runner):
    grasp_cube(slim_runner)
    slim_runner.environment.set_object_position(3.0, 0.0)
    slim_runner.stand_still(1.5)
    with pytest.raises(TaskFailedError, match="dropped"):
        slim_runner.run_task(GripRequest(close=False))
    assert slim_runner.estimator.opening > 0.8


def test_put_down_lowers_a_cube_until_it_meets_the_floor(slim_runner):
    grasp_cube(slim_runner)
    cube_w = get_positions_w(slim_runner)[TARGET_CUBE_INDEX]
    held_heights = []

    def record_held_height():
        if slim_runner.context.is_gripper_closed:
            held_heights.append(float(cube_w[2]))

    slim_runner.after_decision = record_held_height
    slim_runner.run_task(PutDownRequest())
    assert held_heights[-1] < 0.03
    assert cube_w[2] < 0.02
    assert slim_runner.get_gripper_position_h()[2] > 0.4


@pytest.mark.parametrize(("close", "expected_message"), [(True, "did not close"), (False, "opened to only")])
def test_a_jammed_gripper_fails(slim_runner, close, expected_message):
    assert slim_runner.run_task(GripRequest(not close)) == {"holding": False}
    slim_runner.stand_still(0.5)
    slim_runner.robot.stiffness_scale[GRIPPER_JOINT] = 0
    slim_runner.robot.damping_scale[GRIPPER_JOINT] = 0
    gripper_dof = slim_runner.environment.articulation.joint_qvel_columns.stop - 1
    slim_runner.robot.sim.get_model_field("dof_armature")[0, gripper_dof] = 1e5
    with pytest.raises(TaskFailedError, match=expected_message):
        slim_runner.run_task(GripRequest(close))


def test_an_unreachable_goal_fails_and_the_arm_returns(make_vbc_runner):
    runner = make_vbc_runner()
    with pytest.raises(TaskFailedError, match=r"stopped 0\.\d+ m from its goal"):
        runner.run_task(ReachRequest({"goal_pos_h": [1.12, 0.45, 1.3]}))
    assert_gripper_at_default_position(runner)


def test_a_goal_inside_the_table_fails_and_the_arm_returns(make_vbc_runner):
    runner = make_vbc_runner(table=0.6)
    runner.run_task(WalkRequest(0.4))
    with pytest.raises(TaskFailedError, match="obstructed"):
        runner.run_task(ReachRequest({"goal_pos_h": [0.95, 0.2, 0.2]}))
    assert_gripper_at_default_position(runner)


def test_joint_targets_below_the_floor_fail_and_the_arm_returns(slim_runner):
    with pytest.raises(TaskFailedError, match="obstructed"):
        slim_runner.run_task(ReachRequest({"arm_pos": [0.0, 1.85, -0.7, 0.0, 0.3, 0.0]}))
    slim_runner.stand_still(0.5)
    assert slim_runner.robot.joint_pos[ARM_JOINTS] == pytest.approx(slim_runner.default_command["arm_pos"], abs=0.08)


def test_an_arm_that_is_wedged_against_the_trunk_is_unloaded(slim_runner):
    with pytest.raises(TaskFailedError, match="obstructed"):
        slim_runner.run_task(ReachRequest({"arm_pos": [0.0, 1.85, 0.0, 0.0, 0.0, 0.0]}))
    assert abs(slim_runner.robot.joint_pos[ARM_JOINTS] - slim_runner.context.command["arm_pos"]).max() < 0.15


@pytest.mark.parametrize("table_height", [0.15, 0.3, 0.55])
def test_a_walk_into_a_table_fails_and_backs_off(make_vbc_runner, table_height):
    runner = make_vbc_runner(table=table_height)
    positions = []
    runner.after_decision = lambda: positions.append(runner.get_base_position())
    with pytest.raises(TaskFailedError, match="the way is blocked"):
        runner.run_task(WalkRequest(3.0))
    distances = np.linalg.norm(np.array(positions) - positions[0], axis=-1)
    assert distances.max() < 1.3
    assert distances[-1] < distances.max() - 0.1


@pytest.mark.parametrize(("seed", "distance"), [(0, 1.2), (1, -1.2), (2, 1.2)])
def test_free_walks_succeed(make_vbc_runner, slim_student, exports, seed, distance):
    slim_runner = TaskRunner(slim_student, exports / "slim", seed=seed)
    get_positions_w(slim_runner)[:, :2] *= 4  # This clears the path.
    for runner in (make_vbc_runner(seed=seed, table=0.0), slim_runner):
        start_position = runner.get_base_position()
        runner.run_task(WalkRequest(distance, turn=0.4))
        assert np.linalg.norm(runner.get_base_position() - start_position) > 0.8 * abs(distance)


@pytest.mark.extended
def test_a_second_instruction_finds_a_cube_that_is_out_of_view_from_the_first_basket(slim_runner):
    positions_w = get_positions_w(slim_runner)
    slim_runner.run_task(FIRST_INSTRUCTION)
    assert np.linalg.norm(positions_w[SECOND_CUBE_INDEX, :2] - slim_runner.get_base_position()) > 3.0
    assert slim_runner.run_task(SECOND_INSTRUCTION) == {"drop_count": 0}
    cubes_w, baskets_w = np.split(positions_w, 2)
    assert abs(cubes_w - baskets_w).max() < 0.1


def test_a_cube_that_lands_beside_the_basket_fails_the_instruction(slim_runner):
    positions_w = get_positions_w(slim_runner)
    is_carried = False

    def move_released_cube():
        nonlocal is_carried
        cube_height = positions_w[TARGET_CUBE_INDEX, 2]
        if cube_height > CARRYING_HEIGHT_M:
            is_carried = True
        elif is_carried and cube_height < 0.05:
            is_carried = False
            offset_w = Rotation.from_euler("z", slim_runner.get_yaw()).apply((0.2, 0.12, 0))
            x, y, _ = positions_w[TARGET_BASKET_INDEX] + offset_w
            slim_runner.environment.set_object_position(x, y)

    slim_runner.after_decision = move_released_cube
    with pytest.raises(TaskFailedError, match="did not see it in the basket"):
        slim_runner.run_task(FIRST_INSTRUCTION)
