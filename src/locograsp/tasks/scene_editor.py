"""The interface through which the live viewer reads and changes a task's scene.

A task declares its inputs as plain data, so it depends on no user interface library.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, override

import numpy as np

from locograsp.tasks.episode_spec import EpisodeSpec
from locograsp.tasks.hierarchical_task import HierarchicalTask
from locograsp.tasks.terminations import RUNNING, SUCCESS, TIME_OUT, TerminationReason


@dataclass(frozen=True)
class SliderControl:
    """A number that changes the present scene. If the attempt has ended, a change starts the next one.

    Attributes:
        label: The text beside the slider.
        limits: The minimum and the maximum.
        get_value: Returns the present value. It is called after every step.
        set_value: Applies a new value.
    """

    label: str
    limits: tuple[float, float]
    get_value: Callable[[], float]
    set_value: Callable[[float], None]


@dataclass(frozen=True)
class DropdownControl:
    """A choice among names. A change starts a new episode.

    Attributes:
        label: The text beside the dropdown.
        choices: The names.
        get_value: Returns the present choice. It is called after every step.
        set_value: Stores a new choice for `SceneEditor.make_episode_spec`.
    """

    label: str
    choices: Sequence[str]
    get_value: Callable[[], str]
    set_value: Callable[[str], None]


@dataclass(frozen=True)
class TextControl:
    """A text box with a button. A submission starts a new episode, in which the policy acts.

    Attributes:
        label: The text above the box.
        button_label: The text on the button.
        initial_text: The initial content of the box.
        set_value: Stores the text for `SceneEditor.make_episode_spec`. If it raises InputError, the viewer shows the
            message and continues the present episode.
    """

    label: str
    button_label: str
    initial_text: str
    set_value: Callable[[str], None]


type SceneControl = SliderControl | DropdownControl | TextControl


class SceneEditor[TaskT: HierarchicalTask]:
    """Edits the only world of a task, and stores the choices that persist across episodes.

    This class has no controls, and works for any hierarchical task.

    Attributes:
        task: The task of the present episode. It exists from the first call of `attach_task`.
        options: The task-specific options that the user gave.
    """

    task: TaskT

    def __init__(self, options: Mapping[str, Any]) -> None:
        """Use `options` in every episode."""
        self.options = dict(options)

    def make_episode_spec(self, seed: int) -> EpisodeSpec:
        """Return the next episode, with the choices made so far."""
        return EpisodeSpec(seed, self.options)

    def attach_task(self, task: TaskT) -> None:
        """Edit `task`, which has just been reset, from now on."""
        self.task = task

    def list_controls(self) -> list[SceneControl]:
        """Return the task's own inputs, in the order in which they are shown."""
        return []

    def describe_goal(self) -> str:
        """Return one sentence that states the present episode's goal, or an empty string."""
        return ""

    def get_hint(self, reason: TerminationReason) -> str:
        """Return one sentence that says how to continue after `reason`, or an empty string."""
        return "" if reason == RUNNING else "Press New episode."


class MovableObjectEditor[TaskT: HierarchicalTask](SceneEditor[TaskT], ABC):
    """The editor of a scene with one target object, for which the viewer adds a drag handle and two sliders.

    Attributes:
        object_half_range: The limits of the magnitudes of the object's x and y, in the world frame, in m.
    """

    object_half_range: tuple[float, float]

    @abstractmethod
    def get_object_position(self) -> np.ndarray:
        """Return the target object's position in the world frame, `(3,)`, in m."""

    @abstractmethod
    def set_object_position(self, x: float, y: float) -> None:
        """Put the target object at rest at `x` and `y` of the world frame, in m."""

    @override
    def get_hint(self, reason: TerminationReason) -> str:
        if reason in (SUCCESS, TIME_OUT):
            return "Move the object to continue."
        return super().get_hint(reason)
