"""Composes a stage's base configuration from YAML files with Hydra, and scales it to the robot."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from omegaconf import DictConfig, OmegaConf

from locograsp.errors import InputError
from locograsp.robots import Robot, is_robot_file
from locograsp.robots.scaling import scale_config_to_robot
from locograsp.tasks.registry import get_stage_definition, list_stage_definitions
from locograsp.tasks.stages import StageDefinition
from locograsp.utils.config import build_config
from locograsp.utils.package_data import CONFIGS

CONFIG_GROUPS = ("stage", "experiment", "robot", "sim", "machine")
PER_STAGE_GROUPS = ("machine", "experiment")  # Each choice is a directory with one file for each stage.


def list_config_directories(stage: StageDefinition) -> list[Path]:
    """Return the directories that hold the YAML files of `stage`."""
    return [CONFIGS] if stage.config_directory is None else [CONFIGS, stage.config_directory]


def list_stage_files(group: str, stage: StageDefinition) -> dict[str, Path]:
    """Return the file that each choice of a per-stage `group` has for `stage`, by the name of the choice."""
    files = {}
    for directory in list_config_directories(stage):
        for path in sorted(directory.glob(f"{group}/*/{stage.name}.yaml")):
            choice = path.relative_to(directory / group).parts[0]
            files[choice] = path
    return files


def list_choices(group: str) -> list[str]:
    """Return the values that `group=` accepts for any stage."""
    stages = list_stage_definitions()
    if group == "stage":
        return [stage.name for stage in stages]
    if group in PER_STAGE_GROUPS:
        return sorted({choice for stage in stages for choice in list_stage_files(group, stage)})
    return sorted(path.stem for path in (CONFIGS / group).glob("*.yaml"))


def list_stages_with_choice(group: str, choice: str) -> list[str]:
    """Return the names of the stages that `choice` of a per-stage `group` has a file for."""
    return [stage.name for stage in list_stage_definitions() if choice in list_stage_files(group, stage)]


def compose_config(choices: Mapping[str, str]) -> dict[str, Any]:
    """Return the nested configuration that the `group=choice` arguments select. They must include `stage`."""
    stage = get_stage_definition(choices["stage"])
    selected = _select_group_files(stage, choices)
    robot_file = selected.pop("robot") if is_robot_file(selected.get("robot", "")) else None
    overrides = [f"{group}={choice}" for group, choice in selected.items()]
    if stage.config_directory is not None:
        search_path = json.dumps([f"file://{stage.config_directory.resolve()}"], ensure_ascii=False)
        overrides.append(f"hydra.searchpath={search_path}")
    with initialize_config_dir(str(CONFIGS), version_base="1.3"):
        config = _convert_to_dict(compose("train", overrides))
    config.setdefault("model", {})
    if robot_file is not None:
        config["model"]["robot"] = robot_file
    return config


def _select_group_files(stage: StageDefinition, choices: Mapping[str, str]) -> dict[str, str]:
    """Return the file of each group that applies to `stage`, relative to the group's directory."""
    selected = {group: choice for group, choice in choices.items() if group not in stage.ignored_groups}
    default_machine = "gpu" if choices.get("sim") == "warp" else "laptop"
    if default_machine in list_stage_files("machine", stage):
        selected.setdefault("machine", default_machine)
    for group in PER_STAGE_GROUPS:
        if group not in selected:
            continue
        choice = selected[group]
        if choice not in list_stage_files(group, stage):
            stage_names = " and ".join(list_stages_with_choice(group, choice))
            raise InputError(f"{group} {choice} has no {stage.name} recipe, only {stage_names}; leave it out")
        selected[group] = f"{choice}/{stage.name}"
    if not any((directory / f"stage/{stage.name}.yaml").is_file() for directory in list_config_directories(stage)):
        del selected["stage"]
    if stage.earlier_stages:  # The robot is that of the earlier stage.
        selected.pop("robot", None)
    return selected


def scale_config_sections(config: dict[str, Any], config_classes: Mapping[str, type], robot: Robot) -> dict[str, Any]:
    """Return `config` with the section at each dotted key of `config_classes` scaled to `robot`."""
    scaled_config = OmegaConf.create(config)
    for key, config_class in config_classes.items():
        values = _convert_to_dict(OmegaConf.select(scaled_config, key, default=OmegaConf.create()))
        section: Any = scale_config_to_robot(build_config(config_class, values), robot)
        OmegaConf.update(scaled_config, key, asdict(section), merge=False, force_add=True)
    return _convert_to_dict(scaled_config)


def _convert_to_dict(config: DictConfig) -> dict[str, Any]:
    container = OmegaConf.to_container(config)
    assert isinstance(container, dict)
    return {str(key): value for key, value in container.items()}
