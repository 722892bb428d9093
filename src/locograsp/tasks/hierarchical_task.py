"""The base class of high-level tasks, in which each action commands a frozen low level for several control steps."""

from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor

from locograsp.control.types import (
    CONTROL_PERIOD,
    DECIMATION,
    DECISION_PERIOD,
    LowLevelCommand,
    SensorReadings,
    State,
    replace_state_rows,
)
from locograsp.policies.policy import EnvironmentModules
from locograsp.sim.simulator import Simulator
from locograsp.tasks.articulation import Articulation
from locograsp.tasks.camera_randomization import CameraRandomizer
from locograsp.tasks.episodes import Episode
from locograsp.tasks.motion_metrics import MotionMetrics
from locograsp.tasks.randomization import RandomizationConfig
from locograsp.tasks.reward_terms import RewardTerm
from locograsp.tasks.sampling import ALL_WORLDS, WorldIndex, find_true_indices
from locograsp.tasks.task import Observation, StepResult, Task
from locograsp.tasks.terminations import DIVERGED, RUNNING, SUCCESS, TIME_OUT, TerminationReason, TerminationTracker
from locograsp.utils.devices import copy_to_device, merge_rows

PerceptionInputs = dict[str, Tensor]  # as `Perception.update_state` takes them; empty without a perception


