"""The Python interface. `import locograsp` gives these functions, and docs/python.md shows their use."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from locograsp.errors import InputError
from locograsp.evaluation.environments import make_protocol_environment, select_given_options
from locograsp.evaluation.protocol import make_evaluation_sim
from locograsp.evaluation.robustness import evaluate_robustness
from locograsp.evaluation.runner import run_episodes
from locograsp.objects.asset import ObjectAsset
from locograsp.policies.policy import Policy
from locograsp.policies.serialization import load_policy
from locograsp.sim.engines import SimConfig
from locograsp.tasks.definition import EvaluationRequest
from locograsp.tasks.episodes import Metrics
from locograsp.tasks.registry import get_task_definition
from locograsp.tasks.task import Task
from locograsp.visualization.episode_recorder import EpisodeRecorder

__all__ = ["evaluate", "load_policy", "make_task"]


def make_task(
    policy: Policy,
    num_worlds: int = 1,
    *,
    task: str | None = None,
    objects: str | Path | list[ObjectAsset] | None = None,
    instruction: str | None = None,
    seed: int = 0,
    sim: str | SimConfig = "cpu",
    variant: str = "",
    **settings: Any,
) -> Task:
    """Return a task under its evaluation protocol, as a batched TorchRL environment.

    Args:
        policy: It supplies the robot, and the frozen low level and perception that run inside the task.
        num_worlds: The batch size.
        task: The id of a registered task, by default the policy's own. A low level is enough to build any of them.
        objects: A directory of objects, for a task that takes them. By default they are generated.
        instruction: The instruction, for a task that takes one. By default each episode samples its own.
        seed: The seed of the objects and the episodes.
        sim: The physics engine, by name or as a `SimConfig`.
        variant: An installed subclass of the task's environment, to use in its place.
        **settings: Changes to the protocol, named as under `--data.task`.
    """
    options = select_given_options(objects=objects, instruction=instruction)
    return make_protocol_environment(
        policy, num_worlds, seed, task_id=task, engine=sim, variant=variant, options=options, overrides=settings
    )


def evaluate(
    policy: Policy | str | Path,
    *,
    objects: str | Path | None = None,
    episodes: int | None = None,
    seed: int = 0,
    sim: str | SimConfig = "cpu",
    report: str | Path | None = None,
    layout: str | None = None,
    renderer: str | None = None,
    scenario: str | None = None,
    simplified: bool = False,
    stress: bool | Sequence[str] = False,
) -> Metrics:
    """Score a policy by its task's protocol. The options and the result are those of `locograsp eval --json`."""
    loaded_policy = policy if isinstance(policy, Policy) else load_policy(policy)
    definition = get_task_definition(loaded_policy.task_id)
    options = select_given_options(
        objects=objects, layout=layout, renderer=renderer, scenario=scenario, simplified=simplified
    )
    definition.check_options(loaded_policy, options)
    if episodes is not None and episodes < 1:
        raise InputError(f"episodes is {episodes}; it must be at least 1")
    recorder = EpisodeRecorder(definition.presenter)
    runner = partial(run_episodes, loaded_policy, observer=recorder if report else None)
    request = EvaluationRequest(loaded_policy, make_evaluation_sim(sim), seed, episodes, runner, options)
    if stress:
        if report:
            raise InputError("--stress prints a table and writes no page; leave out --report")
        if simplified:
            raise InputError("--stress sets its own conditions; leave out --simplified")
        return evaluate_robustness(definition, request, () if stress is True else stress)
    request = definition.prepare_evaluation(request)
    if report:
        Path(report).mkdir(parents=True, exist_ok=True)  # An unwritable path must fail before the episodes run.
    metrics = definition.evaluate(request)
    if simplified:
        metrics["simplified"] = True
    if report:
        from locograsp.visualization.report import write_report  # matplotlib is slow to import

        policy_name = "a Policy object" if isinstance(policy, Policy) else str(policy)
        write_report(Path(report), policy_name, options, request, metrics, recorder.recorded_episodes)
    return metrics
