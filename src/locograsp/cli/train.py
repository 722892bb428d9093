"""The `locograsp train` command."""

from pathlib import Path

from locograsp.training.config.hardware import MAX_PROCESSES
from locograsp.training.pipeline import train_system
from locograsp_deploy.common.arguments import ArgumentParser, make_integer_parser


def run_train(system: str, runs: Path, restart: bool, args: list[str]) -> None:
    """Train every stage of `system` under `runs`, or continue the latest pipeline there unless `restart` is set."""
    # The number of processes is no part of a recipe, so a pipeline may continue with another.
    parser = ArgumentParser(prog="locograsp train", add_help=False, allow_abbrev=False)
    parser.add_argument("--trainer.devices", dest="process_count", type=make_integer_parser(1, MAX_PROCESSES))
    options, stage_args = parser.parse_known_args(args)
    train_system(system, runs, restart, stage_args, options.process_count)
