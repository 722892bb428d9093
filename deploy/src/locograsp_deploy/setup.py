"""A deployment file and its export, validated against each other. Nothing here opens a socket or a device."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from locograsp_deploy.address import Address
from locograsp_deploy.common.config_schema import (
    CAMERA_MASKS_MODEL,
    DOCUMENTATION_PATH,
    DeploymentConfig,
    read_deployment_config,
)
from locograsp_deploy.common.constants import LEG_JOINT_COUNT
from locograsp_deploy.common.manifest import JointSpec, Manifest
from locograsp_deploy.common.onnx_model import read_manifest
from locograsp_deploy.common.yaml_file import convert_to_schema
from locograsp_deploy.drivers import Driver, load_driver
from locograsp_deploy.errors import InputError, make_unknown_choice_error

ROBOT_PARTS = ("legs", "arm")


@dataclass(frozen=True)
class DeploymentSetup:
    """All that the runtime knows about a robot before it connects.

    Attributes:
        path: The deployment file.
        config: Its contents.
        manifest: The manifest of the export that it names.
    """

    path: Path
    config: DeploymentConfig
    manifest: Manifest

    @property
    def is_lockstep(self) -> bool:
        """Whether an emulator's clock replaces the wall clock."""
        return self.config.clock is not None

    @property
    def uses_tracker(self) -> bool:
        """Whether the student needs masks that the cameras do not supply."""
        return self.manifest.needs_masks and self.config.tracker.model != CAMERA_MASKS_MODEL

    def driver(self, part: str) -> Driver:
        """Return a new driver, not yet open, for `part`, which is "legs" or "arm"."""
        if part == "legs":
            settings = dict(self.config.legs)
            machine = self.manifest.legs
            joints = self.manifest.joints[:LEG_JOINT_COUNT]
        elif part == "arm":
            settings = dict(self.config.arm)
            machine = self.manifest.arm
            joints = self.manifest.joints[LEG_JOINT_COUNT:]
        else:
            raise make_unknown_choice_error("part", part, ROBOT_PARTS)

        driver_name = str(settings.pop("driver", "")).lower()
        driver_class = load_driver(driver_name)
        if driver_class.machine != machine:
            raise InputError(
                f"{self.path}: {part}.driver={driver_name!r} supports the machine {driver_class.machine!r}, "
                f"but the export has {part}={machine!r}; change the driver, or export a policy for that machine"
            )
        joint_names = tuple(joint.joint for joint in joints)
        if driver_class.names != joint_names:
            raise InputError(
                f"{self.path}: {part}.driver={driver_name!r} has names={driver_class.names}; "
                f"it must have the export's joints in the export's order, {joint_names}"
            )
        source = f"{self.path}, under {part}"
        driver_settings: object = convert_to_schema(
            settings, driver_class.Settings, source, DOCUMENTATION_PATH, self.path.parent
        )
        return driver_class(driver_settings, _intersect_joint_ranges(joints, driver_class))

    def get_non_loopback_addresses(self) -> list[Address]:
        """Return the addresses of the drivers, the servers and the clock that are not on loopback."""
        addresses = [self.driver(part).address for part in ROBOT_PARTS]
        addresses += [self.config.policy.address, self.config.tracker.address, self.config.clock]
        return [address for address in addresses if address is not None and not address.loopback]


def load_setup(path: Path) -> DeploymentSetup:
    """Read the deployment file at `path` and its export's manifest. Raise `InputError` unless they are consistent."""
    config = read_deployment_config(path)
    manifest = read_manifest(config.export)
    if manifest.robot != config.robot.lower():
        raise InputError(
            f"{config.export} is for {manifest.robot}, and {path} for {config.robot}; export that robot's policy"
        )
    setup = DeploymentSetup(path, config, manifest)
    non_loopback_addresses = setup.get_non_loopback_addresses()  # This also validates both drivers' settings.
    _check_cameras(setup)
    _check_service_keys(setup)
    has_real_camera = any(camera.serial for camera in config.cameras.values())
    if setup.is_lockstep and (non_loopback_addresses or has_real_camera):
        raise InputError(f"{path}: `clock` is for the emulator, and this file names real devices; remove it")
    return setup


def _intersect_joint_ranges(joints: tuple[JointSpec, ...], driver_class: type[Driver]) -> tuple[JointSpec, ...]:
    """Return `joints`, each with the intersection of its range in the export and its range on the machine."""
    narrowed_joints = []
    for joint, (machine_low, machine_high) in zip(joints, driver_class.ranges, strict=True):
        export_low, export_high = joint.range
        joint_range = (max(export_low, machine_low), min(export_high, machine_high))
        narrowed_joints.append(msgspec.structs.replace(joint, range=joint_range))
    return tuple(narrowed_joints)


def _check_cameras(setup: DeploymentSetup) -> None:
    cameras = setup.config.cameras
    if not cameras and not setup.manifest.has_student:
        return
    expected_names = {camera.name for camera in setup.manifest.cameras}
    if set(cameras) != expected_names:
        raise InputError(f"{setup.path} must name exactly these cameras: {', '.join(sorted(expected_names))}")
    sources = [camera.serial or camera.address for camera in cameras.values()]
    for source in sources:
        if sources.count(source) > 1:
            raise InputError(f"{setup.path} gives two cameras the same serial or address, {source}; give each its own")


def _check_service_keys(setup: DeploymentSetup) -> None:
    for name, service in (("policy", setup.config.policy), ("tracker", setup.config.tracker)):
        if service.address is not None and not service.address.loopback and service.keys is None:
            raise InputError(
                f"{setup.path}: {name}.address={service.address} is off loopback, so it needs `keys`; "
                "`locograsp-deploy keys DIR` makes them"
            )
