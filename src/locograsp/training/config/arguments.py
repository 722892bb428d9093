"""Splits the arguments of `fit` into Hydra's `group=choice` arguments and LightningCLI's flags."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.robots import is_robot_file
from locograsp.training.config.composition import CONFIG_GROUPS, list_choices
from locograsp_deploy.common.arguments import ArgumentParser


@dataclass(frozen=True)
class FitArguments:
    """The arguments of `fit`.

    Attributes:
        choices: The `group=choice` arguments.
        flags: The other arguments, in order.
    """

    choices: dict[str, str]
    flags: list[str]

    def find_checkpoint_path(self) -> Path | None:
        """Return the value of `--ckpt_path`, if it is given."""
        parser = ArgumentParser(prog="locograsp fit", add_help=False, allow_abbrev=False)
        parser.add_argument("--ckpt_path", type=Path)
        options, _ = parser.parse_known_args(self.flags)
        return options.ckpt_path


def split_arguments(args: Sequence[str]) -> FitArguments:
    """Split `args`, and check that each `group=choice` exists."""
    choices: dict[str, str] = {}
    flags = []
    expects_value = False
    for argument in args:
        is_flag = argument.startswith("-")
        if is_flag or expects_value:
            flags.append(argument)
        else:
            group, choice = _parse_choice(argument)
            if choices.setdefault(group, choice) != choice:
                raise InputError(f"{group}={choices[group]} and {argument} conflict; give only one")
        expects_value = is_flag and "=" not in argument
    return FitArguments(choices, flags)


def _parse_choice(argument: str) -> tuple[str, str]:
    group, _, choice = argument.partition("=")
    if group not in CONFIG_GROUPS:
        error = make_unknown_choice_error("choice", argument, [f"{name}=..." for name in CONFIG_GROUPS])
        raise InputError(f"{error}; flags start with --")
    if group == "robot" and is_robot_file(choice):
        return group, choice
    accepted_choices = list_choices(group)
    if choice not in accepted_choices:
        raise make_unknown_choice_error(group, choice, accepted_choices)
    return group, choice
