"""Records a few episodes of an evaluation for its report: one success, and failures of each cause."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from locograsp.tasks.episodes import Episode
from locograsp.tasks.hierarchical_task import HierarchicalTask
from locograsp.tasks.presentation import SceneDescription, TaskPresenter

MAX_FAILURE_COUNT = 6
MAX_FAILURES_PER_CAUSE = 3


@dataclass(frozen=True)
class RecordedEpisode:
    """One episode, with all that is needed to render it again.

    Attributes:
        task: The task that ran it.
        episode: Its results.
        scene: The description of its scene.
        body_poses: The position (m) and quaternion of each body in the world frame, `(steps, bodies, 7)`, as float16.
        commands: Each field of the low level's command, `(steps, size)`, by its name.
    """

    task: HierarchicalTask
    episode: Episode
    scene: SceneDescription
    body_poses: np.ndarray
    commands: dict[str, np.ndarray]


class _RecordedStep(NamedTuple):
    """The fields of a `RecordedEpisode` at one step, with one row per world."""

    body_poses: np.ndarray
    commands: dict[str, np.ndarray]


class EpisodeRecorder:
    """An `EpisodeObserver` that buffers all running episodes, and keeps those that a report shows.

    Attributes:
        recorded_episodes: The episodes kept so far, from all tasks.
    """

    _task: HierarchicalTask  # It exists from the first call of `start_task`.

    def __init__(self, presenter: TaskPresenter) -> None:
        """Have `presenter` describe each episode's scene."""
        self.recorded_episodes: list[RecordedEpisode] = []
        self._presenter = presenter
        self._body_pose_fields: list[Tensor] = []
        self._steps: list[_RecordedStep] = []
        self._first_step_indices = np.zeros(0, int)  # into `_steps`, for each world's present episode
        self._scenes: dict[int, SceneDescription] = {}  # by world index

    def start_task(self, task: HierarchicalTask) -> None:
        """Prepare for the episodes of `task`, before its reset."""
        self._task = task
        self._body_pose_fields = [task.sim.get_data_field("xpos"), task.sim.get_data_field("xquat")]
        self._steps = []
        self._first_step_indices = np.zeros(task.sim.num_worlds, int)

    def record_step(self) -> None:
        """Buffer the body poses and commands of all worlds, before a step."""
        task = self._task
        for world_index in np.flatnonzero(self._first_step_indices == len(self._steps)).tolist():
            self._scenes[world_index] = self._presenter.describe_scene(task, world_index)
        body_poses = torch.cat(self._body_pose_fields, -1).half().cpu().numpy()
        command = task.action_term.get_command(task.high_level_state)
        commands = {name: values.cpu().numpy().copy() for name, values in command._asdict().items()}
        self._steps.append(_RecordedStep(body_poses, commands))
        self._discard_unneeded_steps()

    def finish_episode(self, world_index: int, episode: Episode) -> None:
        """Keep the episode that has just ended in `world_index`, unless there are enough like it."""
        if self._should_keep(episode):
            steps = self._steps[self._first_step_indices[world_index] :]
            body_poses = np.stack([step.body_poses[world_index] for step in steps])
            commands = {
                name: np.stack([step.commands[name][world_index] for step in steps]) for name in steps[0].commands
            }
            scene = self._scenes[world_index]
            self.recorded_episodes.append(RecordedEpisode(self._task, episode, scene, body_poses, commands))
        self._first_step_indices[world_index] = len(self._steps)

    def _discard_unneeded_steps(self) -> None:
        """Discard the steps before the start of the oldest running episode."""
        active_ids = self._task.find_active_worlds()
        assert active_ids is not None, "the task must have an episode count"
        discarded_count = self._first_step_indices[active_ids.cpu().numpy()].min()
        del self._steps[:discarded_count]
        self._first_step_indices -= discarded_count

    def _should_keep(self, episode: Episode) -> bool:
        kept_episodes = [recorded.episode for recorded in self.recorded_episodes]
        if episode.is_success:
            return not any(kept.is_success for kept in kept_episodes)
        counts = Counter(kept.failure_cause for kept in kept_episodes if not kept.is_success)
        return counts[episode.failure_cause] < MAX_FAILURES_PER_CAUSE and counts.total() < MAX_FAILURE_COUNT
