"""An emulated robot with the real runtime attached, and a log of what the robot itself did."""

import json
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import yaml
from mcap.reader import make_reader

from locograsp.control.types import LEG_JOINT_COUNT
from locograsp.emulator.emulated_robot import LEG_JOINTS, TIMESTEP_S
from locograsp.emulator.runtime_process import RuntimeProcess
from locograsp.emulator.server import Emulator, EmulatorOptions
from locograsp.evaluation.environments import select_given_options
from locograsp.utils.rotations import convert_quat_to_euler
from locograsp_deploy.drivers import load_driver
from locograsp_deploy.runtime.recorder import EVENTS_TOPIC
from locograsp_deploy.transport.rpc import RpcClient

POLL_PERIOD_S = 0.002
EXIT_TIMEOUT_S = 120
CLOCK_TIMEOUT_S = 30
TROT_DURATION_S = 1.13
SPEED_WINDOW_S = 0.1
SPEED_WINDOW_STEPS = round(SPEED_WINDOW_S / TIMESTEP_S)
HEAVY_ARM_JOINT_COUNT = 3
HEAVY_ARM_JOINTS = slice(LEG_JOINT_COUNT, LEG_JOINT_COUNT + HEAVY_ARM_JOINT_COUNT)


def wait_until(condition, timeout_s=60):
    """Return the first result of `condition` that is true."""
    deadline = time.monotonic() + timeout_s
    while True:
        result = condition()
        if result:
            return result
        assert time.monotonic() < deadline, f"the condition was still false after {timeout_s} s"
        time.sleep(POLL_PERIOD_S)


