"""Builds a policy's environment under its evaluation protocol."""

from typing import Any

from locograsp.errors import InputError
from locograsp.evaluation.protocol import make_evaluation_sim
from locograsp.policies.policy import Policy
from locograsp.sim.engines import SimConfig
from locograsp.tasks.definition import Options, Overrides
from locograsp.tasks.registry import get_task_definition
from locograsp.tasks.task import Task
from locograsp.utils.config import apply_overrides


def select_given_options(**options: Any) -> dict[str, Any]:
    """Return the task-specific options that the user gave: those that are neither None nor False."""
    return {name: value for name, value in options.items() if value is not None and value is not False}


def make_protocol_environment(
    policy: Policy,
    num_worlds: int = 1,
    seed: int = 0,
    *,
    task_id: str | None = None,
    engine: str | SimConfig = "cpu",
    variant: str = "",
    options: Options | None = None,
    overrides: Overrides | None = None,
) -> Task:
    """Build an environment that runs the frozen modules of `policy`.

    Args:
        policy: It supplies the robot, the low level, the action term and any perception.
        num_worlds: The batch size.
        seed: The seed of the objects and the episodes.
        task_id: A registered task. By default it is the policy's own.
        engine: The physics engine, by name or as a config.
        variant: An installed subclass of the task's environment.
        options: The task-specific options, such as `objects`.
        overrides: Changes to the protocol. They are applied after it is scaled to the robot.
    """
    if num_worlds < 1:
        raise InputError(f"num_worlds is {num_worlds}; it must be at least 1")
    definition = get_task_definition(task_id or policy.task_id)
    sim = make_evaluation_sim(engine)
    modules = policy.get_environment_modules()
    definition.check_options(policy, options or {})
    config = apply_overrides(definition.make_protocol_config(policy.robot), overrides or {})
    arguments = definition.make_environment_arguments(policy.robot, options or {}, num_worlds, seed)
    return definition.make_environment(modules, config, sim, num_worlds, seed, variant, **arguments)
