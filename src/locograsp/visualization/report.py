"""Writes an evaluation's report: one self-contained HTML page, from `templates/report.html`."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from locograsp.tasks.definition import EvaluationRequest, Options
from locograsp.tasks.episodes import Metrics
from locograsp.tasks.presentation import TaskPresenter
from locograsp.tasks.registry import get_task_definition
from locograsp.tasks.reporting import PaperComparison, RateGroup, ResultReporter
from locograsp.visualization import REPORT_FILE
from locograsp.visualization.charts import plot_commands, plot_rates
from locograsp.visualization.clips import render_clip
from locograsp.visualization.episode_recorder import RecordedEpisode
from locograsp_deploy.common.files import write_atomically

ATTEMPTS_GROUP = RateGroup(
    key="by_attempts",
    chart_title="By number of attempts",
    description="The fraction of episodes that succeeded with at most this many closings of the gripper.",
    terminal_title="",
)


def write_report(
    output_directory: Path,
    policy_name: str,
    given_options: Options,
    request: EvaluationRequest,
    metrics: Metrics,
    recorded_episodes: Sequence[RecordedEpisode],
) -> None:
    """Write the report atomically to `REPORT_FILE` in `output_directory`.

    Args:
        output_directory: An existing directory.
        policy_name: The name or path by which the user gave the policy.
        given_options: The task-specific options as the user gave them.
        request: The prepared evaluation.
        metrics: The evaluation's result.
        recorded_episodes: The episodes whose commands are plotted. Each failure also gets a video clip.
    """
    policy = request.policy
    presenter = get_task_definition(policy.task_id).presenter
    reporter = presenter.reporter
    options: dict[str, object] = {"policy": policy_name}
    options |= reporter.describe_options(policy, given_options, metrics)
    if "episodes" in metrics:
        options["--episodes"] = metrics["episodes"]
        options["--sim"] = request.sim.engine
    options["--seed"] = request.seed
    comparison = reporter.compare_with_paper(policy, request.options, metrics)
    page = _load_template().render(
        title=f"{policy.stage} on {policy.robot.name}",
        version=version("locograsp"),
        options=options,
        metrics=metrics,
        reporter=reporter,
        comparison=comparison,
        rate_charts=_plot_rate_groups(reporter, metrics, comparison),
        episodes=[_build_episode_context(recorded, presenter) for recorded in recorded_episodes],
    )
    with write_atomically(output_directory / REPORT_FILE) as temporary_path:
        temporary_path.write_text(page, encoding="utf-8", errors="replace")


def _load_template() -> Template:
    loader = PackageLoader("locograsp.visualization")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    return environment.get_template("report.html")


def _plot_rate_groups(
    reporter: ResultReporter, metrics: Metrics, comparison: PaperComparison | None
) -> dict[RateGroup, str]:
    intervals = metrics.get("intervals95", {})
    published_rates = comparison.rates if comparison else {}
    return {
        group: plot_rates(metrics[group.key], intervals.get(group.key, {}), published_rates.get(group.key, {}))
        for group in (*reporter.rate_groups, ATTEMPTS_GROUP)
        if group.key in metrics
    }


def _build_episode_context(recorded: RecordedEpisode, presenter: TaskPresenter) -> dict[str, object]:
    episode = recorded.episode
    return {
        "index": episode.index,
        "scene": recorded.scene.caption,
        "seconds": episode.seconds,
        "cause": episode.failure_cause,
        "command_chart": plot_commands(recorded.commands, recorded.task.step_period_s),
        "clip": None if episode.is_success else render_clip(recorded, presenter),
    }
