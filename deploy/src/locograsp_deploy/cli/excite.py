"""The subcommand `excite`."""

from pathlib import Path

from locograsp_deploy.cli.session import open_session, request_confirmation, run_arm_task
from locograsp_deploy.common.console import print_line
from locograsp_deploy.control.command_limiter import make_excitation_limiter
from locograsp_deploy.errors import InputError
from locograsp_deploy.runtime.tasks.excitation import AMPLITUDE, DURATION_S, ExcitationTask, compute_gain_scale
from locograsp_deploy.setup import load_setup


def run_excite(robot: Path, yes: bool, record: Path) -> int | None:
    """Sweep the joints of the lying robot's arm, and record that in the directory `record`."""
    setup = load_setup(robot)
    motion = (
        f"unfold the arm and swing each joint over {2 * AMPLITUDE} rad for {DURATION_S:.0f} s, with the robot lying. "
        "Empty the gripper, keep 1 m clear, and hold the remote"
    )
    request_confirmation(setup, motion, is_confirmed=yes)
    with open_session(setup, record, make_excitation_limiter(setup.manifest)) as supervisor:
        run_arm_task(supervisor, ExcitationTask(), compute_gain_scale(setup.manifest))
    if supervisor.signal_number is not None:
        return supervisor.signal_number
    recorder = supervisor.recorder
    assert recorder is not None
    if recorder.error:
        raise InputError(recorder.error)
    print_line(f"Wrote {recorder.path}. Give it to `locograsp identify`, with --robot and --out.")
    return None
