"""The description of one episode that is recorded on video or shown in the live viewer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class EpisodeSpec:
    """The arguments from which a one-world task is built under its evaluation protocol.

    Attributes:
        seed: The seed of the episode.
        options: The task-specific options, by the names in `TaskDefinition.option_names`.
        overrides: Changes to the task's config, nested as its fields are.
    """

    seed: int
    options: Mapping[str, Any] = field(default_factory=dict)
    overrides: Mapping[str, Any] = field(default_factory=dict)
