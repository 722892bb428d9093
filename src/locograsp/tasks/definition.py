"""A task's registration: all that code outside the task's directory may ask about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from locograsp.errors import InputError
from locograsp.policies.policy import EnvironmentModules, Policy
from locograsp.robots import Robot
from locograsp.sim.engines import SimConfig
from locograsp.tasks.emulation import EmulatedScene
from locograsp.tasks.episodes import Episode, Metrics, summarize_episodes
from locograsp.tasks.hierarchical_task import HierarchicalTask
from locograsp.tasks.presentation import TaskPresenter
from locograsp.tasks.render_benchmark import RenderBenchmark
from locograsp.tasks.stages import StageDefinition
from locograsp.tasks.task import Task
from locograsp.utils.config import apply_overrides
from locograsp.utils.plugins import load_entry_point

VARIANT_ENTRY_POINT_GROUP = "locograsp.tasks"
MAX_EVALUATION_WORLDS = 512
Overrides = Mapping[str, Any]  # changes to a task's config, nested as its fields are
Options = Mapping[str, Any]  # the task-specific options that the user gave, such as `objects`, by name
EpisodeRunner = Callable[[HierarchicalTask, int], list[Episode]]  # runs that many episodes, each to its end


@dataclass(frozen=True)
class RobustnessCondition:
    """One row of `eval --stress`.

    Attributes:
        description: What the condition changes, in a few words.
        overrides: Its changes to the evaluation protocol.
    """

    description: str
    overrides: Overrides


@dataclass(frozen=True)
class EvaluationRequest:
    """One evaluation of one policy.

    Attributes:
        policy: The policy to score.
        sim: The physics engine, at the protocol's time step.
        seed: The seed of the episodes.
        episode_count: The number of episodes, or None for the task's default.
        run_episodes: Runs `policy` in a task that the definition has built.
        options: The task-specific options.
        overrides: Changes to the protocol, such as a robustness condition's.
    """

    policy: Policy
    sim: SimConfig
    seed: int
    episode_count: int | None
    run_episodes: EpisodeRunner
    options: Options = field(default_factory=dict)
    overrides: Overrides = field(default_factory=dict)


class TaskDefinition[ConfigT]:
    """Registers a task. A subclass sets the class attributes, and overrides a method only where the default is wrong.

    Built-in tasks are found as `locograsp.tasks.<task_id>.definition.DEFINITION`, and those of other packages through
    the entry-point group `locograsp.task_definitions`.

    Attributes:
        task_id: The name of the task in policy files.
        config_class: A dataclass whose defaults are the evaluation protocol. `fit` shows it as `--data.task`.
        environment_class: The task. Its constructor takes `(modules, config, sim, num_worlds, seed, **arguments)`.
        stages: The training stages, in order.
        presenter: Presents the task in videos, reports, the terminal and the live viewer.
        emulated_scene_class: The task's part of `emulate` and `replay`, or None if it supports neither.
        option_names: The task-specific options of `eval`, `play` and `make_task` that it accepts.
        robustness_conditions: The conditions of `eval --stress`, by name.
        default_episode_count: The number of episodes of an evaluation.
    """

    task_id: ClassVar[str]
    config_class: type[ConfigT]
    environment_class: ClassVar[type[Task]]
    stages: ClassVar[tuple[StageDefinition, ...]] = ()
    presenter: ClassVar[TaskPresenter] = TaskPresenter()
    emulated_scene_class: ClassVar[type[EmulatedScene] | None] = None
    option_names: ClassVar[tuple[str, ...]] = ()
    robustness_conditions: ClassVar[Mapping[str, RobustnessCondition]] = {}
    default_episode_count: ClassVar[int] = 200

    def check_options(self, policy: Policy, options: Options) -> None:
        """Raise InputError if this task, run by `policy`, would ignore one of `options`."""
        for name in options:
            if name not in self.option_names:
                raise InputError(f"a {policy.stage} policy takes no --{name}; leave it out")

    def get_emulated_scene_class(self) -> type[EmulatedScene]:
        """Return `emulated_scene_class`, or raise InputError if the task has none."""
        if self.emulated_scene_class is None:
            raise InputError(f"the task {self.task_id!r} cannot be emulated; set its emulated_scene_class")
        return self.emulated_scene_class

    def make_protocol_config(self, robot: Robot, overrides: Overrides | None = None) -> ConfigT:
        """Return the evaluation protocol for `robot`. A task that scales its config applies `overrides` before that."""
        return apply_overrides(self.config_class(), overrides or {})

    def make_environment_arguments(self, robot: Robot, options: Options, num_worlds: int, seed: int) -> dict[str, Any]:
        """Convert the user's `options` to the keyword arguments of the environment's constructor."""
        return {}

    def select_environment_class(self, modules: EnvironmentModules) -> type[Task]:
        """Return the built-in environment class for these modules."""
        return self.environment_class

    def make_environment(
        self,
        modules: EnvironmentModules,
        config: ConfigT,
        sim: SimConfig,
        num_worlds: int,
        seed: int,
        variant: str = "",
        **arguments: Any,
    ) -> Task:
        """Build the environment, or the installed subclass of it that `variant` names."""
        environment_class: Any = resolve_environment_class(self.select_environment_class(modules), variant)
        return environment_class(modules, config, sim, num_worlds, seed, **arguments)

    def prepare_evaluation(self, request: EvaluationRequest, is_robustness_test: bool = False) -> EvaluationRequest:
        """Return `request` with an episode count, and with anything loaded that several evaluations can share."""
        return replace(request, episode_count=request.episode_count or self.default_episode_count)

    def evaluate(self, request: EvaluationRequest) -> Metrics:
        """Score a prepared request, and return what `eval --json` writes."""
        assert request.episode_count is not None
        policy = request.policy
        num_worlds = min(request.episode_count, MAX_EVALUATION_WORLDS)
        config = self.make_protocol_config(policy.robot, request.overrides)
        arguments = self.make_environment_arguments(policy.robot, request.options, num_worlds, request.seed)
        modules = policy.get_environment_modules()
        task = self.make_environment(modules, config, request.sim, num_worlds, request.seed, **arguments)
        assert isinstance(task, HierarchicalTask), "a task that is not hierarchical must override `evaluate`"
        return summarize_episodes(request.run_episodes(task, request.episode_count))

    def make_standing_scene(self, modules: EnvironmentModules, sim: SimConfig) -> tuple[HierarchicalTask, str]:
        """Return the one-world scene of `robot check`, and a line that says how the task is scaled to the robot.

        Only the task of the default system is asked.
        """
        raise NotImplementedError

    def create_render_benchmark(self, task: Task) -> RenderBenchmark:
        """Return the renderer of `task` with a baseline. Only the built-in cases of `locograsp bench` call this."""
        raise NotImplementedError


def resolve_environment_class(base_class: type[Task], variant: str) -> type[Task]:
    """Return the installed subclass of `base_class` that `variant` names, or `base_class` if `variant` is empty."""
    if not variant:
        return base_class
    variant_class = load_entry_point(VARIANT_ENTRY_POINT_GROUP, variant, "task")
    if not (isinstance(variant_class, type) and issubclass(variant_class, base_class)):
        raise InputError(f"the task {variant!r} is not a {base_class.__name__}; use it with another stage")
    return variant_class
