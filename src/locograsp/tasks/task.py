"""The base class of all tasks: TorchRL's interface, weighted rewards, metrics and diverged worlds."""

import math
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import torch
from tensordict import TensorDict, TensorDictBase
from torch import Tensor
from torchrl.data import Categorical, Composite, Unbounded
from torchrl.envs import EnvBase, step_mdp

from locograsp.policies.actor import IS_INIT_KEY
from locograsp.policies.policy import CameraTolerance
from locograsp.sim.simulator import Simulator
from locograsp.tasks.articulation import Articulation
from locograsp.tasks.metrics import MetricAccumulator
from locograsp.tasks.reward_terms import RewardTerm, select_reward_terms
from locograsp.tasks.sampling import Sampler, find_true_indices
from locograsp.utils.devices import merge_rows, select_masked_rows

Observation = dict[str, Tensor]  # named groups, each `(worlds, ...)`
StepResult = tuple[Observation, Tensor, Tensor, Tensor]  # and `(num_worlds,)` reward, terminated and truncated
DONE_KEYS = ("done", "terminated", "truncated")
DIVERGED_KEY = "diverged"


class _TaskMeta(type(EnvBase)):  # type: ignore[misc]
    """Declares a task's specs once the constructor of its most derived class has returned."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        task = super().__call__(*args, **kwargs)
        task._declare_specs()
        return task


class Task(EnvBase, metaclass=_TaskMeta):
    """A batch of worlds as a TorchRL environment. Subclasses implement `restart` and `advance`.

    The specs are taken from a first observation, so no size is declared by hand.

    A step in which a world diverged ends its episode, and has `("next", "diverged")` set. Learners skip those steps.
    With `restart_interval` above 1, the steps in which a finished world waits for its restart have it set too.

    Attributes:
        compiled_methods: The methods that `torch.compile` may take over; see `utils.compilation`.
        articulation: The simulated robot. Subclasses assign it.
        action_size: The size of one world's action. Subclasses assign it.
        step_period_s: The simulated time of one step, in s. Subclasses assign it.
        camera_tolerance: How far the task displaces the cameras, if it renders any.
        worlds: The ids of all worlds, `(num_worlds,)`.
        steps: The number of steps in each world's present episode, `(num_worlds,)`.
        progress: The completed fraction of training, from 0 to 1. Curricula follow it.
        restart_interval: Finished worlds restart every this many steps. Only a restart makes the host wait for a GPU.
        awaiting_restart: True for the worlds that have finished and not yet restarted, `(num_worlds,)`.
        excluded_next_keys: The observation groups that the learner never reads under `"next"`.
    """

    compiled_methods: ClassVar[tuple[str, ...]] = ()
    articulation: Articulation
    action_size: int
    step_period_s: float

    def __init__(
        self, sim: Simulator, seed: int, reward_terms: Mapping[str, RewardTerm], reward_weights: Mapping[str, float]
    ) -> None:
        """Wrap `sim`.

        Args:
            sim: The physics of all worlds.
            seed: The seed of the episodes.
            reward_terms: The task's built-in reward terms, by name.
            reward_weights: The weight of each built-in or installed term. A term of weight 0 is not computed.
        """
        super().__init__(device=sim.device, batch_size=torch.Size([sim.num_worlds]))
        self.sim = sim
        self.sampler = Sampler(seed, sim.device)
        self.reward_terms = select_reward_terms(reward_terms, reward_weights)
        self.reward_weights = {name: weight for name, weight in reward_weights.items() if weight}
        self.metrics = MetricAccumulator()
        self.camera_tolerance: CameraTolerance | None = None
        self.worlds = torch.arange(sim.num_worlds, device=sim.device)
        self.steps = torch.zeros_like(self.worlds)
        self.progress = 1.0
        self.restart_interval = 1
        self.awaiting_restart = torch.zeros_like(self.worlds, dtype=torch.bool)
        self.excluded_next_keys: Collection[str] = ()
        self._reward_tags = tuple(f"reward/{name}" for name in self.reward_weights)
        self._total_step_count = 0
        self._diverged_count = torch.zeros_like(self.worlds[0])
        self._observation: Observation = {}

    @property
    def diverged_count(self) -> int:
        """The number of episodes so far in which the physics diverged."""
        return int(self._diverged_count)

    @property
    def observation_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each observation group, without the world axis."""
        return {name: tuple(value.shape[1:]) for name, value in self._observation.items()}

    def restart(self, ids: Tensor) -> Observation:
        """Begin new episodes in the worlds `ids`, and return their first observations."""
        raise NotImplementedError

    def advance(self, action: Tensor) -> StepResult:
        """Step all worlds. Return the observation, and the `(num_worlds,)` reward, terminated and truncated."""
        raise NotImplementedError

    def randomize_episode_lengths(self) -> None:
        """Spread the ends of the first episodes over time, so that a learner's batches are alike from the start."""

    def compute_weighted_rewards(self) -> Tensor:
        """Return one row for each entry of `reward_weights`, `(terms, num_worlds)`."""
        rows = [weight * self.reward_terms[name](self).float() for name, weight in self.reward_weights.items()]
        return torch.stack(rows)

    def sum_rewards(self, weighted_rewards: Tensor) -> Tensor:
        """Log each term as `reward/<name>`, and return their sum, `(num_worlds,)`. A diverged world gets 0."""
        weighted_rewards = weighted_rewards.masked_fill(self.sim.get_diverged_mask(), 0)
        self.metrics.add_samples(self._reward_tags, weighted_rewards)
        return weighted_rewards.sum(0)

    def find_nonfinite_rewards(self) -> list[str]:
        """Return the reward terms that had a NaN or infinite value since the last `pop_metrics`."""
        totals = self.metrics.sums[self._reward_tags].tolist()
        return [name for name, total in zip(self.reward_weights, totals, strict=True) if not math.isfinite(total)]

    def pop_metrics(self) -> dict[str, float]:
        """Return the means of the metrics since the last call."""
        return self.metrics.pop_means() | {"episode/diverged_worlds": self.diverged_count}

    def step_and_maybe_reset(self, tensordict: TensorDictBase) -> tuple[TensorDictBase, TensorDictBase]:
        """Step, and restart the finished worlds. The result is TorchRL's own, without its costly key bookkeeping."""
        next_step = self._step(tensordict)
        self.awaiting_restart = next_step["done"].view(-1)
        self._total_step_count += 1
        is_restart_due = self._total_step_count % self.restart_interval == 0
        next_input = self._restart_worlds(self.awaiting_restart if is_restart_due else None)
        next_step.exclude(*self.excluded_next_keys, inplace=True)
        recurrent_state = tensordict.get("next", None)  # whatever the policy wrote there
        if recurrent_state is not None:
            carried = recurrent_state.exclude(*next_input.keys(), "reward")
            next_input.update(carried.copy())
            next_step.update(carried)
        return tensordict.set("next", next_step), next_input

    def _step_mdp(self, tensordict: TensorDictBase) -> TensorDictBase:
        """Return the next input of a rollout. TorchRL's default would drop the recurrent state, which has no spec."""
        return step_mdp(tensordict, exclude_action=False)

    def _declare_specs(self) -> None:
        self._observation = self.restart(self.worlds)
        shape = self.batch_size
        groups = {name: Unbounded(value.shape, self.device, value.dtype) for name, value in self._observation.items()}
        flag = Categorical(2, (*shape, 1), self.device, torch.bool)
        flags = {name: flag.clone() for name in (DIVERGED_KEY, IS_INIT_KEY)}
        self.observation_spec = Composite(groups | flags, shape=shape)
        self.action_spec = Unbounded((*shape, self.action_size), self.device)
        self.reward_spec = Unbounded((*shape, 1), self.device)
        self.done_spec = Composite({name: flag.clone() for name in DONE_KEYS}, shape=shape)

    def _restart_worlds(self, mask: Tensor | None) -> TensorDict:
        """Restart the worlds where `mask` is true, if any, and return the policy's next input for all worlds."""
        all_false = torch.zeros_like(self.awaiting_restart).unsqueeze(-1)
        entries = dict.fromkeys((DIVERGED_KEY, IS_INIT_KEY, *DONE_KEYS), all_false)
        if mask is not None and len(ids := find_true_indices(mask)):
            self.steps[ids] = 0
            self.awaiting_restart = self.awaiting_restart & ~mask
            first = self.restart(ids)
            self._observation = {name: old.index_copy(0, ids, first[name]) for name, old in self._observation.items()}
            entries[IS_INIT_KEY] = mask.unsqueeze(-1).clone()
        return TensorDict(self._observation | entries, self.batch_size, self.device)

    def _reset(self, tensordict: TensorDictBase | None, **kwargs: Any) -> TensorDict:
        mask = None if tensordict is None else tensordict.get("_reset", None)
        if mask is None:
            mask = torch.ones_like(self.awaiting_restart)
        return self._restart_worlds(mask.view(-1))

    def _step(self, tensordict: TensorDictBase) -> TensorDict:
        self.steps += 1
        observation, reward, terminated, truncated = self.advance(tensordict["action"])
        diverged = self.sim.get_diverged_mask() | self.awaiting_restart
        diverged_rows, _ = select_masked_rows(diverged)
        if len(diverged_rows):
            self._diverged_count += (diverged & ~self.awaiting_restart).sum()
            observation = {
                name: merge_rows(diverged, self._observation[name], new) for name, new in observation.items()
            }
            terminated = terminated & ~diverged
            truncated = truncated | diverged
        self._observation = observation
        truncated = truncated & ~terminated
        per_world = {
            "reward": reward,
            "done": terminated | truncated,
            "terminated": terminated,
            "truncated": truncated,
            DIVERGED_KEY: diverged,
            IS_INIT_KEY: torch.zeros_like(diverged),
        }
        columns = {name: value.unsqueeze(-1) for name, value in per_world.items()}
        return TensorDict(observation | columns, self.batch_size, self.device)

    def _set_seed(self, seed: int | None) -> None:
        if seed is not None:
            self.sampler.set_seed(seed)
