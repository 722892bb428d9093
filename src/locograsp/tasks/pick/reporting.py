"""The results of a pick evaluation, in the terminal and in the report."""

from collections.abc import Mapping
from typing import Any, override

from locograsp.policies.policy import Policy
from locograsp.tasks.episodes import Metrics
from locograsp.tasks.pick.published import compare_with_vbc
from locograsp.tasks.reporting import PaperComparison, RateGroup, ReportTable, ResultReporter, format_rate

WORST_OBJECT_COUNT = 20
FAILURE_EXPLANATIONS = {
    "time_out_without_closing": "Time ran out, and the gripper had never closed.",
    "time_out_after_misses": "Time ran out. The gripper had closed, but never lifted the object by 5 cm.",
    "time_out_after_lifting": "Time ran out. The object had risen 5 cm, but was dropped or not held high enough.",
    "off_table": "The object left the table without being held.",
}


class PickReporter(ResultReporter):
    """Adds the rates by category, by table height and by object, and the comparison with VBC's Table I."""

    rate_groups = (
        RateGroup(
            key="by_category",
            chart_title="By category",
            description="Success rate for each object category, with its 95% interval.",
            terminal_title="By category",
        ),
        RateGroup(
            key="by_height",
            chart_title="By height",
            description="Success rate for each range of table heights, in meters.",
            terminal_title="By table height, m",
        ),
    )
    failure_explanations = FAILURE_EXPLANATIONS

    @override
    def describe_options(self, policy: Policy, options: Mapping[str, Any], metrics: Metrics) -> dict[str, object]:
        defaults = {"objects": f"{metrics['objects_total']} generated"}
        return super().describe_options(policy, {**defaults, **options}, metrics)

    @override
    def describe_metrics(self, metrics: Metrics) -> list[str]:
        sentences = [f"{_describe_object_count(metrics)}."]
        if metrics["category_mean"] is not None:
            sentences.append(f"The mean over VBC's named categories is {metrics['category_mean']:.1%}.")
        return sentences

    @override
    def make_tables(self, metrics: Metrics) -> list[ReportTable]:
        imperfect_objects = sorted((rate, name) for name, rate in metrics["by_object"].items() if rate < 1)
        if not imperfect_objects:
            return []
        rows = [(name, f"{rate:.0%}") for rate, name in imperfect_objects[:WORST_OBJECT_COUNT]]
        return [ReportTable("The worst objects", ("Object", "Success"), rows)]

    @override
    def compare_with_paper(self, policy: Policy, options: Mapping[str, Any], metrics: Metrics) -> PaperComparison:
        return compare_with_vbc(policy, options["objects"], metrics["episodes"], "simplified" in options)

    @override
    def format_metrics(self, metrics: Metrics) -> list[str]:
        object_line = _describe_object_count(metrics)
        if metrics["objects_tried"] < metrics["objects_total"]:
            object_line += f", sampled at random by --seed; --episodes {metrics['objects_total']} tries each once"
        return [*super().format_metrics(metrics), f"{object_line}."]

    @override
    def format_overall_rates(self, metrics: Metrics) -> list[str]:
        lines = super().format_overall_rates(metrics)
        if metrics["category_mean"] is not None:
            lines.append(format_rate("category mean", metrics["category_mean"], metrics["category_mean_interval95"]))
        return lines


def _describe_object_count(metrics: Metrics) -> str:
    return f"Objects tried: {metrics['objects_tried']} of {metrics['objects_total']}"
