"""The tracking environment."""

import math

import mujoco
import torch
from torch import Tensor

from locograsp.control.types import CONTROL_PERIOD, LEG_JOINT_COUNT, LowLevelCommand, State, replace_state_rows
from locograsp.policies.policy import EnvironmentModules
from locograsp.robots import Robot
from locograsp.sim.engines import SimConfig
from locograsp.sim.scene import add_foot_sensors, add_rough_terrain, build_robot_scene
from locograsp.tasks.articulation import Articulation, GroundTruthState
from locograsp.tasks.sampling import ALL_WORLDS, WorldIndex, check_ranges
from locograsp.tasks.task import Observation, StepResult, Task
from locograsp.tasks.tracking.commands import create_command_generator
from locograsp.tasks.tracking.config import TrackingConfig
from locograsp.tasks.tracking.rewards import DEFAULT_WEIGHTS, REWARD_TERMS
from locograsp.utils.devices import copy_to_device

EPISODE_STEPS = 500  # 10 s
COMMAND_STEPS = 150  # 3 s between velocity commands
PUSH_MARGIN_STEPS = 50  # no push comes this close to an episode's start or end
TRAINING_GROUP_STEPS = 25  # in training, episodes time out only on multiples of this
START_HALF_WIDTH = 2.0  # m
SLOW_COMMAND_FACTORS = (0.0, 0.7)
MIN_CONTACT_FORCE = 5  # N
FOOT_SENSOR_SHAPE = (4, 7)  # for each foot: the contact count, the contact force and the velocity
ERROR_TAGS = ("error/speed_mps", "error/yaw_rate_radps", "error/gripper_m")


def build_tracking_scene(robot: Robot, config: TrackingConfig, seed: int) -> mujoco.MjSpec:
    """Return the robot on the ground, with foot sensors and, if any world needs it, rough terrain."""
    spec = build_robot_scene(robot)
    # One robot on the ground has a single island, and too few geoms per body for a midphase.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND | mujoco.mjtDisableBit.mjDSBL_MIDPHASE
    if config.rough_share:
        add_rough_terrain(spec, config.bump_height, seed)
    add_foot_sensors(spec, robot)
    return spec


