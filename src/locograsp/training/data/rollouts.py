"""The DataModule that collects rollouts of any registered task, with a TorchRL collector."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol, cast, override

import torch
from tensordict import TensorDictBase
from torchrl.collectors import Collector

from locograsp.policies.policy import EnvironmentModules
from locograsp.sim.engines import SimConfig
from locograsp.tasks.definition import resolve_environment_class
from locograsp.tasks.registry import get_task_definition
from locograsp.tasks.stages import EnvironmentRequest, StageDefinition, TrainingSetup
from locograsp.tasks.task import Task
from locograsp.training.algorithms.replay import ReplayBuffers
from locograsp.training.data.base import TRAINING_SEED_OFFSET, SingleBatchLoader, StageDataModule
from locograsp.utils import distributed

RANK_SEED_STRIDE = 1_000_003


@dataclass(frozen=True)
class TaskSettings:
    """The options of `fit` whose types the task decides.

    Attributes:
        config: The task's config, from `--data.task`.
        setup: The stage's `TrainingSetup`.
        expert_config: The value of the stage's `expert_option`, if it has one.
    """

    config: Any
    setup: TrainingSetup
    expert_config: Any = None


class RolloutActor(Protocol):
    """The part of a stage that collection needs."""

    @property
    def device(self) -> torch.device:
        """The device of the networks."""

    def make_training_task(self, num_worlds: int, seed: int) -> Task:
        """Build the environment that the rollouts come from."""

    def select_action(self, step: TensorDictBase) -> TensorDictBase:
        """Add the exploratory `action` to `step`."""


class RolloutDataModule(StageDataModule):
    """Steps the stage's task with the stage's `select_action`. A batch is a `(worlds, horizon)` TensorDict.

    Attributes:
        task_settings: The task's config and setup.
        replay: The replay buffers, on the learner's device.
    """

    def __init__(
        self,
        definition: StageDefinition,
        task_settings: TaskSettings,
        sim: SimConfig,
        num_worlds: int = 512,
        horizon: int = 24,
        replay_size: int = 200_000,
        variant: str = "",
        seed: int = 0,
    ) -> None:
        """Configure the collection of rollouts.

        Args:
            definition: This is the stage's registration.
            task_settings: These are the task's config and setup.
            sim: These options select and configure the physics engine.
            num_worlds: This many worlds are simulated in parallel, over all processes.
            horizon: Each world takes this many steps per iteration.
            replay_size: Each replay buffer holds this many steps, and at least one rollout. SAC's buffers are saved
                with the run; DAgger's are filled again after a resume.
            variant: This names a subclass of the task, from an installed package, to train on instead.
            seed: This is the seed of the episodes and of the generated objects.
        """
        super().__init__(definition, seed)
        self.task_definition = get_task_definition(definition.task_id)
        self.task_settings = task_settings
        self.sim = sim
        self.num_worlds = num_worlds
        self.horizon = horizon
        self.variant = variant
        self.replay = ReplayBuffers(max(replay_size, num_worlds * horizon))
        self._task: Task | None = None
        self._rollouts: Iterator[TensorDictBase] = iter(())
        resolve_environment_class(self.task_definition.environment_class, variant)  # This rejects a wrong name early.

    @property
    def task(self) -> Task:
        """The environment that the rollouts come from. It exists once training has started."""
        assert self._task is not None, "train_dataloader builds the task"
        return self._task

    @property
    def sample_sim(self) -> SimConfig:
        """The engine for a one-world sample: the run's own if it restricts scenes, and otherwise the CPU's.

        Warp accepts every scene, and would compile its kernels for that one world.
        """
        return self.sim if self.sim.capabilities.restricts_scenes else replace(self.sim, engine="cpu")

    def make_task(
        self,
        modules: EnvironmentModules,
        sim: SimConfig,
        num_worlds: int,
        seed: int,
        use_expert: bool = False,
        use_bfloat16: bool = False,
    ) -> Task:
        """Build the stage's task around `modules`. `EnvironmentRequest` describes the other arguments."""
        settings = self.task_settings
        request = EnvironmentRequest(
            robot=modules.robot,
            num_worlds=num_worlds,
            seed=seed,
            asset_seed=TRAINING_SEED_OFFSET + self.seed,
            use_expert=use_expert,
            expert_config=settings.expert_config,
            use_bfloat16=use_bfloat16,
        )
        arguments = settings.setup.make_environment_arguments(request)
        return self.task_definition.make_environment(
            modules, settings.config, sim, num_worlds, seed, self.variant, **arguments
        )

    @override
    def setup(self, stage: str) -> None:
        # A checkpoint's replay buffers are loaded before Lightning moves the networks.
        assert self.trainer is not None
        self.replay.device = self.trainer.strategy.root_device

    @override
    def train_dataloader(self) -> SingleBatchLoader:
        actor = self._get_actor()
        # The seed includes the step count, so that a resumed run does not repeat its first episodes.
        seed = TRAINING_SEED_OFFSET + self.seed + self.step_count + RANK_SEED_STRIDE * distributed.get_rank()
        num_worlds = distributed.divide_across_ranks(self.num_worlds)
        self._task = actor.make_training_task(num_worlds, seed)
        collector = Collector(
            self.task,
            actor.select_action if self.task.device == actor.device else self._select_action_across_devices,
            frames_per_batch=num_worlds * self.horizon,
            track_traj_ids=False,
            return_same_td=True,
            trust_policy=True,
            no_cuda_sync=True,  # The collector moves nothing between devices.
        )
        self.task.randomize_episode_lengths()
        self._rollouts = iter(collector)
        return SingleBatchLoader(self.collect_rollout)

    def collect_rollout(self) -> TensorDictBase:
        """Step every world `horizon` times, and return the steps on the learner's device."""
        start_time = time.perf_counter()
        rollout = next(self._rollouts).to(self._get_actor().device)
        self.step_count += rollout.numel() * distributed.get_world_size()
        self.collection_time_s = time.perf_counter() - start_time
        return rollout

    @override
    def pop_metrics(self) -> dict[str, float]:
        return self.task.pop_metrics()

    @override
    def get_run_state(self) -> dict[str, Any]:
        return super().get_run_state() | {"replay": self.replay.get_state()}

    @override
    def load_run_state(self, state: Mapping[str, Any]) -> None:
        super().load_run_state(state)
        self.replay.load_state(state["replay"])

    def _get_actor(self) -> RolloutActor:
        assert self.trainer is not None
        return cast(RolloutActor, self.trainer.lightning_module)

    def _select_action_across_devices(self, step: TensorDictBase) -> TensorDictBase:
        """Act with the learner on one device and the task on another. Observations are copied one way only."""
        actor = self._get_actor()
        outputs = actor.select_action(step.to(actor.device))
        outputs = outputs.exclude(*self.task.observation_spec.keys(), *self.task.done_keys)
        return step.update(outputs.to(self.task.device))
