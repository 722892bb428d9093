"""The `locograsp fit` command."""

from collections.abc import Sequence

from locograsp.training.config.composition import list_choices
from locograsp.training.run import train_stage


def run_fit(args: Sequence[str]) -> None:
    """Train the stage that `args` name, or list the stages if they only ask for help."""
    if list(args) not in (["-h"], ["--help"]):
        train_stage(args)
        return
    print("usage: locograsp fit stage=STAGE [GROUP=NAME] [--trainer.* --model.* --data.*] [--ckpt_path FILE]")
    print("Groups: experiment, robot, sim, machine.")
    print(f"Stages: {', '.join(list_choices('stage'))}. Add --help after one to list its options.")
