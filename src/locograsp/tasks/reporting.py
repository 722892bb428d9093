"""The interface through which the terminal and the HTML report present a task's evaluation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from locograsp.policies.policy import Policy
from locograsp.tasks.episodes import Metrics
from locograsp.tasks.terminations import DIVERGED, ROBOT_FELL, TIME_OUT

MOTION_SUMMARY = (
    "Per episode: {saturated_s:.2f} s at a torque limit, {foot_slip_m:.2f} m of foot slip, "
    "{table_impacts:.2f} impacts on a table, {gripper_toggles:.2f} gripper toggles."
)
COMMON_FAILURE_EXPLANATIONS = {
    ROBOT_FELL.key: "The trunk touched the ground or tilted past the fall limit.",
    DIVERGED.key: "The physics simulation became numerically unstable.",
    TIME_OUT.key: "Time ran out before the success condition was met.",
}


@dataclass(frozen=True)
class RateGroup:
    """A set of named rates, which the report shows as a bar chart.

    Attributes:
        key: The key in the metrics of the rates by name. Their intervals have the same key under `intervals95`.
        chart_title: The heading in the report.
        description: One sentence that says what the rates are.
        terminal_title: The heading in the terminal.
    """

    key: str
    chart_title: str
    description: str
    terminal_title: str


@dataclass(frozen=True)
class ReportTable:
    """A table of plain text in the report.

    Attributes:
        title: The heading.
        column_names: The header row.
        rows: The cells of each row.
    """

    title: str
    column_names: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class PaperComparison:
    """A paper's result, or the reason why an evaluation is not comparable with it.

    Attributes:
        text: The paragraph in the report.
        rates: The paper's rates by name, under the key of each `RateGroup` that it has published.
    """

    text: str
    rates: Mapping[str, Mapping[str, float]] = field(default_factory=dict)


class ResultReporter:
    """Presents the metrics of one task's evaluation. Every method has a default that works for any task.

    Attributes:
        rate_groups: The task's own groups of rates.
        failure_explanations: One or two sentences for each of the task's failure causes.
    """

    rate_groups: ClassVar[tuple[RateGroup, ...]] = ()
    failure_explanations: ClassVar[Mapping[str, str]] = {}

    def explain_failure(self, cause: str) -> str:
        """Return the explanation of a key of `failures`, or an empty string if there is none."""
        return self.failure_explanations.get(cause, COMMON_FAILURE_EXPLANATIONS.get(cause, ""))

    def describe_options(self, policy: Policy, options: Mapping[str, Any], metrics: Metrics) -> dict[str, object]:
        """Return the task-specific options for the report, by their flags. An override adds the defaults in force."""
        return {f"--{name}": "yes" if value is True else value for name, value in options.items()}

    def describe_metrics(self, metrics: Metrics) -> list[str]:
        """Return the sentences that follow the success rate in the report."""
        return []

    def make_tables(self, metrics: Metrics) -> list[ReportTable]:
        """Return the tables that follow the report's bar charts."""
        return []

    def compare_with_paper(
        self, policy: Policy, options: Mapping[str, Any], metrics: Metrics
    ) -> PaperComparison | None:
        """Return the comparison with a published result, if any. `options` are those of the prepared evaluation."""
        return None

    def format_metrics(self, metrics: Metrics) -> list[str]:
        """Return the lines that `eval` prints."""
        if "stress" in metrics:
            return _format_robustness_table(metrics)
        if "success_rate" in metrics:
            return self._format_success_rates(metrics)
        return _format_means(metrics)

    def format_overall_rates(self, metrics: Metrics) -> list[str]:
        """Return the terminal's lines for the rates over all episodes."""
        return [format_rate("all", metrics["success_rate"], metrics["interval95"])]

    def _format_success_rates(self, metrics: Metrics) -> list[str]:
        lines = [f"Success over {metrics['episodes']} episodes, with 95% intervals"]
        lines += self.format_overall_rates(metrics)
        for group in self.rate_groups:
            intervals = metrics["intervals95"][group.key]
            lines.append(group.terminal_title)
            lines += [format_rate(name, rate, intervals[name]) for name, rate in metrics[group.key].items()]
        failures = ", ".join(f"{count} {cause.replace('_', ' ')}" for cause, count in metrics["failures"].items())
        lines.append(f"Mean episode: {metrics['mean_episode_s']:.1f} s. Failures: {failures or 'none'}.")
        if "motion" in metrics:
            means = {name: summary["mean"] for name, summary in metrics["motion"].items()}
            lines.append(MOTION_SUMMARY.format_map(means))
        return lines


def format_rate(name: str, rate: float, interval: Sequence[float], suffix: str = "") -> str:
    """Return one row of the terminal's table of rates. `suffix` follows the column of intervals."""
    lower_bound, upper_bound = interval
    interval_text = f"({lower_bound:.1%} to {upper_bound:.1%})"
    return f"  {name:<28}{rate:7.1%}  {interval_text:<18}{suffix}".rstrip()


def find_robot_differences(policy: Policy, paper_robot_name: str) -> list[str]:
    """Return a clause that says so if `policy` is not for the built-in robot that a paper used."""
    if policy.config.robot_description or policy.config.robot != paper_robot_name:
        return [f"the robot is not the built-in {paper_robot_name}"]
    if policy.config.joint_parameters:
        return ["the robot's joints have identified parameters"]
    return []


def explain_differences(differences: Sequence[str]) -> PaperComparison:
    """Return a comparison that withholds the paper's result, and gives the clauses `differences` as the reason."""
    return PaperComparison(f"These results are not comparable with the paper's: {'; '.join(differences)}.")


def _format_robustness_table(metrics: Metrics) -> list[str]:
    lines = [f"Success over {metrics['episodes']} episodes of each condition, with 95% intervals"]
    for name, scores in metrics["stress"].items():
        suffix = f"  {scores['mean_episode_s']:4.1f} s  {scores['meaning']}"
        lines.append(format_rate(name, scores["success_rate"], scores["interval95"], suffix))
    return lines


def _format_means(metrics: Metrics) -> list[str]:
    intervals = metrics.get("interval95", {})
    lines = []
    for name, value in metrics.items():
        if name == "interval95":
            continue
        line = f"{name:<38}{_format_value(value)}"
        if intervals.get(name):
            lower_bound, upper_bound = intervals[name]
            line += f"  (95%: {lower_bound:.3g} to {upper_bound:.3g})"
        lines.append(line)
    return lines


def _format_value(value: object) -> str:
    if value is None:
        return "-"
    if not isinstance(value, int | float):
        return str(value)
    return f"{value:.0f}" if float(value).is_integer() else f"{value:.3g}"