def list_child_pids(pid):
    """Return the children of `pid` in the order of their start, without multiprocessing's resource tracker."""
    child_pids = sorted(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    return [child for child in child_pids if b"spawn_main" in Path(f"/proc/{child}/cmdline").read_bytes()]


def compute_window_velocities(positions):
    """Return the mean velocity over each `SPEED_WINDOW_S` of `positions`, which has one row per physics step."""
    return (positions[SPEED_WINDOW_STEPS:] - positions[:-SPEED_WINDOW_STEPS]) / SPEED_WINDOW_S


class RobotLog(NamedTuple):
    """The robot's true state, with one row per physics step."""

    time: np.ndarray
    leg_stiffness: np.ndarray  # the highest of the legs' joints
    arm_stiffness: np.ndarray  # the lowest of the arm's heavy joints
    height: np.ndarray
    tilt: np.ndarray  # the larger of the absolute roll and pitch
    arm_joint_pos: np.ndarray  # of the arm's heavy joints


class EmulatorHarness(ExitStack):
    """Runs an emulator, and any runtime that is launched on it, until its `with` block ends.

    `robot` is the emulated robot. `runtime` and `client` are None until the runtime has been launched and started.
    """

    def __init__(
        self, policy, export_directory, directory, seed=0, lockstep=True, board=False, faults=(), **task_options
    ):
        super().__init__()
        options = EmulatorOptions(lockstep, board, faults, select_given_options(**task_options))
        self.emulator = Emulator(policy, options, seed)
        self.robot = self.emulator.robot
        self.directory = directory
        self.deployment_file = self.emulator.write_deployment_file(directory, export_directory)
        self.runtime = None
        self.client = None
        self._log_rows = []
        self.emulator.step_callbacks.append(self._log_step)
        self.enter_context(self.emulator)

    def _log_step(self):
        robot = self.robot
        leg_stiffness = robot.drive.stiffness[LEG_JOINTS].max()
        arm_stiffness = robot.drive.stiffness[HEAVY_ARM_JOINTS].min()
        trunk_pose = robot.qpos[:7].copy()
        arm_joint_pos = robot.joint_pos[HEAVY_ARM_JOINTS].copy()
        self._log_rows.append((robot.time, leg_stiffness, arm_stiffness, trunk_pose, arm_joint_pos))

    def get_log(self):
        columns = zip(*self._log_rows.copy(), strict=True)
        times, leg_stiffness, arm_stiffness, trunk_poses, arm_joint_pos = map(np.array, columns)
        rpy = convert_quat_to_euler(torch.from_numpy(trunk_poses[:, 3:])).numpy()
        tilt = abs(rpy[:, :2]).max(axis=-1)
        return RobotLog(times, leg_stiffness, arm_stiffness, trunk_poses[:, 2], tilt, arm_joint_pos)

    def edit_deployment_file(self, **entries):
        previous_entries = yaml.safe_load(self.deployment_file.read_text())
        self.deployment_file.write_text(yaml.safe_dump(previous_entries | entries))

    def launch_runtime(self, *arguments, python=sys.executable):
        self.runtime = self.enter_context(RuntimeProcess(self.deployment_file, print, arguments, python))
        return self.runtime

    def start_runtime(self, *arguments, python=sys.executable):
        """Launch the runtime, wait until the robot stands, and return a client."""
        self.client = self.launch_runtime(*arguments, python=python).connect_client()
        return self.client

    def wait_for_exit(self):
        return self.runtime.wait_for_exit(EXIT_TIMEOUT_S)

    def wait_for_output(self, prefix):
        """Return the runtime's lines that start with `prefix`, once there is one."""
        return wait_until(lambda: [line for line in self.runtime.lines if line.startswith(prefix)])

    def wait_simulated_time(self, duration_s):
        end_time = self.robot.time + duration_s
        wait_until(lambda: self.robot.time >= end_time)

    def advance_time(self, duration_s):
        """Step a lock-step emulator while no runtime is attached."""
        end_time = self.robot.time + duration_s
        with closing(RpcClient(f"tcp://{self.emulator.clock_address}", float)) as clock:
            while clock.send_and_receive(end_time, CLOCK_TIMEOUT_S) < end_time - TIMESTEP_S / 4:
                pass

    def start_trotting(self):
        """Trot backwards in a curve by the remote, so that a fault finds the robot at its least stable."""
        self.emulator.legs.buttons = ("R1",)
        self.emulator.legs.sticks = (0, -0.7, 0, 0, -1)
        self.wait_for_output("run")
        self.wait_simulated_time(TROT_DURATION_S)

    def read_events(self):
        (path,) = self.directory.glob("*.mcap")
        with path.open("rb") as file:
            return [json.loads(message.data) for _, _, message in make_reader(file).iter_messages(EVENTS_TOPIC)]

    def get_peak_descent_speed(self, start_time):
        """Return the trunk's highest downward speed over any `SPEED_WINDOW_S` after `start_time`, in m/s."""
        log = self.get_log()
        return -compute_window_velocities(log.height[log.time > start_time]).min()

    def assert_arm_was_never_dropped(self, start_time):
        """Assert that the arm's heavy joints moved slowly after `start_time`, and had power until they were at rest."""
        log = self.get_log()
        is_selected = log.time > start_time
        speeds = abs(compute_window_velocities(log.arm_joint_pos[is_selected])).max(axis=-1)
        assert speeds.max() < 2.2
        assert log.arm_stiffness[-1] == 0
        is_unpowered = log.arm_stiffness[is_selected][SPEED_WINDOW_STEPS:] == 0
        unpowered_speeds = np.where(is_unpowered, speeds, 0)
        peak_speed = unpowered_speeds.max()
        assert peak_speed < 0.6, f"{peak_speed:.2f} rad/s, {unpowered_speeds.argmax()} steps after {start_time} s"

    def assert_sat_down(self, start_time):
        """Assert that the robot lay down slowly and upright after `start_time`, and folded its arm."""
        log = self.get_log()
        description = self.robot.description
        standing_height = description.legs.standing_height
        is_selected = log.time > start_time
        tilt = log.tilt[is_selected]
        assert tilt.max() < max(0.3, tilt[0] + 0.05)  # It may have been leaning to reach the floor.
        assert log.height[-1] < 0.3 * standing_height
        assert log.leg_stiffness[-1] == 0
        descent_speed = self.get_peak_descent_speed(start_time)
        heights = log.height[is_selected][::SPEED_WINDOW_STEPS].round(2)
        assert descent_speed < 1.2 * standing_height, f"{descent_speed:.2f} m/s; heights {heights}"
        folded_joint_pos = load_driver(description.arm.name).rest[:HEAVY_ARM_JOINT_COUNT]
        assert abs(log.arm_joint_pos[-1] - folded_joint_pos).max() < 0.2
        self.assert_arm_was_never_dropped(start_time)
