"""The results of a place evaluation in the terminal and in the report, and their comparison with SLIM's."""

from collections.abc import Mapping
from typing import Any, override

from locograsp.policies.policy import Policy
from locograsp.tasks.episodes import Metrics
from locograsp.tasks.place.config import PlaceConfig
from locograsp.tasks.place.evaluation import DEFAULT_SCENARIO
from locograsp.tasks.reporting import (
    PaperComparison,
    RateGroup,
    ResultReporter,
    explain_differences,
    find_robot_differences,
)

SLIM_ROBOT = "go1_wx250s"
SLIM_LAYOUT = "standard"
SLIM_RESULT = "The paper reports 78.3% and 43.8 s for this task, on hardware."
# The suffix of each key is the furthest subtask that the robot began.
FAILURE_EXPLANATIONS = {
    "time_out_after_search": "Time ran out before the named cube came into the camera's view.",
    "time_out_after_move_to": "The cube came into view, but time ran out before the robot stood within reach of it.",
    "time_out_after_grasp": "The robot reached the cube, but time ran out before it lifted it.",
    "time_out_after_search_with_object": "The cube was lifted, but the named basket never came into view with it held.",
    "time_out_after_move_to_with_object": "The basket came into view, but the robot never carried the cube up to it.",
    "time_out_after_move_gripper_to": "The robot reached the basket, but never held the cube above its center.",
    "time_out_after_drop_into": "The cube was above the basket, but time ran out before it came to rest inside.",
}


class PlaceReporter(ResultReporter):
    """Adds the rate of each milestone, and SLIM's result if a student ran on the paper's robot, layout and task."""

    rate_groups = (
        RateGroup(
            key="by_stage",
            chart_title="By stage",
            description="The fraction of episodes that completed each stage.",
            terminal_title="By stage, cumulative",
        ),
    )
    failure_explanations = FAILURE_EXPLANATIONS

    @override
    def describe_options(self, policy: Policy, options: Mapping[str, Any], metrics: Metrics) -> dict[str, object]:
        return super().describe_options(policy, _add_default_options(policy, options), metrics)

    @override
    def compare_with_paper(self, policy: Policy, options: Mapping[str, Any], metrics: Metrics) -> PaperComparison:
        options = _add_default_options(policy, options)
        differences = find_robot_differences(policy, SLIM_ROBOT)
        if not _has_perception(policy):
            differences.append("the policy is a teacher, and the paper's result is a student's")
        if options["layout"] != SLIM_LAYOUT:
            differences.append(f"the layout is {options['layout']}")
        if options["scenario"] != DEFAULT_SCENARIO:
            differences.append(f"the scenario is {options['scenario']}")
        if differences:
            return explain_differences(differences)
        return PaperComparison(SLIM_RESULT)


def _has_perception(policy: Policy) -> bool:
    return policy.get_environment_modules().perception is not None


def _add_default_options(policy: Policy, options: Mapping[str, Any]) -> dict[str, Any]:
    default_config = PlaceConfig()
    defaults = {"layout": default_config.layout, "scenario": DEFAULT_SCENARIO}
    if _has_perception(policy):
        defaults["renderer"] = default_config.renderer
    return {**defaults, **options}
