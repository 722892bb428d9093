"""`locograsp eval`."""

from pathlib import Path
from typing import Any

from locograsp import api
from locograsp.cli.common import check_output_file, write_json
from locograsp.tasks.registry import get_task_definition
from locograsp.visualization import REPORT_FILE


def run_eval(policy: str, json: Path | None, report: Path | None, stress: list[str] | None, **options: Any) -> None:
    """Score a policy, print its metrics, and write the files that were asked for.

    Args:
        policy: A shipped policy's name, a run directory or a policy file.
        json: The file for all metrics, if any.
        report: The directory for the HTML report, if any.
        stress: The names of robustness conditions. An empty list selects all, and None selects the protocol.
        **options: The other keyword arguments of `api.evaluate`.
    """
    check_output_file(json)
    reporter = get_task_definition(api.load_policy(policy).task_id).presenter.reporter
    conditions = stress if stress else stress is not None
    metrics = api.evaluate(policy, report=report, stress=conditions, **options)
    print("\n".join(reporter.format_metrics(metrics)))
    write_json(json, metrics)
    if report:
        print(f"Wrote {report / REPORT_FILE}")
