"""The subcommands and flags of `locograsp-deploy`.

Each subcommand names its handler. That function takes the flags as keyword arguments, and returns the number of the
signal that ended it, or None.
"""

import argparse
from pathlib import Path

from locograsp_deploy import __version__
from locograsp_deploy.address import MAX_PORT
from locograsp_deploy.common.arguments import ArgumentParser, make_integer_parser
from locograsp_deploy.common.config_schema import DEFAULT_TRACKER_MODEL

DEFAULT_RECORDING_DIRECTORY = Path("runs/deploy")
DEFAULT_PAGE_PORT = 8600
DEFAULT_SERVER_ADDRESS = "127.0.0.1:5601"


def build_parser() -> ArgumentParser:
    """Return the parser of `locograsp-deploy`."""
    parser = ArgumentParser(prog="locograsp-deploy", description="Run an exported policy on the robot.")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_subcommand(name: str, handler: str, summary: str) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        subparser.set_defaults(handler=f"locograsp_deploy.cli.{handler}")
        return subparser

    summary = "Verify the export, links, cameras and latencies, without moving anything."
    _add_robot_arguments(add_subcommand("check", "robot_commands:run_check", summary))

    summary = "Find each camera's pose from a printed board. The arm moves."
    calibrate = add_subcommand("calibrate", "calibrate:run_calibrate", summary)
    _add_robot_arguments(calibrate, is_robot_optional=True)
    _add_record_argument(calibrate)
    calibrate.add_argument("--board", type=Path, metavar="FILE.pdf", help="only write the board to print")

    summary = "Sweep the arm's joints with the robot lying, and record that for `locograsp identify`."
    excite = add_subcommand("excite", "excite:run_excite", summary)
    _add_robot_arguments(excite)
    _add_record_argument(excite)

    summary = "Stand the robot up, and take tasks from a page, a program or the remote."
    run = add_subcommand("run", "robot_commands:run_run", summary)
    _add_robot_arguments(run)
    _add_record_argument(run)
    run.add_argument(
        "--port",
        type=make_integer_parser(0, MAX_PORT),
        default=DEFAULT_PAGE_PORT,
        help="the operator page's port; 0 selects any free one; default: %(default)s",
    )
    run.add_argument("--keyboard", action="store_true", help="also drive the robot from this terminal")

    summary = "Lower a robot that was left standing, and fold its arm."
    _add_robot_arguments(add_subcommand("sit", "robot_commands:run_sit", summary))

    summary = "Run the student or the tracker for a robot, which may be on another computer."
    _add_serve_arguments(add_subcommand("serve", "server_commands:run_serve", summary))

    keys = add_subcommand("keys", "server_commands:run_keys", "Make the keys for a robot and its servers.")
    keys.add_argument("directory", type=Path, help="the new directory to write")
    return parser


def _add_robot_arguments(parser: argparse.ArgumentParser, is_robot_optional: bool = False) -> None:
    parser.add_argument("robot", type=Path, nargs="?" if is_robot_optional else None, help="the deployment file")
    parser.add_argument("--yes", action="store_true", help="confirm here, instead of at the prompt")


def _add_record_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--record",
        type=Path,
        default=DEFAULT_RECORDING_DIRECTORY,
        metavar="DIR",
        help="the directory for the recording; default: %(default)s",
    )


def _add_serve_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("export", type=Path, nargs="?", help="the export directory whose student to serve")
    parser.add_argument(
        "--tracker", nargs="?", const=DEFAULT_TRACKER_MODEL, metavar="MODEL", help="serve SAM 2.1 instead"
    )
    parser.add_argument(
        "--listen", default=DEFAULT_SERVER_ADDRESS, metavar="IP:PORT", help="where to listen; default: %(default)s"
    )
    parser.add_argument("--keys", type=Path, metavar="DIR", help="the keys, which any address off loopback requires")