class TrackingTask(Task):
    """One step is one control period, and an action is the 12 residual leg targets.

    The robot measures the groups `proprio` and `history`. The privileged groups are `physics`, for the latent encoder,
    and `extras`, for the critic. Reward terms may read these attributes, which describe the step just taken.

    Attributes:
        controller: The low-level controller. `control` is its state.
        truth: The robot's exact state.
        fallen: Whether the robot has fallen, `(num_worlds,)`.
        followed_command: The command that was in force.
        speed_error: The magnitude of the error in the planar velocity, `(num_worlds,)`, in m/s.
        yaw_rate_error: The magnitude of the error in the yaw rate, `(num_worlds,)`, in rad/s.
        gripper_offset_h: The vector from the gripper to its goal, `(num_worlds, 3)`, in m.
        action_change: The action minus the previous one, `(num_worlds, 12)`.
        leg_torque: The leg torques, `(num_worlds, 12)`, in N m.
        feet: The contact count, contact force and velocity of each foot, `(num_worlds, 4, 7)`.
        foot_force: The magnitude of each foot's contact force, `(num_worlds, 4)`, in N.
        foot_velocity_w: Each foot's velocity, `(num_worlds, 4, 3)`, in m/s.
        foot_down: Whether each foot carries a load, `(num_worlds, 4)`.
        air_time: The time since each foot last carried a load, `(num_worlds, 4)`, in s.
        stance: 1 where the gait clock puts a foot in stance, and 0 in swing, `(num_worlds, 4)`.
        robot_on_ground: The number of the robot's contacts with the ground, `(num_worlds, 1)`.
    """

    compiled_methods = ("_apply_action", "_compute_observations_and_rewards")
    action_size = LEG_JOINT_COUNT
    step_period_s = CONTROL_PERIOD

    def __init__(
        self, modules: EnvironmentModules, config: TrackingConfig, sim: SimConfig, num_worlds: int, seed: int
    ) -> None:
        """Build `num_worlds` worlds around the low level of `modules`, whose actor the task never calls."""
        check_ranges(config)
        robot = modules.robot
        simulator = sim.build_simulator(build_tracking_scene(robot, config, seed), num_worlds)
        super().__init__(simulator, seed, REWARD_TERMS, DEFAULT_WEIGHTS | config.rewards)
        self.config = config
        self.controller = copy_to_device(modules.low_level, self.device)
        self.articulation = Articulation(simulator, robot, config.randomisation, self.sampler)
        # This spreads the rough worlds evenly, so that any prefix of the worlds has the same fraction.
        self.is_rough = (self.worlds * config.rough_share).floor() != ((self.worlds + 1) * config.rough_share).floor()
        self.articulation.select_ground(self.worlds, self.is_rough)

        first_column = int(simulator.model.sensor(f"{robot.legs.feet[0]}_contact").adr[0])
        foot_columns = simulator.get_data_field("sensordata").narrow(1, first_column, math.prod(FOOT_SENSOR_SHAPE))
        self.feet = foot_columns.unflatten(-1, FOOT_SENSOR_SHAPE)
        self.robot_on_ground = simulator.get_sensor_data("robot_on_ground")
        joint_torque = simulator.get_data_field("qfrc_actuator")[:, self.articulation.joint_qvel_columns]
        self.leg_torque = joint_torque[:, :LEG_JOINT_COUNT]

        default_sensors, default_command = self.controller.make_default_inputs(num_worlds)
        self.control: State = self.controller.create_initial_state(default_sensors, default_command)
        episode_s = EPISODE_STEPS * CONTROL_PERIOD
        self.arm_commands = create_command_generator(config.goals, self.controller, num_worlds, episode_s, self.sampler)
        # Each episode's commands and push are sampled at its start, so that a step has no branches.
        self.velocity_commands = torch.zeros(num_worlds, EPISODE_STEPS // COMMAND_STEPS + 1, 2, device=self.device)
        self.push_step = torch.zeros_like(self.steps)
        self.push_velocity_w = torch.zeros(num_worlds, 2, device=self.device)
        self.group_steps = 1
        self.group_clock = 0
        self._group_endings: list[Tensor] = []  # for each step: which worlds stood, and which ended

        self.followed_command: LowLevelCommand = default_command
        self.truth = self.articulation.get_ground_truth()
        self.fallen = torch.zeros_like(self.is_rough)
        self.speed_error = torch.zeros(num_worlds, device=self.device)
        self.yaw_rate_error = torch.zeros_like(self.speed_error)
        self.gripper_offset_h = torch.zeros(num_worlds, 3, device=self.device)
        self.action_change = torch.zeros_like(self.control["action"])
        self.air_time = torch.zeros(num_worlds, len(robot.legs.feet), device=self.device)
        self.foot_force = torch.zeros_like(self.air_time)
        self.foot_velocity_w = self.air_time.new_zeros(*self.air_time.shape, 3)
        self.foot_down = torch.zeros_like(self.air_time, dtype=torch.bool)
        self.stance = torch.zeros_like(self.air_time)

    def randomize_episode_lengths(self) -> None:
        """Have episodes time out in groups, even after a fall, so that most steps restart nothing."""
        self.group_clock = 0
        self.group_steps = TRAINING_GROUP_STEPS
        self.steps += self.group_steps * self.sampler.sample_integers(
            EPISODE_STEPS // self.group_steps, len(self.steps)
        )

    def restart(self, ids: Tensor) -> Observation:
        """Begin new episodes in the worlds `ids`, and return their first observations."""
        count = len(ids)
        sampler = self.sampler
        self.steps[ids] = self.group_clock % self.group_steps
        self.articulation.randomize_physics(ids)
        self.sim.update_constants(ids)
        start_xy_w = sampler.sample_symmetric(START_HALF_WIDTH, count, 2)
        start_yaw = sampler.sample_symmetric(math.pi, count)
        clearance = torch.where(self.is_rough[ids], self.config.bump_height, 0.0)
        self.articulation.reset_root_pose(ids, start_xy_w, start_yaw, clearance)
        self.sim.forward(ids)

        self.arm_commands.reset(ids)
        self.velocity_commands[ids] = self._sample_velocity_commands(count)
        self.push_step[ids] = PUSH_MARGIN_STEPS + sampler.sample_integers(EPISODE_STEPS - 2 * PUSH_MARGIN_STEPS, count)
        push_angle = sampler.sample_symmetric(math.pi, count)
        self.push_velocity_w[ids] = self.config.push_speed * torch.stack((push_angle.cos(), push_angle.sin()), -1)
        self.air_time[ids] = 0

        waypoint, move_end = self.arm_commands.interpolate_path(ids)
        sensors = self.articulation.read_sensors(ids)
        control = self.controller.create_initial_state(sensors, self._get_command(ids, waypoint))
        self.control = replace_state_rows(self.control, ids, control)
        return self._compute_observations(ids, self.articulation.get_ground_truth(ids), waypoint, move_end, control)

    def advance(self, action: Tensor) -> StepResult:
        """Step all worlds. Return the observation, and the `(num_worlds,)` reward, terminated and truncated."""
        controls, push_velocity_w = self._apply_action(action)
        self.articulation.qvel[:, :2] += push_velocity_w
        self.articulation.step_physics(controls)
        noise = self.articulation.sample_sensor_noise()
        observation, weighted_rewards, errors = self._compute_observations_and_rewards(noise)
        self.metrics.add_samples(ERROR_TAGS, errors)
        timed_out = self.steps >= EPISODE_STEPS
        self._log_successes(timed_out)
        return observation, CONTROL_PERIOD * self.sum_rewards(weighted_rewards), self.fallen, timed_out

    def _log_successes(self, timed_out: Tensor) -> None:
        """Log once per group. Between two groups only falls end an episode, and they alone would bias the rate."""
        self.group_clock += 1
        has_ended = (timed_out | self.fallen) & ~self.awaiting_restart
        self._group_endings.append(torch.stack((~self.fallen, has_ended)))
        if self.group_clock % self.group_steps == 0:
            is_standing, has_ended = torch.cat(self._group_endings, -1).split(1)
            self.metrics.add_samples(("episode/success",), is_standing, has_ended)
            self._group_endings.clear()

    def _sample_velocity_commands(self, count: int) -> Tensor:
        config = self.config
        sampler = self.sampler
        shape = (count, self.velocity_commands.shape[1])
        speed = sampler.sample_symmetric(config.max_speed, *shape)
        yaw_rate = sampler.sample_symmetric(config.max_yaw_rate, *shape)
        velocity = torch.stack((speed, yaw_rate), -1)
        slow_velocity = velocity * sampler.sample_uniform(SLOW_COMMAND_FACTORS, *shape, 2)
        velocity = slow_velocity.where(sampler.sample_bernoulli(config.slow_share, *shape, 1), velocity)
        return velocity.masked_fill(sampler.sample_bernoulli(config.standing_share, *shape, 1), 0)

    def _get_command(self, ids: WorldIndex, waypoint: Tensor, steps_ago: int = 0) -> LowLevelCommand:
        command_index = (self.steps[ids] - steps_ago) // COMMAND_STEPS % self.velocity_commands.shape[1]
        return self.arm_commands.make_command(self.velocity_commands[self.worlds[ids], command_index], waypoint)

    def _apply_action(self, action: Tensor) -> tuple[Tensor, Tensor]:
        """Return MuJoCo's controls, and the change of velocity of the pushes that are due."""
        self.action_change = action - self.control["action"]
        targets, self.control = self.controller.compute_joint_targets(action, self.control)
        is_pushed = (self.steps == self.push_step).unsqueeze(-1)
        return self.articulation.compute_controls(targets), self.push_velocity_w.where(is_pushed, 0)

    def _compute_observations_and_rewards(self, noise: Tensor) -> tuple[Observation, Tensor, Tensor]:
        """Return the next observation, the weighted reward terms, and one row of errors for each of `ERROR_TAGS`."""
        self._update_tracking_errors()
        weighted_rewards = self.compute_weighted_rewards()
        errors = torch.stack((self.speed_error, self.yaw_rate_error, self.gripper_offset_h.norm(dim=-1)))
        self.air_time = (self.air_time + CONTROL_PERIOD).masked_fill(self.foot_down, 0)
        self.arm_commands.advance_time()
        waypoint, move_end = self.arm_commands.interpolate_path()
        sensors = self.articulation.read_sensors(noise=noise)
        self.control = self.controller.update_estimates(sensors, self._get_command(ALL_WORLDS, waypoint), self.control)
        observation = self._compute_observations(ALL_WORLDS, self.truth, waypoint, move_end, self.control)
        return observation, weighted_rewards, errors

    def _update_tracking_errors(self) -> None:
        """Compute the attributes that rewards and evaluation read about the step just taken."""
        truth = self.articulation.get_ground_truth()
        waypoint, _ = self.arm_commands.interpolate_path()
        command = self._get_command(ALL_WORLDS, waypoint, steps_ago=1)
        feet = self.feet.float()
        self.truth = truth
        self.fallen = self.articulation.has_fallen()
        self.followed_command = command
        self.speed_error = (truth.velocity_h[:, 0] - command.velocity[:, 0]).hypot(truth.velocity_h[:, 1])
        self.yaw_rate_error = (truth.yaw_rate - command.velocity[:, 1]).abs()
        self.gripper_offset_h = self.arm_commands.compute_gripper_offset(waypoint, truth)
        self.foot_force = feet[..., 1:4].norm(dim=-1)
        self.foot_velocity_w = feet[..., 4:]
        self.foot_down = self.foot_force > MIN_CONTACT_FORCE
        self.stance = self.controller.gait.compute_stance_weights(self.control["phase"], self.control["stepping"])

    def _compute_observations(
        self, ids: WorldIndex, truth: GroundTruthState, waypoint: Tensor, move_end: Tensor, control: State
    ) -> Observation:
        feet = self.feet[ids].float()
        critic_terms = {
            "velocity_h": truth.velocity_h,
            "gyro_b": truth.gyro_b,
            "tilt": truth.rpy[:, :2],
            "height": truth.pos_w[:, 2:],
            "arm_move": self.arm_commands.compute_critic_terms(waypoint, move_end, truth),
            "foot_vertical_force": feet[..., 3].abs(),
            "foot_vertical_speed": feet[..., 6],
            "is_rough": self.is_rough[ids].float().unsqueeze(-1),
        }
        return {
            "history": control["history"],
            "proprio": control["history"][:, -1].contiguous(),
            "physics": self.articulation.physics_parameters[ids].clone(),
            "extras": torch.cat(list(critic_terms.values()), -1),
        }
