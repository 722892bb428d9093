"""The measured poses of the cameras, and the YAML file that `calibrate` stores them in."""

from pathlib import Path
from typing import Self

import msgspec
import numpy as np
import yaml

from locograsp_deploy.common.config_schema import DOCUMENTATION_PATH
from locograsp_deploy.common.files import write_atomically
from locograsp_deploy.common.manifest import Vector3
from locograsp_deploy.common.yaml_file import Section, read_yaml
from locograsp_deploy.perception.geometry import compute_rpy, make_transform

STORED_DECIMALS = 6


class CameraExtrinsics(Section, frozen=True):
    """A camera's pose in the frame of the body that carries it.

    Attributes:
        pos: The camera's position, in m.
        rpy: Its roll, pitch and yaw, in rad.
        serial: The serial number of the camera that was measured, or an empty string if it has none.
    """

    pos: Vector3
    rpy: Vector3
    serial: str = ""

    @classmethod
    def from_transform(cls, transform: np.ndarray, serial: str | None = None) -> Self:
        """Return the extrinsics of a 4x4 `transform`, rounded to `STORED_DECIMALS`."""
        pos = transform[:3, 3].round(STORED_DECIMALS)
        rpy = np.round(compute_rpy(transform), STORED_DECIMALS)
        return cls(tuple(pos.tolist()), tuple(rpy.tolist()), serial or "")

    def to_transform(self) -> np.ndarray:
        """Return the pose as a 4x4 transform."""
        return make_transform(self.pos, self.rpy)


def read_extrinsics(path: Path) -> dict[str, CameraExtrinsics]:
    """Return the extrinsics in the file at `path`, by camera name."""
    return read_yaml(path, dict[str, CameraExtrinsics], DOCUMENTATION_PATH)


def write_extrinsics(path: Path, extrinsics: dict[str, CameraExtrinsics]) -> None:
    """Replace the file at `path` with `extrinsics`, which are keyed by camera name."""
    text = yaml.safe_dump(msgspec.to_builtins(extrinsics), default_flow_style=None)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text)
