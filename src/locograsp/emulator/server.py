"""An emulated robot behind its devices, which runs by the wall clock or in lock-step with one runtime."""

import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

import yaml
import zmq

from locograsp.emulator.cameras import EmulatedCameras
from locograsp.emulator.device import EmulatedDevice
from locograsp.emulator.emulated_robot import TIMESTEP_S, EmulatedRobot
from locograsp.emulator.faults import ScheduledFault
from locograsp.emulator.udp_device import LOOPBACK_HOST
from locograsp.emulator.unitree_legs import LIMP_JOINT_POS, EmulatedLegs
from locograsp.emulator.widowx import EmulatedWidowX
from locograsp.emulator.z1 import EmulatedZ1
from locograsp.errors import InputError
from locograsp.policies.policy import Policy
from locograsp.robots import Robot
from locograsp.sim.engines import SimConfig
from locograsp.tasks.emulation import EmulationOptions
from locograsp.tasks.hierarchical_task import HierarchicalTask
from locograsp.tasks.registry import get_task_definition
from locograsp.utils.config import apply_overrides
from locograsp.visualization.scene_rendering import create_scene_renderer
from locograsp_deploy.common.files import write_atomically
from locograsp_deploy.drivers import load_driver
from locograsp_deploy.perception.extrinsics import write_extrinsics
from locograsp_deploy.transport.messages import FrameRequest
from locograsp_deploy.transport.rpc import RpcServer

DEVICE_CLASSES: dict[str, type[EmulatedDevice]] = {
    "b1": EmulatedLegs,
    "go1": EmulatedLegs,
    "z1": EmulatedZ1,
    "wx250s": EmulatedWidowX,
}
DEPLOYMENT_FILE = "robot.yaml"
EXTRINSICS_FILE = "cameras.yaml"
FREE_ENDPOINT = f"tcp://{LOOPBACK_HOST}:*"
WARM_UP_REQUEST = FrameRequest(width=128, height=72)
SEED_LIMIT = 1 << 30

MAX_STEPS_PER_CLOCK_REQUEST = round(1 / TIMESTEP_S)
CLOCK_TOLERANCE_S = TIMESTEP_S / 100
MAX_LAG_S = 10 * TIMESTEP_S  # Simulated time that is further behind the wall clock is not made up.
IDLE_POLL_TIMEOUT_MS = 100
REAL_TIME_POLL_TIMEOUT_MS = 1
THREAD_SWITCH_INTERVAL_S = 0.0005  # Rendering a frame must not delay the physics.


@dataclass(frozen=True)
class EmulatorOptions:
    """The options of one emulator.

    Attributes:
        lockstep: Whether time passes only when the runtime asks for it.
        board: Whether the calibration board stands before the robot.
        faults: The faults to inject.
        task_options: The task-specific options; see `EmulatedScene.option_names`.
    """

    lockstep: bool = False
    board: bool = False
    faults: Sequence[ScheduledFault] = ()
    task_options: EmulationOptions = field(default_factory=dict)


def check_robot_is_emulated(robot: Robot) -> None:
    """Raise InputError unless both the legs and the arm of `robot` have an emulated device."""
    for name in (robot.legs.name, robot.arm.name):
        if name not in DEVICE_CLASSES:
            raise InputError(f"there is no emulated {name}; the emulator has {', '.join(DEVICE_CLASSES)}")


