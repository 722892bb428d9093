"""A series of emulated episodes that share one export and one output directory."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from locograsp.emulator.server import Emulator, EmulatorOptions, check_robot_is_emulated
from locograsp.export.onnx_export import export_policy
from locograsp.policies.policy import Policy
from locograsp.tasks.registry import get_task_definition

EXPORT_DIRECTORY = Path("export")  # within the output directory
SEED_STRIDE = 1000  # The emulator's seed is this times the user's seed, plus the episode's index.


class EmulationSession:
    """Plans the episodes of `emulate`. Its constructor checks all options, and writes nothing."""

    def __init__(self, policy: Policy, options: EmulatorOptions, episode_count: int, seed: int) -> None:
        """Plan `episode_count` episodes of the task of `policy`."""
        scene_class = get_task_definition(policy.task_id).get_emulated_scene_class()
        scene_class.check_options(policy, options.task_options)
        check_robot_is_emulated(policy.robot)
        torch.set_num_threads(1)  # The runtime needs the other cores.
        self._policy = policy
        self._options = options
        self._seed = seed
        self._episode_options = scene_class.plan_episodes(policy.robot, options.task_options, episode_count, seed)

    def write_export(self, output_directory: Path) -> None:
        """Export the policy to where the deployment files of `output_directory` expect it."""
        export_policy(self._policy, output_directory / EXPORT_DIRECTORY)

    @contextmanager
    def start_episode(self, episode_index: int, output_directory: Path) -> Iterator[tuple[Emulator, Path]]:
        """Run one episode's emulator, and yield it with the path of its deployment file in `output_directory`."""
        options = replace(self._options, task_options=self._episode_options[episode_index])
        with Emulator(self._policy, options, SEED_STRIDE * self._seed + episode_index) as emulator:
            yield emulator, emulator.write_deployment_file(output_directory, EXPORT_DIRECTORY)
