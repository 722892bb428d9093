"""The registration of the tracking task."""

from typing import override

from locograsp.errors import InputError
from locograsp.policies.policy import Policy
from locograsp.robots import Robot
from locograsp.robots.scaling import scale_config_to_robot
from locograsp.tasks.definition import EvaluationRequest, Options, Overrides, TaskDefinition
from locograsp.tasks.episodes import Metrics
from locograsp.tasks.tracking.config import TrackingConfig
from locograsp.tasks.tracking.evaluation import evaluate_tracking
from locograsp.tasks.tracking.presentation import TrackingPresenter
from locograsp.tasks.tracking.task import TrackingTask
from locograsp.tasks.tracking.training import STAGES


class TrackingDefinition(TaskDefinition[TrackingConfig]):
    """Trains and scores the low level of every system."""

    task_id = "tracking"
    config_class = TrackingConfig
    environment_class = TrackingTask
    presenter = TrackingPresenter()
    stages = STAGES
    option_names = ("simplified",)
    default_episode_count = 500

    @override
    def check_options(self, policy: Policy, options: Options) -> None:
        super().check_options(policy, options)
        if "simplified" in options and policy.get_environment_modules().low_level.config.joint_commands:
            raise InputError(f"{policy.stage} has no simplified protocol; leave out --simplified")

    @override
    def make_protocol_config(self, robot: Robot, overrides: Overrides | None = None) -> TrackingConfig:
        config = scale_config_to_robot(super().make_protocol_config(robot, overrides), robot)
        if robot.protocol_payload is not None:
            config.randomisation.payload = (0.0, robot.protocol_payload)
        if robot.protocol_bump_height is not None:
            config.bump_height = robot.protocol_bump_height
        return config

    @override
    def evaluate(self, request: EvaluationRequest) -> Metrics:
        assert request.episode_count is not None
        policy = request.policy
        config = self.make_protocol_config(policy.robot, request.overrides)
        if "simplified" in request.options:
            config = config.simplify_physics()
        task = TrackingTask(policy.get_environment_modules(), config, request.sim, request.episode_count, request.seed)
        return evaluate_tracking(task, policy)


DEFINITION = TrackingDefinition()
