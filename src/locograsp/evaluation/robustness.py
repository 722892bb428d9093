"""Scores a policy under conditions that are harder than the protocol's, one at a time."""

from collections.abc import Sequence
from dataclasses import replace

from tqdm import tqdm

from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.tasks.definition import EvaluationRequest, TaskDefinition
from locograsp.tasks.episodes import Metrics

CONDITION_METRICS = ("success_rate", "interval95", "mean_episode_s", "failures", "motion")
SHARED_METRICS = ("episodes", "objects_tried", "objects_total")  # the same under every condition


def evaluate_robustness(definition: TaskDefinition, request: EvaluationRequest, names: Sequence[str]) -> Metrics:
    """Evaluate `request` under each of the task's conditions in `names`, or under all if it is empty."""
    conditions = definition.robustness_conditions
    if not conditions:
        raise InputError(f"the task of {request.policy.stage} has no conditions for --stress; leave it out")
    for name in names:
        if name not in conditions:
            raise make_unknown_choice_error("condition", name, conditions)
    request = definition.prepare_evaluation(request, is_robustness_test=True)
    scores = {}
    for name in tqdm(names or conditions, unit=" conditions", leave=False, disable=None):
        condition = conditions[name]
        metrics = definition.evaluate(replace(request, overrides=condition.overrides))
        scores[name] = {"meaning": condition.description} | _select_metrics(metrics, CONDITION_METRICS)
    return _select_metrics(metrics, SHARED_METRICS) | {"stress": scores}


def _select_metrics(metrics: Metrics, keys: Sequence[str]) -> Metrics:
    return {key: metrics[key] for key in keys if key in metrics}
