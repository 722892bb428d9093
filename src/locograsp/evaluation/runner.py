"""Runs a high-level policy's episodes, each to its end."""

from typing import Protocol

import torch
from tqdm import tqdm

from locograsp.policies.policy import Policy
from locograsp.tasks.episodes import Episode
from locograsp.tasks.hierarchical_task import HierarchicalTask
from locograsp.tasks.sampling import find_true_indices
from locograsp.tasks.terminations import RUNNING
from locograsp.utils.devices import copy_to_device


class EpisodeObserver(Protocol):
    """Watches the episodes of an evaluation, for example to record them."""

    def start_task(self, task: HierarchicalTask) -> None:
        """Prepare for the episodes of `task`, before its reset."""

    def record_step(self) -> None:
        """Take note of the task's state before a step."""

    def finish_episode(self, world_index: int, episode: Episode) -> None:
        """Take note of an episode that the latest step has ended."""


@torch.no_grad()
def run_episodes(
    policy: Policy, task: HierarchicalTask, episode_count: int, observer: EpisodeObserver | None = None
) -> list[Episode]:
    """Return `episode_count` episodes, in the order of their start.

    Every episode that starts is finished, however long the others take. Counting only the first to finish would favor
    quick successes.
    """
    task.set_episode_count(episode_count)
    if observer:
        observer.start_task(task)
    actor = copy_to_device(policy, task.device).actor()
    step = task.reset()
    episodes: list[Episode] = []
    with tqdm(total=episode_count, unit=" episodes", leave=False, disable=None) as progress_bar:
        while len(episodes) < episode_count:
            if observer:
                observer.record_step()
            _, step = task.step_and_maybe_reset(actor(step))
            results = {name: values.cpu() for name, values in task.episode_results.items()}
            has_ended = (results["reason_code"] != RUNNING.code) & (results["episode"] < episode_count)
            for world_index in find_true_indices(has_ended).tolist():
                episode = task.get_episode({name: values[world_index].item() for name, values in results.items()})
                episodes.append(episode)
                if observer:
                    observer.finish_episode(world_index, episode)
                progress_bar.update()
    return sorted(episodes, key=lambda episode: episode.index)
