"""Finds task definitions by their id, and their stages by name. A definition is imported only when it is asked for."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.tasks.definition import TaskDefinition
from locograsp.tasks.stages import StageDefinition
from locograsp.utils.plugins import list_entry_points, load_entry_point

ENTRY_POINT_GROUP = "locograsp.task_definitions"


def list_builtin_task_ids() -> list[str]:
    """Return the ids of the built-in tasks. Each subpackage of `locograsp.tasks` is one."""
    return [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.ispkg]


def list_task_ids() -> list[str]:
    """Return the ids of the built-in tasks, and then those of installed packages."""
    return [*list_builtin_task_ids(), *list_entry_points(ENTRY_POINT_GROUP)]


@cache
def get_task_definition(task_id: str) -> TaskDefinition:
    """Return the definition of the built-in or installed task `task_id`."""
    builtin_ids = list_builtin_task_ids()
    if task_id in builtin_ids:
        return import_module(f"{__package__}.{task_id}.definition").DEFINITION
    definition = load_entry_point(ENTRY_POINT_GROUP, task_id, "task", builtin_ids)
    if not isinstance(definition, TaskDefinition) or definition.task_id != task_id:
        raise InputError(
            f"the entry point {task_id!r} of {ENTRY_POINT_GROUP} must be a TaskDefinition instance with that task_id"
        )
    return definition


def list_stage_definitions() -> list[StageDefinition]:
    """Return the stages of all tasks. Each comes after the earlier stages that it takes."""
    stages = {stage.name: stage for task_id in list_task_ids() for stage in get_task_definition(task_id).stages}
    ordered_stages: dict[str, StageDefinition] = {}

    def add_stage(stage: StageDefinition) -> None:
        for earlier_name in stage.earlier_stages.values():
            if earlier_name not in stages:
                raise InputError(f"the stage {stage.name} takes {earlier_name}, which no installed task lists")
            add_stage(stages[earlier_name])
        ordered_stages.setdefault(stage.name, stage)

    for stage in stages.values():
        add_stage(stage)
    return list(ordered_stages.values())


def get_stage_definition(name: str) -> StageDefinition:
    """Return the built-in or installed stage `name`, such as `system/student`."""
    for task_id in list_task_ids():
        for stage in get_task_definition(task_id).stages:
            if stage.name == name:
                return stage
    raise make_unknown_choice_error("stage", name, [stage.name for stage in list_stage_definitions()])


def list_systems() -> list[str]:
    """Return the names of the built-in and installed systems."""
    return list(dict.fromkeys(stage.system for stage in list_stage_definitions() if stage.is_in_pipeline))


def get_system_task_definition(system: str) -> TaskDefinition:
    """Return the definition of the task that the last stage of `system` trains for."""
    last_stage = get_stage_definition(list_system_stages(system)[-1])
    return get_task_definition(last_stage.task_id)


def list_system_stages(system: str) -> list[str]:
    """Return the full names of the stages that `train --system` runs, in order."""
    names = [stage.name for stage in list_stage_definitions() if stage.system == system and stage.is_in_pipeline]
    if not names:
        raise make_unknown_choice_error("system", system, list_systems())
    return names
