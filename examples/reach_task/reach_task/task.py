"""The reach task: move the gripper to a point that is shown only at the start of the episode."""

from dataclasses import dataclass, field
from typing import override

import torch
from torch import Tensor

from locograsp.control.end_effector_action import GOAL_ACTIONS, GRIPPER_ACTIONS, EndEffectorDeltaAction
from locograsp.control.types import CONTROL_PERIOD
from locograsp.policies.policy import EnvironmentModules
from locograsp.sim.engines import SimConfig
from locograsp.sim.scene import build_robot_scene
from locograsp.tasks.hierarchical_task import HierarchicalTask, PerceptionInputs
from locograsp.tasks.randomization import RandomizationConfig
from locograsp.tasks.sampling import WorldIndex
from locograsp.tasks.task import Observation
from locograsp.tasks.terminations import ROBOT_FELL, SUCCESS, TIME_OUT, TerminationTracker

EPISODE_STEPS = 150  # control steps, or 3 s
TARGET_RANGES_W = ((0.7, 1.0), (-0.3, 0.3), (0.5, 0.9))  # of x, y and z, in m; the robot starts at the origin
CUE_SIZE = 4  # the target's offset from the gripper's default position in m, and 1; zeros once the target is hidden
EXPERT_GAIN = 0.3  # the fraction of the goal's error that the scripted expert removes per step


@dataclass
class ReachConfig:
    """The reach task. The defaults are the evaluation protocol's.

    Args:
        cue_duration: The target is observed for this long at the start of an episode, in s.
        tolerance: An episode succeeds if it ends with the gripper within this distance of the target, in m.
        randomisation: These options set the domain randomization of the robot and the ground.
    """

    cue_duration: float = 1.0
    tolerance: float = 0.05
    randomisation: RandomizationConfig = field(default_factory=RandomizationConfig)


def compute_distance_cost(task: "ReachTask") -> Tensor:
    """Return the distance from the gripper to the target, `(num_worlds,)`, in m."""
    return (task.articulation.gripper_pos_w.float() - task.target_pos_w).norm(dim=-1)


class ReachTask(HierarchicalTask[Tensor]):
    """The snapshot is the target's position in the heading frame, `(worlds, 3)`, in m.

    The observation groups are `proprio` and `cue`, which a robot has; `privileged`, which is the snapshot; and
    `script`, the scripted expert's action.
    """

    action_term: EndEffectorDeltaAction

    def __init__(
        self, modules: EnvironmentModules, config: ReachConfig, sim: SimConfig, num_worlds: int, seed: int
    ) -> None:
        """Put the robot of `modules` on a flat floor, in `num_worlds` worlds."""
        simulator = sim.build_simulator(build_robot_scene(modules.robot), num_worlds)
        reward_terms = {"distance_cost": compute_distance_cost}
        super().__init__(modules, simulator, config.randomisation, seed, reward_terms, {"distance_cost": -1.0})
        self.config = config
        self.termination = TerminationTracker(num_worlds, self.device, EPISODE_STEPS)
        self.target_pos_w = torch.zeros(num_worlds, 3, device=self.device)

    def is_cue_visible(self, ids: WorldIndex) -> Tensor:
        """Return whether the worlds `ids` still show their targets, `(worlds, 1)`."""
        return self.termination.step_count[ids, None] * CONTROL_PERIOD < self.config.cue_duration

    def compute_expert_action(self, ids: WorldIndex, target_pos_h: Tensor) -> Tensor:
        """Hold the default pose while the cue is visible, and then move to the target. Imitating this needs memory."""
        expected_goal_h = self.action_term.default_goal.repeat(len(target_pos_h), 1)
        expected_goal_h[:, :3] = torch.where(self.is_cue_visible(ids), expected_goal_h[:, :3], target_pos_h)
        goal_error_h = expected_goal_h - self.high_level_state["goal_h"][ids]
        action = target_pos_h.new_zeros(len(target_pos_h), self.action_size)
        action[:, GOAL_ACTIONS] = (EXPERT_GAIN * goal_error_h / self.action_term.goal_step).clamp(-1, 1)
        action[:, GRIPPER_ACTIONS] = 1  # The gripper stays open.
        return action

    @override
    def randomize_episode_lengths(self) -> None:
        """Keep the episodes aligned with the rollouts, so that each training sequence begins with its cue."""

    @override
    def reset_scene(self, ids: Tensor) -> None:
        self.articulation.randomize_physics(ids)
        self.sim.update_constants(ids)
        start_xy_w = torch.zeros(len(ids), 2, device=self.device)
        start_yaw = torch.zeros(len(ids), device=self.device)
        self.articulation.reset_root_pose(ids, start_xy_w, start_yaw)
        coordinates = [self.sampler.sample_uniform(bounds, len(ids)) for bounds in TARGET_RANGES_W]
        self.target_pos_w[ids] = torch.stack(coordinates, -1)

    @override
    def take_snapshot(self, ids: WorldIndex) -> Tensor:
        return self.articulation.get_ground_truth(ids).convert_to_heading(self.target_pos_w[ids])

    @override
    def update_terminations(self) -> None:
        self.termination.increment_step_count()
        is_time_up = self.termination.step_count >= EPISODE_STEPS
        is_at_target = compute_distance_cost(self) < self.config.tolerance
        self.termination.set_termination_reason(
            (TIME_OUT, is_time_up), (SUCCESS, is_time_up & is_at_target), (ROBOT_FELL, self.articulation.has_fallen())
        )

    @override
    def read_perception_inputs(self, ids: Tensor) -> PerceptionInputs:
        offset_h = self.take_snapshot(ids) - self.action_term.default_goal[:3]
        cue = torch.nn.functional.pad(offset_h, (0, 1), value=1)
        return {"cue": torch.where(self.is_cue_visible(ids), cue, 0)}

    @override
    def compute_task_observations(self, ids: WorldIndex, snapshot: Tensor) -> Observation:
        return {"privileged": snapshot, "script": self.compute_expert_action(ids, snapshot)}
