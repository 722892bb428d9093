"""The results of a shape encoder's evaluation in the report."""

from collections.abc import Mapping
from typing import Any, override

from locograsp.policies.policy import Policy
from locograsp.tasks.episodes import Metrics
from locograsp.tasks.presentation import TaskPresenter
from locograsp.tasks.reporting import ResultReporter


class ShapesReporter(ResultReporter):
    """Lists the source of the objects among the options, also if they were generated."""

    @override
    def describe_options(self, policy: Policy, options: Mapping[str, Any], metrics: Metrics) -> dict[str, object]:
        defaults = {"objects": f"{metrics['objects']} generated"}
        return super().describe_options(policy, {**defaults, **options}, metrics)


class ShapesPresenter(TaskPresenter):
    """Presents only results, because the task has no scene."""

    reporter = ShapesReporter()
