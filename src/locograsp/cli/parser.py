"""The arguments of the `locograsp` command. This module imports no heavy library, so that help is instant."""

import argparse
from importlib.metadata import version
from pathlib import Path
from typing import Any

from locograsp.policies.paths import RUNS_DIRECTORY
from locograsp_deploy.common.arguments import ArgumentParser, make_integer_parser

DEFAULT_SYSTEM = "vbc"
MAX_EPISODES = 100_000
MAX_EMULATED_EPISODES = 1000
MAX_SEED = 999_999
MAX_WORLDS = 65_536
MAX_PORT = 65_535
MAX_POSE_NUMBER = 99
POLICY_HELP = "a shipped policy's name such as vbc/student, a run directory, or a policy file"
SYSTEM_HELP = "vbc, slim, or a system from an installed package"
OBJECTS_HELP = "a directory of meshes, or one from `objects add` (default: generated objects)"
PER_FILE_HELP = "one value for all files, or one for each (default: %(default)s)"


def build_parser() -> ArgumentParser:
    """Return the parser. Each command sets `handler`, the name of its function as `module:function` in this package."""
    parser = ArgumentParser(prog="locograsp", description="Teach a robot dog with an arm to pick things up.")
    parser.add_argument("--version", action="version", version=version("locograsp"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    _add_demo_command(commands)
    _add_training_commands(commands)
    _add_eval_command(commands)
    _add_play_command(commands)
    _add_export_command(commands)
    _add_objects_command(commands)
    _add_robot_command(commands)
    _add_emulate_command(commands)
    _add_replay_command(commands)
    _add_identify_command(commands)
    _add_bench_command(commands)
    return parser


def _add_command(
    commands: Any, name: str, handler: str, summary: str, add_help: bool = True
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary, add_help=add_help, allow_abbrev=False)
    parser.set_defaults(handler=handler)
    return parser


def _add_seed_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=make_integer_parser(0, MAX_SEED), default=0, help="the seed of the episodes")


def _add_episode_arguments(parser: argparse.ArgumentParser, default_episodes: str) -> None:
    parser.add_argument("policy", help=POLICY_HELP)
    parser.add_argument("--objects", type=Path, metavar="DIR", help=OBJECTS_HELP)
    parser.add_argument("--episodes", type=make_integer_parser(1, MAX_EPISODES), help=f"default: {default_episodes}")
    _add_seed_argument(parser)
    parser.add_argument("--sim", default="cpu", metavar="ENGINE", help="cpu, warp, warp_cpu, isaacgym or motrix")
    parser.add_argument("--layout", help="SLIM: the layout of the objects, standard or cluttered")
    parser.add_argument("--renderer", help="SLIM: the renderer of the student's images, raster or opengl")


def _add_demo_command(commands: Any) -> None:
    parser = _add_command(commands, "demo", "play:run_demo", "Record a video of a few episodes of a shipped student.")
    parser.add_argument("--system", default=DEFAULT_SYSTEM, help="vbc or slim (default: %(default)s)")
    parser.add_argument("--video", type=Path, default=Path("demo.mp4"), metavar="FILE", help="an .mp4 or .gif file")


def _add_training_commands(commands: Any) -> None:
    fit_summary = "Train one stage: fit stage=vbc/teacher [experiment=paper] [--model.lr=1e-4]"
    _add_command(commands, "fit", "fit:run_fit", fit_summary, add_help=False)
    train_summary = "Train every stage of a system, or continue that. Other arguments go to each `fit`."
    parser = _add_command(commands, "train", "train:run_train", train_summary)
    parser.add_argument("--system", default=DEFAULT_SYSTEM, help=f"{SYSTEM_HELP} (default: %(default)s)")
    parser.add_argument("--runs", type=Path, default=RUNS_DIRECTORY, metavar="DIR", help="the directory of all runs")
    parser.add_argument("--restart", action="store_true", help="leave an unfinished pipeline as it is, and start anew")


def _add_eval_command(commands: Any) -> None:
    parser = _add_command(commands, "eval", "evaluate:run_eval", "Score a policy by its task's fixed protocol.")
    _add_episode_arguments(parser, "500 for a low level, 200 for SLIM, 100 per object of a directory, else 512")
    parser.add_argument("--scenario", help="SLIM: plain, or a harder task: regrasp, chain or shapes")
    parser.add_argument("--simplified", action="store_true", help="VBC: flat ground and one friction, for any engine")
    parser.add_argument("--stress", nargs="*", metavar="CONDITION", help="score under these harder conditions, or all")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every metric to this file")
    parser.add_argument("--report", type=Path, metavar="DIR", help="also write a page with charts and video clips")


def _add_play_command(commands: Any) -> None:
    parser = _add_command(commands, "play", "play:run_play", "Watch and drive a policy in a browser, or record it.")
    _add_episode_arguments(parser, "3, with --video")
    parser.add_argument("--host", default="127.0.0.1", help="the viewer has no password (default: %(default)s)")
    parser.add_argument("--port", type=make_integer_parser(1, MAX_PORT), default=8080, help="or the next free port")
    parser.add_argument("--instruction", metavar="TEXT", help='SLIM: such as "Drop the red cube into the blue basket"')
    parser.add_argument("--video", type=Path, metavar="FILE", help="record an .mp4 or .gif file instead")


def _add_export_command(commands: Any) -> None:
    parser = _add_command(commands, "export", "export:run_export", "Write a policy's controllers as ONNX graphs.")
    parser.add_argument("policy", help=POLICY_HELP)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty directory")


def _add_objects_command(commands: Any) -> None:
    summary = "Import meshes into an object directory: objects add FILE... --to DIR"
    parser = _add_command(commands, "objects", "objects:run_objects_add", summary)
    parser.add_argument("action", choices=["add"])
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="OBJ, STL, PLY or GLB files")
    parser.add_argument(
        "--to", type=Path, required=True, metavar="DIR", help="a new directory, or one with objects.csv"
    )
    parser.add_argument("--units", choices=["m", "cm", "mm", "in"], default="m", help="the files' unit (default: m)")
    parser.add_argument("--mass", type=float, nargs="+", default=[0.1], metavar="KG", help=PER_FILE_HELP)
    parser.add_argument("--category", nargs="+", default=["other"], help=PER_FILE_HELP)
    pose_number = make_integer_parser(1, MAX_POSE_NUMBER)
    parser.add_argument("--rest", type=pose_number, nargs="+", default=[1], metavar="POSE", help=PER_FILE_HELP)
    parser.add_argument("--robot", default="b1_z1", help="the robot whose gripper must span them: a name or a file")


