"""A third party's task, which has no presenter, and a recurrent policy for it."""

from dataclasses import dataclass

import pytest
import torch

from locograsp.control.default_action import make_default_action_term
from locograsp.policies.hierarchical import HierarchicalPolicy, HierarchicalPolicyConfig
from locograsp.sim.scene import build_robot_scene
from locograsp.tasks import registry
from locograsp.tasks.definition import TaskDefinition
from locograsp.tasks.hierarchical_task import HierarchicalTask
from locograsp.tasks.randomization import RandomizationConfig
from locograsp.tasks.terminations import TIME_OUT, TerminationTracker


@dataclass
class StandConfig:
    time_limit_steps: int = 25  # five decisions


class StandTask(HierarchicalTask):
    """The robot is alone on the floor, and every episode times out."""

    def __init__(self, modules, config, sim, num_worlds, seed):
        simulator = sim.build_simulator(build_robot_scene(modules.robot), num_worlds)
        reward_terms = {"height": lambda task: task.articulation.qpos[:, 2]}
        super().__init__(modules, simulator, RandomizationConfig(), seed, reward_terms, {"height": 1.0})
        self.termination = TerminationTracker(num_worlds, self.device, config.time_limit_steps)

    def reset_scene(self, ids):
        self.articulation.reset_root_pose(ids, torch.zeros(len(ids), 2), torch.zeros(len(ids)))

    def take_snapshot(self, ids):
        return None

    def update_terminations(self):
        termination = self.termination
        termination.increment_step_count()
        termination.set_termination_reason((TIME_OUT, termination.step_count >= termination.time_limit_steps))

    def compute_task_observations(self, ids, snapshot):
        return {}


class StandDefinition(TaskDefinition):
    task_id = "stand"
    config_class = StandConfig
    environment_class = StandTask


class StepCountingPolicy(HierarchicalPolicy):
    """Its recurrent state counts its steps. `observed_step_counts` logs the first world's count at each action."""

    observation_keys = ("proprio",)

    def __init__(self, config):
        super().__init__(config)
        self.action_term = make_default_action_term(self.low_level)
        self.observed_step_counts = []

    def create_initial_state(self, batch_size):
        return {"step_count": torch.zeros(batch_size, 1)}

    def compute_action(self, observations, state):
        step_count = state["step_count"]
        self.observed_step_counts.append(int(step_count[0]))
        return torch.zeros(len(step_count), self.action_term.action_size), {"step_count": step_count + 1}


@pytest.fixture
def recurrent_policy(low_level, monkeypatch):
    """A `StepCountingPolicy`, whose task is registered as if by an installed package."""
    monkeypatch.setattr(registry, "load_entry_point", lambda *arguments: StandDefinition())
    config = HierarchicalPolicyConfig(task_id="stand", stage="lab/student", low_level=low_level.config.low_level)
    policy = StepCountingPolicy(config)
    policy.low_level.load_state_dict(low_level.low_level.state_dict())
    yield policy.eval().requires_grad_(False)
    registry.get_task_definition.cache_clear()
