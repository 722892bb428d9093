"""Selects the finished run of an earlier stage that a new run builds on by default."""

import json
from pathlib import Path
from typing import Any

import yaml

from locograsp.policies.paths import CONFIG_FILE, POLICY_FILE, get_shipped_policy_path
from locograsp.tasks.stages import StageDefinition
from locograsp.training.config.composition import list_stage_files
from locograsp.training.config.keys import flatten_config
from locograsp.training.run_directory import CHOICES_FILE

# These train a complete policy. Every other experiment is a smoke test or an ablation.
FULL_EXPERIMENTS = ("quick", "paper", "finetune")


def _read_recipe_values(path: Path) -> dict[str, Any]:
    config = yaml.safe_load(path.read_text()) or {}
    return flatten_config({part: config[part] for part in ("trainer", "model", "data") if part in config})


def get_restricted_experiment(run_directory: Path, stage: StageDefinition) -> str | None:
    """Return the smoke test or ablation that the run belongs to, or None for a full run.

    A run that did not record one, such as a replayed `config.yaml`, belongs to an experiment if it has all of that
    experiment's values.
    """
    if (run_directory / CHOICES_FILE).is_file():
        experiment = json.loads((run_directory / CHOICES_FILE).read_text()).get("experiment")
        if experiment and experiment not in FULL_EXPERIMENTS:
            return str(experiment)
    if not (run_directory / CONFIG_FILE).is_file():
        return None
    run_values = _read_recipe_values(run_directory / CONFIG_FILE)
    for experiment, path in list_stage_files("experiment", stage).items():
        experiment_values = _read_recipe_values(path)
        if experiment not in FULL_EXPERIMENTS and experiment_values and experiment_values.items() <= run_values.items():
            return experiment
    return None


def find_default_policy(stage: StageDefinition, runs_directory: Path, experiment: str | None) -> tuple[Path, str]:
    """Return the default policy file of `stage` for a new run of `experiment`, and a description of its origin.

    The order of preference is the latest run of the same smoke test or ablation, the latest full run, and the
    shipped policy.
    """
    policy_paths = list((runs_directory / stage.name).glob(f"*/{POLICY_FILE}"))
    policy_paths.sort(key=lambda path: path.stat().st_mtime, reverse=True)
    experiments = {path: get_restricted_experiment(path.parent, stage) for path in policy_paths}
    for path in policy_paths:
        if experiment and experiments[path] == experiment:
            return path, f"your latest finished run of experiment={experiment}"
    skipped_experiments: set[str] = set()
    selected_path = None
    origin = "the shipped one"
    for path in policy_paths:
        if experiments[path] is None:
            selected_path = path
            origin = "your latest finished run"
            break
        skipped_experiments.add(f"experiment={experiments[path]}")
    if skipped_experiments:
        origin += f"; skipped your runs of {', '.join(sorted(skipped_experiments))}"
    return selected_path or get_shipped_policy_path(stage.name), origin