def _add_robot_command(commands: Any) -> None:
    summary = "Load a robot file, and test whether the robot stands: robot check FILE"
    parser = _add_command(commands, "robot", "robot:run_robot_check", summary)
    parser.add_argument("action", choices=["check"])
    parser.add_argument("file", metavar="FILE", help="a robot file, or a built-in robot's name")
    parser.add_argument("--picture", type=Path, metavar="FILE.png", help="default: named after the robot")


def _add_emulate_command(commands: Any) -> None:
    summary = "Simulate a robot behind its real wire protocols, on loopback."
    parser = _add_command(commands, "emulate", "emulate:run_emulate", summary)
    parser.add_argument("system", help=SYSTEM_HELP)
    episode_count = make_integer_parser(1, MAX_EMULATED_EPISODES)
    parser.add_argument("--episodes", type=episode_count, help="also run locograsp-deploy this often, and score it")
    parser.add_argument("--policy", help="a student (default: the shipped one)")
    parser.add_argument("--objects", type=Path, metavar="DIR", help=OBJECTS_HELP)
    _add_seed_argument(parser)
    parser.add_argument("--lockstep", action="store_true", help="advance time only as fast as the runtime keeps up")
    parser.add_argument("--tracker", action="store_true", help="VBC: have SAM 2.1 make the masks")
    parser.add_argument("--table", type=float, metavar="M", help="VBC: the table's height, where 0 is the floor")
    parser.add_argument("--board", action="store_true", help="set up the calibration board instead of a task")
    fault_help = "inject a fault this long after the first packet"
    parser.add_argument("--fault", action="append", default=[], metavar="NAME@SECONDS", help=fault_help)
    parser.add_argument("--out", type=Path, metavar="DIR", help="a directory for the deployment file and recordings")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the score to this file")


def _add_replay_command(commands: Any) -> None:
    summary = "Compare a recorded run with simulation, and with the ranges of training."
    parser = _add_command(commands, "replay", "replay:run_replay", summary)
    parser.add_argument("recording", type=Path, metavar="RUN.mcap")
    parser.add_argument("--policy", help="the policy that was exported (default: the shipped one)")
    parser.add_argument("--out", type=Path, metavar="FILE.png", help="the plot (default: beside the recording)")


def _add_identify_command(commands: Any) -> None:
    summary = "Fit each joint's armature, damping, dry friction and delay to a log of the real robot."
    parser = _add_command(commands, "identify", "identify:run_identify", summary)
    parser.add_argument("log", type=Path, metavar="LOG", help="a CSV log, or a recording of `locograsp-deploy excite`")
    robot_help = "a built-in robot, a robot file, or a URDF or MJCF"
    parser.add_argument("--robot", required=True, metavar="NAME|FILE", help=robot_help)
    parser.add_argument(
        "--validate", type=Path, metavar="LOG", help="score on this log (default: the last 30%% of LOG)"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.yaml", help="a plot is written beside it")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the errors to this file")


def _add_bench_command(commands: Any) -> None:
    parser = _add_command(commands, "bench", "bench:run_bench", "Time the hot paths against their baselines.")
    parser.add_argument("--only", metavar="CASE", help="low_level_train, ppo_update, pick_step, rgb, ...")
    parser.add_argument("--worlds", type=make_integer_parser(1, MAX_WORLDS), help="default: each case's own number")
    without_help = "turn these off, as on a computer that lacks them"
    parser.add_argument("--without", nargs="+", choices=["compile", "bfloat16"], default=[], help=without_help)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results to this file")
