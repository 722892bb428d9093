"""Runs deploy tasks in the test's process, on the emulator's physics and cameras and the exported graphs.

It leaves out the drivers, the processes and standing up, which the end-to-end tests cover at ten times the cost.
"""

from functools import cache
from types import SimpleNamespace

import numpy as np
from scipy.spatial.transform import Rotation

from locograsp.emulator.emulated_robot import TIMESTEP_S
from locograsp.emulator.server import Emulator, EmulatorOptions
from locograsp_deploy.common.constants import CONTROL_PERIOD_S
from locograsp_deploy.common.onnx_model import FRAMES_GRAPH, LOW_LEVEL_GRAPH, STUDENT_GRAPH, OnnxModel
from locograsp_deploy.control.command_limiter import make_command_limiter
from locograsp_deploy.runtime.estimator import SAMPLES_PER_DECISION
from locograsp_deploy.runtime.service_clients import ServiceClients
from locograsp_deploy.runtime.tasks import TaskContext
from locograsp_deploy.runtime.tasks.base import stand_still
from locograsp_deploy.transport.messages import FrameRequest

load_model = cache(OnnxModel)


class InProcessServiceClients(ServiceClients):
    """Calls the student and the emulated cameras directly. The frames have the trained size."""

    def __init__(self, export_directory, cameras):
        self.frames_model = load_model(export_directory, FRAMES_GRAPH)
        self.manifest = self.frames_model.manifest
        self.student_model = load_model(export_directory, STUDENT_GRAPH)
        self.student_state_layout = self.student_model.metadata.state_layout
        self.frame_sizes = {camera.name: (camera.width, camera.height) for camera in self.manifest.cameras}
        self.cameras = cameras

    def capture_frames(self, include_rgb=True):
        frames = {}
        for index, (name, (width, height)) in enumerate(self.frame_sizes.items()):
            frames[name] = self.cameras.capture_frame(index, FrameRequest(width, height, include_rgb))
        return frames

    def run_student(self, inputs):
        return self.student_model.run(self.student_model.make_zero_inputs() | inputs)


class TaskRunner:
    """Replaces the task executor and the control loop.

    `after_decision` is called after each decision, to observe or to disturb the scene.
    """

    def __init__(self, policy, export_directory, seed=0, **task_options):
        with Emulator(policy, EmulatorOptions(lockstep=True, task_options=task_options), seed) as emulator:
            self.robot = emulator.robot
            self.cameras = emulator.cameras
            self.scene = emulator.scene
        self.environment = self.robot.task
        services = InProcessServiceClients(export_directory, self.cameras)
        command_limiter = make_command_limiter(services.manifest)
        extrinsics = self.cameras.get_true_extrinsics()
        self.context = TaskContext(export_directory, services, command_limiter, extrinsics, uses_tracker=False)
        self.estimator = self.context.estimator
        self.default_command = command_limiter.default_command
        self.after_decision = lambda: None
        self._low_level = load_model(export_directory, LOW_LEVEL_GRAPH)
        self._low_level_state = self._low_level.make_zero_inputs()["state"]
        self._set_standing_pose(policy.robot)
        self.stand_still(1.0)

    def get_base_position(self):
        return np.array(self.robot.qpos[:2])

    def get_yaw(self):
        return float(self.robot.get_ground_truth().rpy[0, 2])

    def get_gripper_position_h(self):
        return self.robot.get_ground_truth().gripper_pos_h[0].numpy()

    def stand_still(self, duration_s):
        for command in stand_still(self.context, duration_s):
            self._simulate_decision(command)

    def run_task(self, task, should_stop=lambda: False):
        """Run `task` to its end, or until `should_stop()` holds, and return its result."""
        self.context.result = {}
        task.check_preconditions(self.context)
        for command in task.generate_commands(self.context):
            self._simulate_decision(command)
            if should_stop():
                break
        return self.context.result

    def _set_standing_pose(self, description):
        start = self.environment.articulation.joint_qpos_columns.start
        joint_pos = description.default_joint_pos
        self.robot.qpos[start : start + len(joint_pos)] = joint_pos
        self.robot.qpos[2] = description.legs.standing_height + 0.01
        self.robot.qpos[3:7] = Rotation.from_euler("z", self.get_yaw()).as_quat(scalar_first=True)
        self.robot.qvel[:] = 0

    def _simulate_control_step(self):
        """Step the low level and the physics, and return the step's inputs and outputs."""
        joint_pos, joint_vel, _, quaternion, gyro_b = self.robot.read_sensors()
        tilt = Rotation.from_quat(quaternion, scalar_first=True).as_euler("xyz")[:2]
        inputs = {"joint_pos": joint_pos, "joint_vel": joint_vel, "tilt": tilt, "gyro_b": gyro_b} | self.context.command
        outputs = self._low_level.run(inputs | {"state": self._low_level_state})
        self._low_level_state = outputs["next_state"]
        drive = self.robot.drive
        drive.pos[:] = outputs["target_pos"]
        drive.vel[:] = outputs["target_vel"]
        drive.torque[:] = outputs["target_torque"]
        drive.stiffness[:] = self.robot.stiffness
        drive.damping[:] = self.robot.damping
        for _ in range(round(CONTROL_PERIOD_S / TIMESTEP_S)):
            self.robot.step_physics()
        return inputs | outputs

    def _simulate_decision(self, next_command):
        """Simulate one decision. As in the runtime, `next_command` takes effect after it."""
        samples = [SimpleNamespace(signals=self._simulate_control_step()) for _ in range(SAMPLES_PER_DECISION)]
        command = self.context.command_limiter.step_towards(self.context.command, next_command, 2)
        self.context.apply_status(SimpleNamespace(command=command, signals=samples[-1].signals, samples=samples))
        self.after_decision()
