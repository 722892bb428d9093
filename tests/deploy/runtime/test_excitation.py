"""`locograsp-deploy excite` on the emulator, and the identification of its recording."""

import mujoco
import numpy as np
import pytest
from harness import HEAVY_ARM_JOINTS

from locograsp.emulator.emulated_robot import ARM_JOINTS, TIMESTEP_S
from locograsp.export.manifest import build_manifest
from locograsp.identification.chains import load_machine
from locograsp.identification.identify import identify_joints, read_actuator_log
from locograsp.log_analysis.recording import read_control_steps
from locograsp.policies.serialization import load_policy
from locograsp_deploy.common.onnx_model import FRAMES_GRAPH, OnnxModel
from locograsp_deploy.runtime.estimator import StateEstimator
from locograsp_deploy.runtime.tasks.excitation import compute_sweep_targets

PLANTED_DAMPING = (3.5, 7.0, 5.0, 4.0, 3.5, 4.5)
PLANTED_FRICTION = (2.0, 4.5, 3.0, 3.5, 2.5, 2.0)
PLANTED_ARMATURE = (0.15, 0.2, 0.1, 0.15, 0.1, 0.2)
ARM_DOFS = slice(18, 24)


@pytest.mark.parametrize("system", ["vbc", "slim"])
def test_the_sweep_keeps_the_arm_5_cm_from_the_trunk_and_above_its_mount(exports, system):
    policy = load_policy(f"{system}/low_level")
    model = policy.robot.build_spec().compile()
    model.geom_margin[:] = 0.05
    estimator = StateEstimator(exports / system, OnnxModel(exports / system, FRAMES_GRAPH))
    data = mujoco.MjData(model)
    data.qpos[7:] = policy.robot.default_joint_pos
    for arm_pos in compute_sweep_targets(build_manifest(policy), estimator):
        data.qpos[19:25] = arm_pos[:-1]
        mujoco.mj_fwdPosition(model, data)
        assert min(data.contact.dist, default=1) > 0.05
        assert data.site("arm/gripper_point").xpos[2] > data.qpos[2] + policy.robot.mount[2]


@pytest.mark.extended
def test_identify_recovers_the_parameters_that_were_planted_in_the_emulator(make_harness, run_deploy_cli):
    harness = make_harness(table=0.0)
    robot = harness.robot
    robot.sensor_noise_scale[:] *= 0.1  # The protocol's noise is far above a real encoder's.
    robot.stiffness_scale[ARM_JOINTS] = 1
    robot.damping_scale[ARM_JOINTS] = 1
    planted = {"damping": PLANTED_DAMPING, "frictionloss": PLANTED_FRICTION, "armature": PLANTED_ARMATURE}
    for name, values in planted.items():
        robot.sim.get_model_field(f"dof_{name}").numpy()[0, ARM_DOFS] = values
    robot.sim.batch.set_const()

    exit_status, output, errors = run_deploy_cli("excite", harness.deployment_file, "--yes", "--record=logs")
    assert exit_status == 0, errors
    assert not harness.get_log().leg_stiffness.any()
    harness.advance_time(0.5)
    harness.assert_arm_was_never_dropped(0)
    (recording_path,) = harness.directory.glob("logs/*.mcap")
    assert recording_path.name in output

    signals = read_control_steps(recording_path).signals
    pd_torque = signals["stiffness"] * (signals["target_pos"] - signals["joint_pos"])
    pd_torque -= signals["damping"] * signals["joint_vel"]
    torques = (pd_torque[:, HEAVY_ARM_JOINTS].ravel(), signals["joint_torque"][:, HEAVY_ARM_JOINTS].ravel())
    assert np.corrcoef(torques)[0, 1] > 0.9

    parameters = identify_joints(load_machine("b1_z1"), read_actuator_log(recording_path)).parameters
    arm_parameters = [parameters[f"arm/joint{number}"] for number in range(1, 7)]
    assert [joint.damping for joint in arm_parameters] == pytest.approx(PLANTED_DAMPING, rel=0.15)
    assert [joint.friction for joint in arm_parameters] == pytest.approx(PLANTED_FRICTION, rel=0.1)
    assert [joint.armature for joint in arm_parameters] == pytest.approx(PLANTED_ARMATURE, abs=0.03)
    # The emulated arm has no delay, but a control step uses the reading of the arm's previous packet.
    assert [joint.delay for joint in arm_parameters] == pytest.approx([TIMESTEP_S] * 6, abs=0.002)


def test_a_blocked_joint_ends_the_sweep_and_the_arm_folds(make_harness, run_deploy_cli):
    harness = make_harness(table=0.0)
    harness.robot.sim.get_model_field("dof_armature")[0, ARM_DOFS.start] = 1e5
    exit_status, _, errors = run_deploy_cli("excite", harness.deployment_file, "--yes")
    assert exit_status == 2
    assert "arm/joint1 is 0.2" in errors
    log = harness.get_log()
    assert log.time[-1] < 15
    assert abs(log.arm_joint_pos[-1]).max() < 0.2


def test_nothing_is_sent_without_confirmation(make_harness, run_deploy_cli):
    harness = make_harness()
    exit_status, _, errors = run_deploy_cli("excite", harness.deployment_file)
    assert exit_status == 2
    assert "swing each joint" in errors
    assert not harness.emulator.legs.packet_count
