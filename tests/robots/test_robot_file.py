"""Robots from a robot file, against the built-in robots and MuJoCo's own reading of the models."""

import mujoco
import numpy as np
import pytest
import torch
from robots.robot_files import ARM_MJCF, copy_vendor_models, write_mjcf_robot, write_robot_file

from locograsp.control.arm_kinematics import ArmKinematics
from locograsp.robots import B1_Z1, GO1_WX250S, get_robot
from locograsp.robots.dimensions import measure_robot

B1_Z1_CHANGES = {
    "legs": {"model": "b1/b1.urdf", "rest": [0, 0.76, -1.52], "trunk_boxes": None},
    "arm": {"model": "z1/z1.urdf", "mount": [0.3, 0, 0.09], "rest": [0, 1.48, -0.63, -0.84, 0, 1.57], "torque": None},
    "gripper": {"joint": "jointGripper", "open": -1.57, "closed": 0, "point": {"link": "link06", "pos": [0.186, 0, 0]}},
    "cameras": {"wrist": {"link": "link06"}},
}


@pytest.fixture(scope="module")
def vendor_directory(reference_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("vendor_models")
    copy_vendor_models(reference_directory, directory)
    return directory


@pytest.fixture(scope="module")
def mjcf_robot(tmp_path_factory):
    return get_robot(write_mjcf_robot(tmp_path_factory.mktemp("mjcf_robot")))


def compute_forward(model, joint_pos, first_qpos_index=7):
    data = mujoco.MjData(model)
    data.qpos[first_qpos_index : first_qpos_index + len(joint_pos)] = joint_pos
    mujoco.mj_forward(model, data)
    return data


@pytest.mark.parametrize(("builtin", "changes"), [(GO1_WX250S, {}), (B1_Z1, B1_Z1_CHANGES)], ids=["go1", "b1"])
def test_vendor_urdfs_give_builtin_robot(vendor_directory, builtin, changes):
    robot = get_robot(write_robot_file(vendor_directory / "robot.yaml", **changes))
    assert [servo.joint for servo in robot.servos] == [servo.joint for servo in builtin.servos]
    joint_pos = np.random.default_rng(0).uniform(-1, 1, 18)
    data = compute_forward(robot.model, joint_pos)
    expected = compute_forward(builtin.model, joint_pos)
    assert data.subtree_com[1] == pytest.approx(expected.subtree_com[1], abs=1e-3)
    assert data.site("arm/gripper_point").xpos == pytest.approx(expected.site("arm/gripper_point").xpos, abs=1e-6)
    assert data.qfrc_bias == pytest.approx(expected.qfrc_bias, abs=0.06)


def test_widowx_urdf_gives_published_jaw_span(vendor_directory):
    robot = get_robot(write_robot_file(vendor_directory / "robot.yaml"))
    assert measure_robot(robot).jaw_span == pytest.approx((0.012, 0.056), abs=5e-4)


def test_five_joint_mjcf_arm_keeps_its_kinematics(mjcf_robot):
    joint_pos = np.random.default_rng(1).uniform(-1, 1, 5)
    xml = ARM_MJCF.replace('<mesh file="gone.stl"/>', "").replace('type="mesh" mesh="gone"', 'type="sphere"')
    data = compute_forward(mujoco.MjModel.from_xml_string(xml), joint_pos, first_qpos_index=0)
    expected_pos = data.site("tip").xpos - (1, 2, 3)
    pose = ArmKinematics(mjcf_robot)(torch.tensor(joint_pos[None], dtype=torch.float32))
    assert pose.pos_b[0].numpy() - mjcf_robot.mount == pytest.approx(expected_pos, abs=1e-5)


def test_actuator_settings_override_model(mjcf_robot):
    joint = mjcf_robot.model.joint("arm/c")
    assert joint.armature[0] == 0.015
    assert joint.frictionloss[0] == 0.02
    assert mjcf_robot.model.actuator("arm/c").gainprm[0] == 40


def test_omitted_torque_limit_comes_from_model(mjcf_robot):
    assert mjcf_robot.model.jnt_actfrcrange[mjcf_robot.model.joint("arm/c").id, 1] == 8


def test_single_finger_gripper_has_fixed_jaw(mjcf_robot):
    assert not measure_robot(mjcf_robot).has_two_moving_jaws
