"""`locograsp emulate`."""

import threading
from collections.abc import Sequence
from pathlib import Path

from locograsp.cli.common import check_new_directory, check_output_file, write_json
from locograsp.emulator.episode_runner import EpisodeResult, count_successes, run_episode, summarize_results
from locograsp.emulator.faults import parse_fault
from locograsp.emulator.runtime_process import RuntimeProcess
from locograsp.emulator.server import Emulator, EmulatorOptions
from locograsp.emulator.session import EXPORT_DIRECTORY, EmulationSession
from locograsp.errors import InputError
from locograsp.evaluation.environments import select_given_options
from locograsp.policies.paths import RUNS_DIRECTORY
from locograsp.policies.serialization import load_policy
from locograsp.training.run_directory import create_run_directory

NO_SUCCESS_STATUS = 1


def run_emulate(
    system: str,
    policy: str | None,
    episodes: int | None,
    seed: int,
    lockstep: bool,
    board: bool,
    fault: list[str],
    out: Path | None,
    json: Path | None,
    **task_options: Path | float | bool | None,
) -> None:
    """Serve an emulated robot until Ctrl-C, or score the runtime on it in a number of `episodes`.

    Args:
        system: The system whose student is emulated.
        policy: A student of that system, or None for the shipped one.
        episodes: The number of episodes to run and score, or None to wait for the user's own runtime.
        seed: The seed of the scenes.
        lockstep: Whether time passes only as the runtime keeps up.
        board: Whether to set up the calibration board.
        fault: The faults to inject, each as `NAME@SECONDS`.
        out: The directory for the deployment file, the export and the recordings, or None for a new one.
        json: The file for the score, if any.
        **task_options: The task-specific options, each None or False unless it was given.
    """
    if json and not episodes:
        raise InputError("--json needs --episodes")
    if board and episodes:
        raise InputError("--board sets up no task to score; leave out --episodes")
    stage = f"{system}/student"
    loaded_policy = load_policy(policy or stage, stage)
    faults = [parse_fault(text) for text in fault]
    options = EmulatorOptions(lockstep, board, faults, select_given_options(**task_options))
    session = EmulationSession(loaded_policy, options, episodes or 1, seed)
    if out:
        check_new_directory(out)
    check_output_file(json)

    output_directory = out or create_run_directory(RUNS_DIRECTORY / "emulate" / system)
    print(f"Exporting {stage} to {output_directory / EXPORT_DIRECTORY}", flush=True)
    session.write_export(output_directory)
    if episodes:
        results = _run_episodes(session, episodes, output_directory)
        _report_score(results, output_directory, json)
    else:
        _serve_until_interrupted(session, output_directory)


def _print_scene(emulator: Emulator) -> None:
    print("\n".join(emulator.scene.describe_objects()), flush=True)


def _serve_until_interrupted(session: EmulationSession, output_directory: Path) -> None:
    with session.start_episode(0, output_directory) as (emulator, deployment_file):
        if emulator.options.board:
            command = "calibrate"
        else:
            command = "run"
            _print_scene(emulator)
        print(
            f"Listening on loopback until Ctrl-C. Elsewhere, run: locograsp-deploy {command} {deployment_file}",
            flush=True,
        )
        threading.Event().wait()


def _run_episodes(session: EmulationSession, episode_count: int, output_directory: Path) -> list[EpisodeResult]:
    is_verbose = episode_count == 1
    results = []
    for episode_index in range(episode_count):
        with session.start_episode(episode_index, output_directory) as (emulator, deployment_file):
            if is_verbose:
                _print_scene(emulator)
            with RuntimeProcess(deployment_file, print if is_verbose else None) as runtime:
                result = run_episode(emulator, runtime)
        outcome = result.outcome.replace("_", " ")
        print(f"Episode {episode_index + 1}: {outcome} after {result.duration_s:.1f} s", flush=True)
        results.append(result)
    return results


def _report_score(results: Sequence[EpisodeResult], output_directory: Path, json_path: Path | None) -> None:
    metrics = summarize_results(results)
    success_count = count_successes(results)
    low, high = metrics["interval95"]
    score = f"{success_count} of {len(results)} ({low:.0%} to {high:.0%})"
    print(f"Succeeded in {score}. Recordings are in {output_directory}")
    write_json(json_path, metrics)
    if not success_count:
        raise SystemExit(NO_SUCCESS_STATUS)
