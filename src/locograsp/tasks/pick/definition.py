"""The registration of the pick task."""

import math
from dataclasses import replace
from typing import Any, override

from locograsp.control.end_effector_action import EndEffectorDeltaAction
from locograsp.policies.policy import EnvironmentModules
from locograsp.robots import Robot
from locograsp.robots.scaling import scale_config_to_robot
from locograsp.sim.engines import SimConfig
from locograsp.tasks.definition import MAX_EVALUATION_WORLDS, EvaluationRequest, Options, Overrides, TaskDefinition
from locograsp.tasks.episodes import Metrics
from locograsp.tasks.pick.baselines import BASELINE_TASK_CLASSES
from locograsp.tasks.pick.benchmark import DepthRenderBenchmark
from locograsp.tasks.pick.config import PickConfig
from locograsp.tasks.pick.emulation import EmulatedPickScene
from locograsp.tasks.pick.evaluation import sample_objects, summarize_pick_episodes
from locograsp.tasks.pick.object_source import MAX_GENERATED_OBJECTS, load_objects
from locograsp.tasks.pick.presentation import PickPresenter
from locograsp.tasks.pick.robustness import ROBUSTNESS_CONDITIONS
from locograsp.tasks.pick.standing_scene import make_standing_task
from locograsp.tasks.pick.task import PickTask
from locograsp.tasks.pick.training import STAGES
from locograsp.tasks.task import Task

GENERATED_OBJECTS_PER_WORLD = 8
EPISODES_PER_USER_OBJECT = 100  # By default, a generated object gets one episode.
MIN_ROBUSTNESS_EPISODES = 300  # per condition, by default


class PickDefinition(TaskDefinition[PickConfig]):
    """The pick task, with two options.

    `objects` is a directory or a list of `ObjectAsset`; without it, objects are generated from the seed. `simplified`
    evaluates with `PickConfig.simplify_physics`.
    """

    task_id = "pick"
    config_class = PickConfig
    environment_class = PickTask
    presenter = PickPresenter()
    emulated_scene_class = EmulatedPickScene
    stages = STAGES
    option_names = ("objects", "simplified")
    robustness_conditions = ROBUSTNESS_CONDITIONS
    default_episode_count = MAX_GENERATED_OBJECTS

    @override
    def make_protocol_config(self, robot: Robot, overrides: Overrides | None = None) -> PickConfig:
        return scale_config_to_robot(super().make_protocol_config(robot, overrides), robot)

    @override
    def make_environment_arguments(self, robot: Robot, options: Options, num_worlds: int, seed: int) -> dict[str, Any]:
        return {"objects": load_objects(options, GENERATED_OBJECTS_PER_WORLD * num_worlds, seed, robot)}

    @override
    def select_environment_class(self, modules: EnvironmentModules) -> type[PickTask]:
        if isinstance(modules.action_term, EndEffectorDeltaAction):
            return BASELINE_TASK_CLASSES.get(modules.action_term.config.base, PickTask)
        return PickTask

    @override
    def prepare_evaluation(self, request: EvaluationRequest, is_robustness_test: bool = False) -> EvaluationRequest:
        """Load the objects into `options`. The default episode count gives every object equally many episodes."""
        generated_count = request.episode_count or self.default_episode_count
        objects = load_objects(request.options, generated_count, request.seed, request.policy.robot)
        if is_robustness_test:
            episodes_per_object = math.ceil(MIN_ROBUSTNESS_EPISODES / len(objects))
        elif request.options.get("objects"):
            episodes_per_object = EPISODES_PER_USER_OBJECT
        else:
            episodes_per_object = 1
        episode_count = request.episode_count or episodes_per_object * len(objects)
        return replace(request, episode_count=episode_count, options={**request.options, "objects": objects})

    @override
    def evaluate(self, request: EvaluationRequest) -> Metrics:
        episode_count = request.episode_count
        assert episode_count is not None
        config = replace(self.make_protocol_config(request.policy.robot, request.overrides), measure_motion=True)
        if request.options.get("simplified"):
            config = config.simplify_physics()
        num_worlds = min(episode_count, MAX_EVALUATION_WORLDS)
        if request.sim.capabilities.fixed_shapes:
            num_worlds = episode_count  # Each world keeps its first object.
        all_objects = request.options["objects"]
        objects = sample_objects(all_objects, episode_count, request.seed)
        modules = request.policy.get_environment_modules()
        task = self.select_environment_class(modules)(modules, config, request.sim, num_worlds, request.seed, objects)

        metrics = summarize_pick_episodes(request.run_episodes(task, episode_count), objects)
        metrics["objects_tried"] = len(objects)
        metrics["objects_total"] = len(all_objects)
        return metrics

    @override
    def make_standing_scene(self, modules: EnvironmentModules, sim: SimConfig) -> tuple[PickTask, str]:
        task = make_standing_task(modules, sim)
        min_height, max_height = task.config.table_height
        return task, f"Training will use tables {min_height:.2f}-{max_height:.2f} m high"

    @override
    def create_render_benchmark(self, task: Task) -> DepthRenderBenchmark:
        assert isinstance(task, PickTask)
        return DepthRenderBenchmark(task)


DEFINITION = PickDefinition()