class HierarchicalTask[SnapshotT](Task):
    """Runs the action term, the frozen low level and the perception between a high-level policy and the physics.

    This class has the outline of `restart` and `advance`. A subclass builds the scene, assigns `termination`, and
    implements four methods: `reset_scene`, `take_snapshot`, `update_terminations` and `compute_task_observations`.
    The other public methods are hooks with a default. A snapshot is whatever the task's rewards and observations share
    of the true state.

    Attributes:
        termination: The success and failure conditions.
        camera_randomizer: The cameras' mounts and latency, if the task renders any; see `attach_cameras`.
        motion_metrics: The wear metrics, if the task measures them.
        low_level_state: The low-level controller's state.
        high_level_state: The action term's state after the latest action. `last_high_level_state` is the one before.
        perception_state: The perception's state.
        teleop_override: Entries of `high_level_state` that a person sets, whatever the action.
        episode_index: The number of each world's episode, counted over all worlds, `(num_worlds,)`.
        grasp_attempts: How often the gripper has closed in each world's episode, `(num_worlds,)`.
        episode_results: After each step, copies of each world's results so far. They outlast the world's restart.
    """

    compiled_methods: ClassVar[tuple[str, ...]] = (
        "_compute_controls",
        "update_terminations",
        "_compute_observations_and_rewards",
    )
    step_period_s = DECISION_PERIOD
    max_decimation = DECIMATION  # the most control steps that one action can last
    termination: TerminationTracker

    def __init__(
        self,
        modules: EnvironmentModules,
        sim: Simulator,
        randomization: RandomizationConfig,
        seed: int,
        reward_terms: Mapping[str, RewardTerm],
        reward_weights: Mapping[str, float],
    ) -> None:
        """Put the robot of `modules` in `sim`. The other arguments are those of `Articulation` and `Task`."""
        super().__init__(sim, seed, reward_terms, reward_weights)
        num_worlds = sim.num_worlds
        self.low_level = copy_to_device(modules.low_level, sim.device)
        self.action_term = copy_to_device(modules.action_term, sim.device)
        self.perception = None if modules.perception is None else copy_to_device(modules.perception, sim.device)
        self.action_size = self.action_term.action_size
        self.articulation = Articulation(sim, modules.robot, randomization, self.sampler)
        self.camera_randomizer: CameraRandomizer | None = None
        self.motion_metrics: MotionMetrics | None = None
        self.low_level_state = self.low_level.create_initial_state(*self.low_level.make_default_inputs(num_worlds))
        self.high_level_state = self.action_term.create_initial_state(num_worlds)
        self.last_high_level_state = self.high_level_state
        self.perception_state = self._create_perception_state(num_worlds)
        self.teleop_override: State = {}
        self.episode_index = torch.zeros_like(self.worlds)
        self.started_episode_count = 0
        self.planned_episode_count: int | None = None
        self.grasp_attempts = torch.zeros_like(self.worlds)
        self.episode_results: dict[str, Tensor] = {}

    # What a subclass implements.

    def reset_scene(self, ids: Tensor) -> None:
        """Randomize the physics of the worlds `ids`, and position their robots and objects."""
        raise NotImplementedError

    def take_snapshot(self, ids: WorldIndex) -> SnapshotT:
        """Return the task's true state in the worlds `ids`."""
        raise NotImplementedError

    def update_terminations(self) -> None:
        """Check the success and failure conditions of all worlds. It is called after every control step."""
        raise NotImplementedError

    def compute_task_observations(self, ids: WorldIndex, snapshot: SnapshotT) -> Observation:
        """Return the observation groups of the worlds `ids`, other than `proprio` and the perception's."""
        raise NotImplementedError

    # What a subclass may override.

    def reset_task_state(self, ids: Tensor) -> SnapshotT:
        """Reset the task's own memory of the worlds `ids`, once their scenes are set. Return their snapshot."""
        return self.take_snapshot(ids)

    def apply_events(self) -> None:
        """Disturb the scene before a step."""

    def compute_command(self, action: Tensor) -> LowLevelCommand:
        """Apply `action`, and return the command that reaches the low level in this step."""
        return self.apply_action_delay(self.action_term.apply_action(action, self.high_level_state))

    def sample_decimation(self) -> int:
        """Return the number of control steps in this step, at most `max_decimation`."""
        return DECIMATION

    def read_perception_inputs(self, ids: Tensor) -> PerceptionInputs:
        """Render the cameras of the worlds `ids`. It is called only if the task has a perception."""
        raise NotImplementedError

    def sample_step_measurements(self) -> tuple[Tensor, PerceptionInputs]:
        """Return the sensor noise and the perception's inputs of all worlds, at the end of a step."""
        noise = self.articulation.sample_sensor_noise()
        return noise, self._read_cameras(self.worlds)

    def compute_step_rewards(self, snapshot: SnapshotT) -> Tensor:
        """Return the weighted reward terms. An override first stores what they read, and afterwards updates memory."""
        return self.compute_weighted_rewards()

    def get_episode_details(self) -> dict[str, Tensor]:
        """Return the task's own `(num_worlds,)` entries of `episode_results`."""
        return {}

    def log_episode_metrics(self, has_ended: Tensor) -> None:
        """Add the task's own metrics for the episodes that have just ended, `(num_worlds,)`."""

    def classify_failure(self, reason: TerminationReason, results: Mapping[str, float]) -> str:
        """Return the key under which `failures` counts an episode. `results` is its row of `episode_results`."""
        return reason.key

    # What subclasses and callers use.

    def get_episode(self, results: Mapping[str, float]) -> Episode:
        """Convert one world's row of `episode_results` to an `Episode`."""
        details = dict(results)
        reason = self.termination.get_reason(int(details.pop("reason_code")))
        return Episode(
            index=int(details.pop("episode")),
            reason=reason,
            failure_cause="" if reason == SUCCESS else self.classify_failure(reason, results),
            seconds=details.pop("seconds"),
            grasp_attempts=int(details.pop("attempts")),
            details=details,
        )

    def attach_cameras(self, camera_randomizer: CameraRandomizer) -> None:
        """Have `camera_randomizer` reset with each episode, and record the body poses at every control step."""
        self.camera_randomizer = camera_randomizer
        self.camera_tolerance = camera_randomizer.tolerance

    def set_episode_count(self, episode_count: int) -> None:
        """Number the episodes from the next reset on. Worlds stand idle once `episode_count` have begun."""
        self.planned_episode_count = episode_count
        self.started_episode_count = 0

    def find_active_worlds(self) -> Tensor | None:
        """Return the ids of the worlds that are not idle, or None if no world can be."""
        if self.planned_episode_count is None:
            return None
        return find_true_indices(self.episode_index < self.planned_episode_count)

    def randomize_episode_lengths(self) -> None:
        """Start each world's clock at a random time within the limit."""
        elapsed_steps = self.sampler.sample_integers(self.termination.time_limit_steps, len(self.worlds))
        self.termination.step_count += elapsed_steps

    def restart(self, ids: Tensor) -> Observation:
        """Begin new episodes in the worlds `ids`, and return their first observations."""
        self.episode_index[ids] = self.started_episode_count + torch.arange(len(ids), device=self.device)
        self.started_episode_count += len(ids)
        self.reset_scene(ids)
        self.sim.forward(ids)
        self.termination.reset(ids)
        self.grasp_attempts[ids] = 0
        if self.camera_randomizer:
            self.camera_randomizer.reset(ids)
        if self.motion_metrics:
            self.motion_metrics.reset(ids)

        sensors = self.articulation.read_sensors(ids)
        high_level_state = self.action_term.create_initial_state(len(ids))
        low_level_state = self.low_level.create_initial_state(sensors, self.action_term.get_command(high_level_state))
        self.low_level_state = replace_state_rows(self.low_level_state, ids, low_level_state)
        self.high_level_state = replace_state_rows(self.high_level_state, ids, high_level_state)
        self.last_high_level_state = replace_state_rows(self.last_high_level_state, ids, high_level_state)

        snapshot = self.reset_task_state(ids)
        observation, perception_state = self.compute_robot_observations(
            sensors, self._read_cameras(ids), high_level_state, low_level_state, self._create_perception_state(len(ids))
        )
        self.perception_state = replace_state_rows(self.perception_state, ids, perception_state)
        return observation | self.compute_task_observations(ids, snapshot)

    def advance(self, action: Tensor) -> StepResult:
        """Step all worlds. Return the observation, and the `(num_worlds,)` reward, terminated and truncated."""
        self.apply_events()
        command = self.compute_command(action)
        self.run_low_level_steps(command, self.sample_decimation())
        observation, weighted_rewards = self._compute_observations_and_rewards(*self.sample_step_measurements())
        terminated, truncated = self._update_episode_results()
        return observation, self.sum_rewards(weighted_rewards), terminated, truncated

    def apply_action_delay(self, high_level_state: State) -> LowLevelCommand:
        """Store a new `high_level_state`, and return the command of one step ago, or of two in a harsh episode."""
        older_state = self.last_high_level_state
        self.last_high_level_state = self.high_level_state
        self.high_level_state = high_level_state | self.teleop_override
        delayed_state = self.last_high_level_state
        if self.articulation.has_harsh_episodes:
            is_harsh = self.articulation.severity > 1
            delayed_state = {
                name: merge_rows(is_harsh, older_state[name], last) for name, last in delayed_state.items()
            }
        return self.action_term.get_command(delayed_state)

    def run_low_level_steps(self, command: LowLevelCommand, step_count: int) -> None:
        """Have the low level follow `command` for `step_count` control steps."""
        active_ids = self.find_active_worlds()
        for _ in range(step_count):
            controls = self._compute_controls(command, self.articulation.sample_sensor_noise())
            self.step_physics(controls, active_ids)

    def step_physics(self, controls: Tensor, ids: Tensor | None = None) -> None:
        """Apply `controls` for one control period in the worlds `ids`, or in all, and update the terminations."""
        self.articulation.step_physics(controls, ids)
        self.update_terminations()
        self.record_control_step()

    def record_control_step(self) -> None:
        """Add the control step just taken to the cameras' pose buffer and to the motion metrics."""
        if self.camera_randomizer:
            self.camera_randomizer.record_poses()
        if self.motion_metrics:
            self.motion_metrics.add_step(self.high_level_state["close"][:, 0])

    def compute_robot_observations(
        self,
        sensors: SensorReadings,
        perception_inputs: PerceptionInputs,
        high_level_state: State,
        low_level_state: State,
        perception_state: State,
    ) -> tuple[Observation, State]:
        """Return the groups that the real robot also has, and `perception_state` with the new frame added."""
        pose = self.action_term.estimate_pose(sensors.joint_pos, low_level_state)
        proprio = self.action_term.compute_proprioception(
            sensors.joint_pos, sensors.joint_vel, low_level_state, pose, high_level_state
        )
        observation = {"proprio": proprio}
        if self.perception is not None:
            velocity = high_level_state["velocity"]
            perception_state = self.perception.update_state(perception_inputs, pose, velocity, perception_state)
            observation |= self.perception.compute_observations(pose, perception_state)
        return observation, perception_state

    def _create_perception_state(self, batch_size: int) -> State:
        return {} if self.perception is None else self.perception.create_initial_state(batch_size)

    def _read_cameras(self, ids: Tensor) -> PerceptionInputs:
        return {} if self.perception is None else self.read_perception_inputs(ids)

    def _compute_controls(self, command: LowLevelCommand, noise: Tensor) -> Tensor:
        sensors = self.articulation.read_sensors(noise=noise)
        targets, self.low_level_state = self.low_level(sensors, command, self.low_level_state)
        return self.articulation.compute_controls(targets)

    def _compute_observations_and_rewards(
        self, noise: Tensor, perception_inputs: PerceptionInputs
    ) -> tuple[Observation, Tensor]:
        snapshot = self.take_snapshot(ALL_WORLDS)
        weighted_rewards = self.compute_step_rewards(snapshot)
        sensors = self.articulation.read_sensors(noise=noise)
        observation, self.perception_state = self.compute_robot_observations(
            sensors, perception_inputs, self.high_level_state, self.low_level_state, self.perception_state
        )
        return observation | self.compute_task_observations(ALL_WORLDS, snapshot), weighted_rewards

    def _update_episode_results(self) -> tuple[Tensor, Tensor]:
        """Write `episode_results`, log the episodes that ended, and return terminated and truncated."""
        termination = self.termination
        reason_code = termination.reason_code.masked_fill(self.sim.get_diverged_mask(), DIVERGED.code)
        self.grasp_attempts += (self.high_level_state["close"] > self.last_high_level_state["close"])[:, 0]
        results = {
            "episode": self.episode_index,
            "reason_code": reason_code,
            "seconds": termination.step_count * CONTROL_PERIOD,
            "attempts": self.grasp_attempts,
            **self.get_episode_details(),
        }
        if self.motion_metrics:
            results |= self.motion_metrics.get_totals()
        self.episode_results = {name: value.clone() for name, value in results.items()}

        is_done = reason_code != RUNNING.code
        is_full_length = self.steps * self.max_decimation >= termination.step_count  # see randomize_episode_lengths
        has_ended = is_done & is_full_length & ~self.awaiting_restart
        self.metrics.add_samples(("episode/seconds",), self.episode_results["seconds"][None], has_ended)
        tags = tuple(f"episode/{reason.key}" for reason in termination.reasons)
        has_reason = torch.stack([reason_code == reason.code for reason in termination.reasons])
        self.metrics.add_samples(tags, has_reason, has_ended)
        self.log_episode_metrics(has_ended)
        timed_out = reason_code == TIME_OUT.code
        return is_done & ~timed_out, timed_out