class Emulator:
    """Serves one episode of a policy's task. Its threads run within its `with` block.

    Attributes:
        robot: The physics.
        scene: The task-specific part.
        legs: The device of the legs. `arm` is that of the arm.
        cameras: The source of frames.
        camera_addresses: The host and port of each camera's frame server, by name.
        clock_address: The host and port of the lock-step clock.
        first_packet_time: The robot's time at the legs' first packet, in s, or None before it.
        fault_schedule: The delay of each fault after `first_packet_time`, in s.
        step_callbacks: Functions that the physics thread calls after each step.
    """

    def __init__(self, policy: Policy, options: EmulatorOptions, seed: int) -> None:
        """Build the episode of `seed`, and bind the devices' ports."""
        description = policy.robot
        check_robot_is_emulated(description)
        definition = get_task_definition(policy.task_id)
        task = _build_task(policy, options, seed)
        legs_driver = load_driver(description.legs.name)
        arm_driver = load_driver(description.arm.name)
        leg_joint_pos = LIMP_JOINT_POS.get(description.legs.name, legs_driver.rest)
        self.options = options
        self.robot = EmulatedRobot(task, (*leg_joint_pos, *arm_driver.rest), seed)
        self.legs = DEVICE_CLASSES[description.legs.name](self.robot, legs_driver)
        self.arm = DEVICE_CLASSES[description.arm.name](self.robot, arm_driver)
        self._devices = (self.legs, self.arm)

        camera_seed = int(self.robot.generator.integers(SEED_LIMIT))
        renderer = create_scene_renderer(task.sim, definition.presenter.describe_scene(task))
        self.scene = definition.get_emulated_scene_class()(task, renderer, options.task_options, camera_seed)
        self.cameras = EmulatedCameras(self.robot, self.scene, options.board, camera_seed)
        self.cameras.capture_frame(0, WARM_UP_REQUEST)  # This compiles the renderers' kernels.
        self._frame_servers = {
            name: RpcServer(FREE_ENDPOINT, FrameRequest, partial(self.cameras.capture_frame, camera_index))
            for camera_index, name in enumerate(self.cameras.names)
        }
        self._clock_server = RpcServer(FREE_ENDPOINT, float, self._advance_time)
        self.camera_addresses = {name: _get_bound_address(server) for name, server in self._frame_servers.items()}
        self.clock_address = _get_bound_address(self._clock_server)

        self.first_packet_time: float | None = None
        self.fault_schedule = dict(options.faults)
        self.step_callbacks: list[Callable[[], object]] = []
        self._is_running = False
        self._threads = [
            threading.Thread(target=self._run_physics_loop, daemon=True),
            threading.Thread(target=self._run_frame_loop, daemon=True),
        ]

    def __enter__(self) -> Self:
        """Start the threads."""
        sys.setswitchinterval(THREAD_SWITCH_INTERVAL_S)
        self._is_running = True
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        """Stop the threads, and close all connections."""
        self._is_running = False
        for thread in self._threads:
            thread.join()
        for device in self._devices:
            device.close()
        self._clock_server.close()
        for server in self._frame_servers.values():
            server.close()

    def write_deployment_file(self, directory: Path, export_directory: Path) -> Path:
        """Write the file that connects the runtime to this emulator, and return its path.

        Unless the board is set up, the cameras' true extrinsics are written beside it, as a calibration would be.
        """
        entries = {
            "robot": self.robot.description.name,
            "export": str(export_directory),
            "legs": self.legs.settings,
            "arm": self.arm.settings,
            "cameras": {name: {"address": address} for name, address in self.camera_addresses.items()},
            **self.scene.get_deployment_file_entries(),
        }
        if self.options.lockstep:
            entries["clock"] = self.clock_address
        path = directory / DEPLOYMENT_FILE
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(yaml.safe_dump(entries, sort_keys=False))
        if not self.options.board:
            write_extrinsics(directory / EXTRINSICS_FILE, self.cameras.get_true_extrinsics())
        return path

    def _run_step(self) -> None:
        for device in self._devices:
            device.receive_packets()
        self._inject_due_faults()
        self.robot.step_physics()
        for device in self._devices:
            device.finish_step()
        for callback in self.step_callbacks:
            callback()

    def _inject_due_faults(self) -> None:
        if self.first_packet_time is None:
            if not self.legs.packet_count:
                return
            self.first_packet_time = self.robot.time
        for fault, delay_s in self.fault_schedule.items():
            if self.robot.time >= self.first_packet_time + delay_s and fault not in self.robot.faults:
                self.robot.inject_fault(fault)

    def _advance_time(self, end_time: float) -> float:
        """Simulate until `end_time`, but for at most a second, and return the time that was reached."""
        for _ in range(MAX_STEPS_PER_CLOCK_REQUEST):
            if self.robot.time >= end_time - CLOCK_TOLERANCE_S:
                break
            self._run_step()
        return self.robot.time

    def _run_physics_loop(self) -> None:
        is_lockstep = self.options.lockstep
        poller = zmq.Poller()
        poller.register(self._clock_server.socket if is_lockstep else self.legs.fileno(), zmq.POLLIN)
        poller.register(self.arm.fileno(), zmq.POLLIN)  # A serial arm must reply between two steps.
        timeout_ms = IDLE_POLL_TIMEOUT_MS if is_lockstep else REAL_TIME_POLL_TIMEOUT_MS
        next_step_time = time.monotonic()
        while self._is_running:
            readable = dict(poller.poll(timeout_ms))
            for device in self._devices:
                if device.fileno() in readable:
                    device.receive_packets()
            if self._clock_server.socket in readable:
                self._clock_server.handle_request()
            while not is_lockstep and time.monotonic() >= next_step_time:
                self._run_step()
                next_step_time = max(next_step_time + TIMESTEP_S, time.monotonic() - MAX_LAG_S)

    def _run_frame_loop(self) -> None:
        servers_by_socket = {server.socket: server for server in self._frame_servers.values()}
        poller = zmq.Poller()
        for socket in servers_by_socket:
            poller.register(socket, zmq.POLLIN)
        while self._is_running:
            for socket, _ in poller.poll(IDLE_POLL_TIMEOUT_MS):
                servers_by_socket[socket].handle_request()


def _build_task(policy: Policy, options: EmulatorOptions, seed: int) -> HierarchicalTask:
    """Build one world of the policy's task under its evaluation protocol."""
    definition = get_task_definition(policy.task_id)
    scene_class = definition.get_emulated_scene_class()
    scene_class.check_options(policy, options.task_options)
    config = definition.make_protocol_config(policy.robot)
    config = apply_overrides(config, scene_class.make_config_overrides(config, options.task_options, options.board))
    arguments = definition.make_environment_arguments(policy.robot, options.task_options, 1, seed)
    sim = SimConfig("cpu", TIMESTEP_S, threads=1)
    task = definition.make_environment(policy.get_environment_modules(), config, sim, 1, seed, **arguments)
    assert isinstance(task, HierarchicalTask)
    return task


def _get_bound_address(server: RpcServer) -> str:
    return server.socket.getsockopt_string(zmq.LAST_ENDPOINT).removeprefix("tcp://")
