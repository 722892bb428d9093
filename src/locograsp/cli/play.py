"""`locograsp play` and `locograsp demo`: episodes under the evaluation protocol, in the live viewer or on video."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from locograsp.cli.common import check_output_file
from locograsp.errors import InputError
from locograsp.evaluation.environments import select_given_options
from locograsp.policies.paths import get_shipped_policy_path
from locograsp.policies.policy import Policy
from locograsp.policies.serialization import load_policy
from locograsp.tasks.definition import Options
from locograsp.tasks.episode_spec import EpisodeSpec
from locograsp.tasks.registry import get_task_definition, list_system_stages
from locograsp.visualization.stepping import make_episode_task
from locograsp.visualization.video import check_video_path, render_episode, write_video
from locograsp.visualization.viewer.session import create_session

DEFAULT_EPISODE_COUNT = 3


def run_play(
    policy: str,
    episodes: int | None,
    seed: int,
    sim: str,
    video: Path | None,
    host: str,
    port: int,
    **task_options: str | Path | None,
) -> None:
    """Serve the live viewer until it is interrupted, or record a video.

    Args:
        policy: A shipped policy's name, a run directory or a policy file.
        episodes: The number of episodes in the video, or None for the default.
        seed: The seed of the first episode. Each further episode increments it.
        sim: The name of the physics engine.
        video: The video file, or None for the live viewer.
        host: The address at which the viewer listens.
        port: The viewer's port. If it is in use, the next free one is taken.
        **task_options: The task-specific options. Those that the user did not give are None.
    """
    loaded_policy = load_policy(policy)
    loaded_policy.get_environment_modules()  # This raises InputError for a policy that controls no robot.
    options = select_given_options(**task_options)
    if video is None:
        if episodes is not None:
            raise InputError("--episodes counts recorded episodes; add --video FILE, or leave it out for the viewer")
        _serve_viewer(loaded_policy, options, seed, sim, host, port)
        return
    definition = get_task_definition(loaded_policy.task_id)
    definition.check_options(loaded_policy, options)
    _check_video_file(video)
    seeds = range(seed, seed + (episodes or DEFAULT_EPISODE_COUNT))
    _record_episodes(loaded_policy, definition.presenter.plan_episodes(loaded_policy.robot, options, seeds), video, sim)


def run_demo(system: str, video: Path) -> None:
    """Record the demo episodes of the shipped policy of the last stage of `system` to the file `video`."""
    last_stage = list_system_stages(system)[-1]
    policy = load_policy(get_shipped_policy_path(last_stage))
    _check_video_file(video)
    _record_episodes(policy, get_task_definition(policy.task_id).presenter.plan_demo_episodes(policy.robot), video)


def _check_video_file(path: Path) -> None:
    check_video_path(path)
    check_output_file(path)


def _record_episodes(policy: Policy, specs: Sequence[EpisodeSpec], path: Path, engine: str = "cpu") -> None:
    """Write all episodes to one video file, and print each result as its episode ends."""
    presenter = get_task_definition(policy.task_id).presenter

    def render_frames() -> Iterator[Image.Image]:
        for spec in specs:
            task = make_episode_task(policy, policy.task_id, spec, engine)
            yield from render_episode(task, policy)
            print(presenter.describe_result(task), flush=True)

    write_video(path, render_frames())
    print(f"Wrote {path}")


def _serve_viewer(policy: Policy, options: Options, seed: int, engine: str, host: str, port: int) -> None:
    from locograsp.visualization.viewer.gui import Viewer  # viser is slow to import

    viewer = Viewer(create_session(policy, options, seed, engine), host, port)
    print(f"Open {viewer.url}. Ctrl-C ends it.", flush=True)
    viewer.run_server()
