"""The live viewer's controls for the place task's scene."""

from typing import override

import numpy as np

from locograsp.tasks.episode_spec import EpisodeSpec
from locograsp.tasks.place.objects import TARGET_CUBE_INDEX
from locograsp.tasks.place.options import select_config_options
from locograsp.tasks.place.task import PlaceTask
from locograsp.tasks.scene_editor import MovableObjectEditor, SceneControl, TextControl
from locograsp_deploy.common.instruction import parse_instruction


class PlaceSceneEditor(MovableObjectEditor[PlaceTask]):
    """Moves the target cube, and stores the instruction. Without an instruction, each episode samples one."""

    object_half_range = (2.0, 2.0)

    def set_instruction(self, sentence: str) -> None:
        """Use `sentence` from the next episode on. Raise InputError if it cannot be parsed."""
        self.options["instruction"] = str(parse_instruction(sentence))

    @override
    def make_episode_spec(self, seed: int) -> EpisodeSpec:
        return EpisodeSpec(seed, self.options, select_config_options(self.options))

    @override
    def list_controls(self) -> list[SceneControl]:
        initial_text = self.options.get("instruction", "")
        return [TextControl("Instruction", "Follow the instruction", initial_text, self.set_instruction)]

    @override
    def describe_goal(self) -> str:
        return str(self.task.get_instruction())

    @override
    def get_object_position(self) -> np.ndarray:
        return self.task.objects.poses_w[0, TARGET_CUBE_INDEX, :3].cpu().numpy().copy()

    @override
    def set_object_position(self, x: float, y: float) -> None:
        self.task.set_object_position(x, y)
