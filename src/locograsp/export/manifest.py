"""Builds the manifest of an export from a policy."""

from dataclasses import asdict

import msgspec

from locograsp.export.calibration_poses import compute_board_pose, select_viewing_poses
from locograsp.policies.policy import Policy
from locograsp.robots import Robot
from locograsp.robots.robot import TRUNK
from locograsp_deploy.common.manifest import CameraSpec, CameraToleranceSpec, CommandBounds, JointSpec, Manifest


def build_manifest(policy: Policy) -> Manifest:
    """Describe `policy`, its robot and its cameras for the runtime."""
    robot = policy.robot
    modules = policy.get_environment_modules()
    low_level = modules.low_level
    default_sensors, default_command = low_level.make_default_inputs()
    tolerance = policy.config.camera_tolerance
    return Manifest(
        stage=policy.stage,
        fingerprint=policy.fingerprint,
        blueprint=asdict(policy.config),
        student_inputs=None if modules.perception is None else tuple(modules.perception.make_example_inputs()),
        robot=robot.name,
        legs=robot.legs.name,
        arm=robot.arm.name,
        joints=_describe_joints(robot),
        gripper_closed=robot.arm.gripper_closed,
        stance=tuple(low_level.create_initial_state(default_sensors, default_command)["reference"][0].tolist()),
        rest_command={name: value[0].tolist() for name, value in default_command._asdict().items()},
        command_limits=msgspec.convert(modules.action_term.get_command_limits(), dict[str, CommandBounds]),
        cameras=tuple(CameraSpec(**asdict(camera), on_trunk=camera.body == TRUNK) for camera in robot.cameras),
        camera_tolerance=None if tolerance is None else CameraToleranceSpec(tolerance.shift_m, tolerance.turn_rad),
        board_b=compute_board_pose(robot).tolist(),
        viewing_poses=select_viewing_poses(robot, low_level.arm).tolist(),
    )


def _describe_joints(robot: Robot) -> tuple[JointSpec, ...]:
    specs = []
    for servo in robot.servos:
        joint = robot.model.joint(servo.joint)
        torque_limit = float(robot.model.jnt_actfrcrange[joint.id, 1])
        specs.append(JointSpec(**asdict(servo), range=joint.range.tolist(), torque=torque_limit))
    return tuple(specs)
