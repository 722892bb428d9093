"""The registration of the place task."""

from dataclasses import replace
from typing import Any, override

from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.policies.policy import Policy
from locograsp.robots import Robot
from locograsp.tasks.definition import MAX_EVALUATION_WORLDS, EvaluationRequest, Options, Overrides, TaskDefinition
from locograsp.tasks.episodes import Episode, Metrics
from locograsp.tasks.place.benchmark import RgbRenderBenchmark
from locograsp.tasks.place.config import PlaceConfig
from locograsp.tasks.place.emulation import EmulatedPlaceScene
from locograsp.tasks.place.evaluation import DEFAULT_SCENARIO, SCENARIOS, summarize_place_episodes
from locograsp.tasks.place.options import CONFIG_OPTION_NAMES, select_config_options
from locograsp.tasks.place.presentation import PlacePresenter
from locograsp.tasks.place.robustness import ROBUSTNESS_CONDITIONS
from locograsp.tasks.place.task import PlaceTask
from locograsp.tasks.place.training import STAGES
from locograsp.tasks.task import Task
from locograsp.utils.config import merge_mappings
from locograsp_deploy.common.instruction import parse_instruction

ROBUSTNESS_EPISODE_COUNT = 100  # for each condition


class PlaceDefinition(TaskDefinition[PlaceConfig]):
    """Registers SLIM's pick-and-place task."""

    task_id = "place"
    config_class = PlaceConfig
    environment_class = PlaceTask
    presenter = PlacePresenter()
    emulated_scene_class = EmulatedPlaceScene
    stages = STAGES
    option_names = ("instruction", *CONFIG_OPTION_NAMES, "scenario")
    robustness_conditions = ROBUSTNESS_CONDITIONS

    @override
    def check_options(self, policy: Policy, options: Options) -> None:
        super().check_options(policy, options)
        if "renderer" in options and policy.get_environment_modules().perception is None:
            raise InputError(f"a {policy.stage} policy sees no images; leave out --renderer")
        PlaceConfig(**select_config_options(options)).check_values()
        scenario = options.get("scenario", DEFAULT_SCENARIO)
        if scenario not in SCENARIOS:
            raise make_unknown_choice_error("scenario", scenario, SCENARIOS)
        if "instruction" in options:
            parse_instruction(options["instruction"])

    @override
    def make_environment_arguments(self, robot: Robot, options: Options, num_worlds: int, seed: int) -> dict[str, Any]:
        if "instruction" not in options:
            return {}
        return {"instruction": parse_instruction(options["instruction"])}

    @override
    def prepare_evaluation(self, request: EvaluationRequest, is_robustness_test: bool = False) -> EvaluationRequest:
        if not is_robustness_test:
            return super().prepare_evaluation(request)
        scenario = request.options.get("scenario", DEFAULT_SCENARIO)
        if scenario != DEFAULT_SCENARIO:
            raise InputError(f"--stress sets its own conditions; leave out --scenario {scenario}")
        return replace(request, episode_count=request.episode_count or ROBUSTNESS_EPISODE_COUNT)

    @override
    def evaluate(self, request: EvaluationRequest) -> Metrics:
        assert request.episode_count is not None
        scenario = SCENARIOS[request.options.get("scenario", DEFAULT_SCENARIO)]
        configs = [self._make_scenario_config(request, overrides) for overrides in scenario]
        episodes: list[Episode] = []
        for index, config in enumerate(configs[: request.episode_count]):
            episode_count = len(range(index, request.episode_count, len(configs)))
            episodes += self._run_episodes(request, config, episode_count, request.seed + index)
        return summarize_place_episodes(episodes, configs[0].time_limit * configs[0].tasks)

    @override
    def create_render_benchmark(self, task: Task) -> RgbRenderBenchmark:
        assert isinstance(task, PlaceTask)
        return RgbRenderBenchmark(task)

    def _make_scenario_config(self, request: EvaluationRequest, scenario_overrides: Overrides) -> PlaceConfig:
        overrides = merge_mappings(select_config_options(request.options), request.overrides)
        overrides = merge_mappings(overrides, scenario_overrides)
        return replace(self.make_protocol_config(request.policy.robot, overrides), measure_motion=True)

    def _run_episodes(
        self, request: EvaluationRequest, config: PlaceConfig, episode_count: int, seed: int
    ) -> list[Episode]:
        num_worlds = min(episode_count, MAX_EVALUATION_WORLDS)
        modules = request.policy.get_environment_modules()
        arguments = self.make_environment_arguments(modules.robot, request.options, num_worlds, seed)
        task = PlaceTask(modules, config, request.sim, num_worlds, seed, **arguments)
        return request.run_episodes(task, episode_count)


DEFINITION = PlaceDefinition()
