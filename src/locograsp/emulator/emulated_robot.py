"""The physics of the emulator: one episode of an evaluation protocol, with the robot's servos exposed."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from locograsp.control.types import CONTROL_PERIOD, LEG_JOINT_COUNT
from locograsp.emulator.faults import InjectedFault
from locograsp.tasks.articulation import GroundTruthState, compute_feedforward_torque
from locograsp.tasks.hierarchical_task import HierarchicalTask
from locograsp.tasks.terminations import DIVERGED, TerminationReason
from locograsp_deploy.drivers import Drive

TIMESTEP_S = 0.004  # the Z1's period
STEPS_PER_CONTROL_STEP = round(CONTROL_PERIOD / TIMESTEP_S)
LEG_JOINTS = slice(LEG_JOINT_COUNT)
ARM_JOINTS = slice(LEG_JOINT_COUNT, None)  # including the gripper

START_HEIGHT_FRACTION = 0.3  # of the standing height, from which the folded robot settles onto the ground
SETTLING_DURATION_S = 1.0
UNPOWERED_DAMPING_FRACTION = 0.1  # of a servo's damping, which its gears give without power

# The change of the trunk's velocity that the `tilt` fault causes.
PUSH_SIDEWAYS_SPEED = 2.0  # m/s
PUSH_UPWARD_SPEED = 1.0  # m/s
PUSH_ROLL_SPEED = 3.5  # m/s, which is divided by the trunk's height to give a roll rate


class EmulatedReadings(NamedTuple):
    """What the encoders and the IMU report.

    Attributes:
        joint_pos: The joint positions, `(joints,)`, in rad.
        joint_vel: The joint velocities, `(joints,)`, in rad/s.
        joint_torque: The motors' torques, `(joints,)`, in N m.
        quaternion: The trunk's orientation, as w, x, y and z.
        gyro_b: The trunk's angular velocity, `(3,)`, in rad/s.
    """

    joint_pos: np.ndarray
    joint_vel: np.ndarray
    joint_torque: np.ndarray
    quaternion: np.ndarray
    gyro_b: np.ndarray


class EmulatedRobot:
    """The robot in the only world of a task. It starts lying on the ground, without power.

    Attributes:
        task: The environment. Its controllers are not used.
        description: The robot's model.
        qpos: A live view of MuJoCo's positions. `qvel`, `joint_pos` and `joint_vel` are live views too.
        drive: The command that each joint's PD controller has last received. Its arrays are written in place.
        stiffness: The stiffness of training, `(joints,)`. `damping` is likewise.
        stiffness_scale: The episode's factor on each commanded stiffness, `(joints,)`. `damping_scale` is likewise.
        sensor_noise_scale: The half-widths of the sensor noise; see `make_sensor_noise_scale`.
        faults: The faults that have been injected.
        is_scoring: Whether the task's termination conditions are checked, and its time limit runs.
        step_count: The number of physics steps since the robot settled.
    """

    def __init__(self, task: HierarchicalTask, start_joint_pos: Sequence[float], seed: int) -> None:
        """Lay the robot down with its joints at `start_joint_pos`. `seed` is that of the sensor noise."""
        articulation = task.articulation
        self.task = task
        self.sim = task.sim
        self.description = articulation.robot
        self.generator = np.random.default_rng(seed)
        self.faults: set[InjectedFault] = set()
        self.is_scoring = False
        self.step_count = 0

        self.qpos = articulation.qpos[0].numpy()
        self.qvel = articulation.qvel[0].numpy()
        self.joint_pos = self.qpos[articulation.joint_qpos_columns]
        self.joint_vel = self.qvel[articulation.joint_qvel_columns]
        self._joint_torque = self.sim.get_data_field("qfrc_actuator")[0].numpy()[articulation.joint_qvel_columns]
        self.sensor_noise_scale = articulation.sensor_noise_scale.numpy()
        self.stiffness = articulation.nominal_stiffness.numpy()
        self.damping = articulation.nominal_damping.numpy()
        self.stiffness_scale = articulation.stiffness[0].numpy() / self.stiffness
        self.damping_scale = articulation.damping[0].numpy() / self.damping

        # Gains arrive with each packet, so the actuators take a torque, and whole packets are delayed instead.
        actuator_delays = self._get_model_field("actuator_delay")
        self._recent_leg_drives: deque[np.ndarray] = deque(maxlen=1 + round(actuator_delays[0] / TIMESTEP_S))
        actuator_delays[:] = 0
        self._get_model_field("actuator_gainprm")[:, 0] = 1
        self._actuator_bias = self._get_model_field("actuator_biasprm")
        self._actuator_bias[:] = 0
        self._ctrl = articulation.ctrl[0].numpy()
        self._drive_rows = np.zeros((len(Drive._fields), len(self._ctrl)))
        self.drive = Drive(*self._drive_rows)

        self.disable_torque(slice(None))
        self._settle_on_ground(start_joint_pos)

    @property
    def time(self) -> float:
        """The simulated time since the robot settled, in s."""
        return self.step_count * TIMESTEP_S

    @property
    def termination_reason(self) -> TerminationReason:
        """Why the task's episode has ended, or `RUNNING`."""
        if self.sim.get_diverged_mask():
            return DIVERGED
        termination = self.task.termination
        return termination.get_reason(int(termination.reason_code))

    def get_ground_truth(self) -> GroundTruthState:
        """Return the robot's exact state, with one row."""
        return self.task.articulation.get_ground_truth()

    def set_drive(self, joints: slice | int, drive: Sequence[np.ndarray | float]) -> None:
        """Command `joints`. `drive` has an array or a scalar for each field of `Drive`, in that order."""
        for row, values in zip(self._drive_rows, drive, strict=True):
            row[joints] = values

    def disable_torque(self, joints: slice | int) -> None:
        """Leave `joints` with only the damping of their gears."""
        self._drive_rows[:, joints] = 0
        self.drive.damping[joints] = UNPOWERED_DAMPING_FRACTION * self.damping[joints]

    def inject_fault(self, fault: InjectedFault) -> None:
        """Begin `fault`."""
        if fault == InjectedFault.TILT:
            yaw = float(self.get_ground_truth().rpy[0, 2])
            self.qvel[0] += PUSH_SIDEWAYS_SPEED * math.sin(yaw)
            self.qvel[1] -= PUSH_SIDEWAYS_SPEED * math.cos(yaw)
            self.qvel[2] += PUSH_UPWARD_SPEED
            self.qvel[3] += PUSH_ROLL_SPEED / self.qpos[2]
        self.faults.add(fault)

    def read_sensors(self) -> EmulatedReadings:
        """Return the readings of the encoders and the IMU, with the protocol's noise."""
        joint_count = len(self.joint_pos)
        noise = self.sensor_noise_scale * self.generator.uniform(-1, 1, len(self.sensor_noise_scale))
        pos_noise, vel_noise, tilt_noise, gyro_noise = np.split(noise, (joint_count, 2 * joint_count, -3))
        return EmulatedReadings(
            joint_pos=self.joint_pos + pos_noise,
            joint_vel=self.joint_vel + vel_noise,
            joint_torque=self._joint_torque.copy(),
            quaternion=_tilt_quaternion(self.qpos[3:7], tilt_noise),
            gyro_b=self.qvel[3:6] + gyro_noise,
        )

    def step_physics(self) -> None:
        """Simulate `TIMESTEP_S`. The legs follow their delayed command, and the arm its latest."""
        self._recent_leg_drives.append(self._drive_rows[:, LEG_JOINTS].copy())
        drive = Drive(*np.concatenate((self._recent_leg_drives[0], self._drive_rows[:, ARM_JOINTS]), axis=-1))
        stiffness = self.stiffness_scale * drive.stiffness
        damping = self.damping_scale * drive.damping
        self._ctrl[:] = stiffness * drive.pos + compute_feedforward_torque(drive.vel, drive.torque, damping)
        self._actuator_bias[:, 1] = -stiffness
        self._actuator_bias[:, 2] = -damping
        self.sim.step(1)
        self.step_count += 1
        if self.step_count % STEPS_PER_CONTROL_STEP == 0:
            self._record_control_step()

    @torch.inference_mode()
    def _record_control_step(self) -> None:
        if self.is_scoring:
            self.task.update_terminations()
        self.task.record_control_step()

    def _get_model_field(self, name: str) -> np.ndarray:
        return self.sim.get_model_field(name)[0].numpy()

    def _settle_on_ground(self, joint_pos: Sequence[float]) -> None:
        # The model has the SDK's joint limits. An unpowered leg folds beyond them, as far as its mechanical stop.
        lower_limits = self._get_model_field("jnt_range")[1 : 1 + LEG_JOINT_COUNT, 0]  # Joint 0 is the free joint.
        np.minimum(lower_limits, joint_pos[LEG_JOINTS], out=lower_limits)

        first_follower = self.task.articulation.joint_qpos_columns.stop
        follower_pos = self.qpos[first_follower : first_follower + len(self.description.arm.followers)]
        follower_pos *= joint_pos[-1] / self.joint_pos[-1]  # They move in proportion to the gripper's joint.
        self.joint_pos[:] = joint_pos
        self.qpos[2] = START_HEIGHT_FRACTION * self.description.legs.standing_height
        for _ in range(round(SETTLING_DURATION_S / TIMESTEP_S)):
            self.step_physics()
        self.step_count = 0


def _tilt_quaternion(quaternion: np.ndarray, tilt: np.ndarray) -> np.ndarray:
    """Rotate `quaternion` by the small roll and pitch `tilt` (rad) in its own frame, to first order."""
    w, x, y, z = quaternion.tolist()
    half_roll, half_pitch = (tilt / 2).tolist()
    return np.array(
        (
            w - x * half_roll - y * half_pitch,
            x + w * half_roll - z * half_pitch,
            y + z * half_roll + w * half_pitch,
            z + x * half_pitch - y * half_roll,
        )
    )
