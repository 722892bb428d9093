"""Simulates the commands of a recording."""

import numpy as np
import torch

from locograsp.control.types import State
from locograsp.evaluation.protocol import make_evaluation_sim
from locograsp.log_analysis.recording import Recording
from locograsp.policies.policy import Policy
from locograsp.robots import Robot
from locograsp.sim.scene import build_robot_scene
from locograsp.tasks.articulation import Articulation
from locograsp.tasks.randomization import NO_RANDOMIZATION
from locograsp.tasks.sampling import Sampler


@torch.no_grad()
def simulate_recording(policy: Policy, recording: Recording) -> np.ndarray:
    """Return the joint positions, `(steps, joints)`, of the nominal robot on a bare floor under the same commands."""
    low_level = policy.get_environment_modules().low_level
    articulation = _create_standing_robot(policy.robot)
    _, default_command = low_level.make_default_inputs()
    command_columns = [torch.from_numpy(recording.signals[name]) for name in default_command._fields]
    state: State | None = None
    joint_pos: list[np.ndarray] = []
    for step in range(len(recording.signals["time"])):
        sensors = articulation.read_sensors()
        command = type(default_command)(*(column[step, None] for column in command_columns))
        if state is None:
            state = low_level.create_initial_state(sensors, command)
        targets, state = low_level(sensors, command, state)
        articulation.step_physics(articulation.compute_controls(targets))
        joint_pos.append(sensors.joint_pos[0].numpy())
    return np.stack(joint_pos)


def compute_joint_errors(recording: Recording, simulated_joint_pos: np.ndarray) -> np.ndarray:
    """Return the RMS difference between the recorded and simulated position of each joint but the gripper, in rad."""
    differences = simulated_joint_pos - recording.signals["joint_pos"]
    return np.sqrt(np.mean(differences[:, :-1] ** 2, axis=0))


def _create_standing_robot(robot: Robot) -> Articulation:
    sim = make_evaluation_sim().build_simulator(build_robot_scene(robot), 1)
    articulation = Articulation(sim, robot, NO_RANDOMIZATION, Sampler(0, sim.device))
    world_ids = torch.zeros(1, dtype=torch.long)
    articulation.randomize_physics(world_ids)
    articulation.reset_root_pose(world_ids, xy_w=torch.zeros(1, 2), yaw=torch.zeros(1))
    return articulation
