"""Rejects options that the rest of the configuration would leave without effect."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from locograsp.errors import InputError
from locograsp.policies.policy import PolicyConfig
from locograsp.tasks.stages import OptionValues, StageDefinition, UnusedOption
from locograsp.training.config.keys import flatten_config, is_under
from locograsp.training.config.options import TRAINER_KEYS
from locograsp.training.stages.base import RolloutStage, Stage


def check_trainer_options(changed_keys: Collection[str]) -> None:
    """Raise an InputError if a Trainer option that training does not support was changed."""
    for key in sorted(changed_keys):
        if key.startswith("trainer.") and not is_under(key, TRAINER_KEYS):
            raise InputError(f"--{key} is not supported by this training loop; omit it (--help lists the options)")


def find_unused_options(
    definition: StageDefinition, stage_class: type[Stage], values: OptionValues, in_pipeline: bool
) -> Iterator[UnusedOption]:
    """Yield the options that have no effect on a stage, given the other `values`.

    With `in_pipeline`, the same flags also go to the other stages of the system.
    """
    if str(values.get("data.sim.engine")).startswith("warp"):
        yield UnusedOption("data.sim.threads", "on Warp")
    else:
        yield UnusedOption("data.sim.max_contacts", "without sim=warp")
        yield UnusedOption("data.sim.max_constraints", "without sim=warp")
    if not issubclass(stage_class, RolloutStage) and values["videos"] and not in_pipeline:
        yield UnusedOption("videos", "on a stage without rollouts")
    yield from definition.unused_options
    yield from definition.setup_class.find_unused_options(values)
    yield from stage_class.find_unused_options(values)


def check_unused_options(unused_options: Iterator[UnusedOption], changed_keys: Collection[str]) -> None:
    """Raise an InputError if one of `changed_keys`, whose values the flags changed, is among `unused_options`."""
    for option in unused_options:
        for key in sorted(changed_keys):
            if is_under(key, [option.key]):
                raise InputError(f"--{key} has no effect {option.reason}; omit it")


def get_inherited_values(
    policy_config: PolicyConfig, field_names: Mapping[str, str], values: OptionValues, given_keys: Collection[str]
) -> dict[str, Any]:
    """Return the values that fine-tuning takes from the initial policy, and reject options that contradict them.

    Args:
        policy_config: The config of the policy that `--model.init` names.
        field_names: For each inherited argument of the stage, the field of `policy_config` that replaces it.
        values: The configuration, by dotted key.
        given_keys: The keys that the user set.
    """
    policy_values = asdict(policy_config)
    sections = {argument: policy_values[field_name] for argument, field_name in field_names.items()}
    inherited_values = flatten_config(sections, "model.")
    for key, value in inherited_values.items():
        if key in given_keys and values[key] != value:
            raise InputError(
                f"--{key} is {values[key]}, but fine-tuning keeps the value of --model.init, {value}; omit it"
            )
    return inherited_values
