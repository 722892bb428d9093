"""The schema of the user's deployment file: which robot it is, where its parts listen, and which export it runs."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Self, override

import msgspec
from msgspec import Meta

from locograsp_deploy.address import Address
from locograsp_deploy.common.yaml_file import Section, read_yaml

DOCUMENTATION_PATH = "docs/deploy.md"
DEFAULT_TRACKER_MODEL = "facebook/sam2.1-hiera-tiny"
CAMERA_MASKS_MODEL = "camera"  # As `tracker.model`, it means that the camera frames bring their own masks.


class ServiceConfig(Section, frozen=True):
    """The connection to a `locograsp-deploy serve`.

    Attributes:
        address: Where the server listens. If None, the runtime starts its own.
        keys: The directory that `locograsp-deploy keys` wrote. It is required off loopback.
    """

    address: Address | None = None
    keys: Path | None = None


class TrackerConfig(ServiceConfig, frozen=True):
    """The mask tracker's server and model.

    Attributes:
        model: A Hugging Face model name, a directory, or `CAMERA_MASKS_MODEL`.
    """

    model: str = DEFAULT_TRACKER_MODEL


class CameraSourceConfig(Section, frozen=True):
    """The source of one camera's frames. Exactly one of `serial` and `address` is set.

    Attributes:
        serial: The serial number of a RealSense camera.
        address: The loopback address of a frame server, such as the emulator.
        width: The frames' width, in pixels. At the default size a D435 has its shortest minimum range.
        height: The frames' height, in pixels.
    """

    serial: Annotated[str, Meta(pattern=r"^[0-9]+$")] | None = None
    address: Address | None = None
    width: Annotated[int, Meta(ge=64, le=1280)] = 424
    height: Annotated[int, Meta(ge=36, le=720)] = 240

    def __post_init__(self) -> None:
        """Validate the combination of `serial` and `address`."""
        if (self.serial is None) == (self.address is None):
            raise ValueError("a camera needs either a serial or a loopback address")
        if self.address is not None and not self.address.loopback:
            raise ValueError(f"a camera's address must be on loopback, got {self.address}")


class FaultThresholds(Section, frozen=True):
    """The thresholds of three faults. Their accepted ranges keep a user from disabling any of them.

    Attributes:
        tilt_rad: The trunk's largest roll or pitch.
        temperature_c: The motor temperature at which the robot sits down.
        battery_percent: The battery charge at which the robot sits down.
    """

    tilt_rad: Annotated[float, Meta(ge=0.3, le=0.8)] = 0.7
    temperature_c: Annotated[float, Meta(ge=30, le=80)] = 70.0
    battery_percent: Annotated[float, Meta(ge=5, le=90)] = 15.0


class EmergencyStop(StrEnum):
    """The physical device that stops the robot, in any letter case. The runtime can monitor only `REMOTE`."""

    REMOTE = "remote"
    EXTERNAL = "external"

    @classmethod
    @override
    def _missing_(cls, value: object) -> Self | None:
        for member in cls:
            if member.value == str(value).lower():
                return member
        return None


class DeploymentConfig(Section, frozen=True):
    """The contents of a deployment file.

    Attributes:
        robot: The robot's name, which must match the export's.
        export: The directory that `locograsp export` wrote.
        legs: The key `driver`, and that driver's own settings.
        arm: The key `driver`, and that driver's own settings.
        cameras: The source of each camera, by the export's name for it.
        calibration: The file of measured camera poses.
        policy: The student's server.
        tracker: The mask tracker.
        limits: The thresholds of the faults.
        emergency_stop: The device that stops the robot.
        clock: The address of an emulator's clock, for a lock-step run.
        example_instruction: The instruction that the operator page offers as its example.
    """

    robot: str
    export: Path
    legs: dict[str, Any]
    arm: dict[str, Any]
    cameras: dict[str, CameraSourceConfig] = {}
    calibration: Path = Path("cameras.yaml")
    policy: ServiceConfig = ServiceConfig()
    tracker: TrackerConfig = TrackerConfig()
    limits: FaultThresholds = FaultThresholds()
    emergency_stop: EmergencyStop = EmergencyStop.REMOTE
    clock: Address | None = None
    example_instruction: str | None = None


def read_deployment_config(path: Path) -> DeploymentConfig:
    """Read the deployment file at `path`. All paths in the result are absolute, including the default `calibration`."""
    config = read_yaml(path, DeploymentConfig, DOCUMENTATION_PATH)
    return msgspec.structs.replace(config, calibration=path.parent.resolve() / config.calibration)
