"""Builds and steps the one-world tasks of videos and of the live viewer."""

import torch
from tensordict import TensorDictBase

from locograsp.evaluation.environments import make_protocol_environment
from locograsp.policies.actor import IS_INIT_KEY
from locograsp.policies.policy import Policy
from locograsp.tasks.episode_spec import EpisodeSpec
from locograsp.tasks.task import Task
from locograsp.utils.devices import copy_to_device


def make_episode_task(policy: Policy, task_id: str, spec: EpisodeSpec, engine: str = "cpu") -> Task:
    """Build the registered task `task_id` for the episode `spec`, in one world, on the frozen modules of `policy`."""
    return make_protocol_environment(
        policy, seed=spec.seed, task_id=task_id, engine=engine, options=spec.options, overrides=spec.overrides
    )


class EpisodeStepper:
    """Steps one episode of a one-world task, and carries the policy's recurrent state from step to step.

    The world is never restarted, so its last state can still be rendered, and stepping may continue after its end.
    """

    def __init__(self, task: Task, policy: Policy) -> None:
        """Reset `task`. The policy's first action starts from its initial state."""
        self._task = task
        self._actor = copy_to_device(policy, task.device).actor()
        with torch.no_grad():
            self._policy_input: TensorDictBase = task.reset()

    @property
    def is_done(self) -> bool:
        """Whether the latest step has ended the episode."""
        return bool(self._policy_input["done"])

    @torch.no_grad()
    def step_with_policy(self) -> None:
        """Step the task with the policy's action."""
        self._step_task(self._actor(self._policy_input))

    @torch.no_grad()
    def step_without_policy(self) -> None:
        """Step the task with a zero action. The policy has missed an observation, so its state is reset."""
        self._step_task(self._policy_input.set("action", self._task.action_spec.zero()))
        self.reset_policy_state()

    def reset_policy_state(self) -> None:
        """Have the policy's next action start from its initial state."""
        self._policy_input[IS_INIT_KEY] = torch.ones_like(self._policy_input[IS_INIT_KEY])

    def _step_task(self, step: TensorDictBase) -> None:
        # `step` keeps the recurrent state that the actor has written under "next".
        self._policy_input = self._task.step(step)["next"].exclude("reward")
