"""The identified dynamics of joints, and the YAML file that holds them."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import yaml
from msgspec import Meta, structs

from locograsp.errors import InputError, make_unknown_choice_error
from locograsp_deploy.common.files import write_atomically
from locograsp_deploy.common.yaml_file import Section, read_yaml

MAX_DELAY_S = 0.05
MAX_COEFFICIENT = 1e5
SIGNIFICANT_DIGITS = 4
Coefficient = Annotated[float, Meta(ge=0, le=MAX_COEFFICIENT)]


@dataclass(frozen=True)
class JointParameters:
    """The dynamics of one joint. A prismatic joint has kg, N and m in place of kg m², N m and rad.

    Policy files store these field names.

    Attributes:
        armature: The reflected inertia of the rotor, in kg m².
        damping: The viscous friction, in N m s/rad. It adds to the PD controller's velocity gain.
        friction: The dry friction, in N m.
        delay: The latency of the joint's target, in s.
    """

    armature: float
    damping: float
    friction: float
    delay: float


class _JointSection(Section, frozen=True):
    armature: Coefficient
    damping: Coefficient
    friction: Coefficient
    delay: Annotated[float, Meta(ge=0, le=MAX_DELAY_S)]


class _JointParameterFile(Section, frozen=True):
    joints: Annotated[dict[str, _JointSection], Meta(min_length=1)]


def _remove_joint_prefix(name: str) -> str:
    """Return a joint's name without a prefix such as `arm/`."""
    return name.rpartition("/")[2]


def _match_joint_name(name: str, joint_names: Collection[str]) -> str:
    """Return the one of `joint_names` that `name` refers to, in any letter case, and with or without its prefix."""
    exact_matches = [joint for joint in joint_names if joint.lower() == name.lower()]
    short_name = _remove_joint_prefix(name).lower()
    matches = exact_matches or [joint for joint in joint_names if _remove_joint_prefix(joint).lower() == short_name]
    if not matches:
        raise make_unknown_choice_error("joint", name, joint_names)
    if len(matches) > 1:
        raise InputError(f"the joint {name!r} could be {' or '.join(matches)}; give its whole name")
    return matches[0]


def map_to_model_joints[Value](
    values: Mapping[str, Value], joint_names: Collection[str], path: Path
) -> dict[str, Value]:
    """Return `values` with each key replaced by the one of `joint_names` that it means. Errors name the file `path`."""
    values_by_joint = {}
    for name, value in values.items():
        try:
            joint = _match_joint_name(name, joint_names)
        except InputError as error:
            raise InputError(f"{path}: {error}, or name another robot") from error
        if joint in values_by_joint:
            raise InputError(f"{path} has {joint} under two names; remove one")
        values_by_joint[joint] = value
    return values_by_joint


def read_joint_parameters(path: Path, joint_names: Collection[str]) -> dict[str, JointParameters]:
    """Read the file at `path`. The keys of the result are among `joint_names`."""
    sections = read_yaml(path, _JointParameterFile, "docs/identification.md").joints
    parameters = {name: JointParameters(**structs.asdict(section)) for name, section in sections.items()}
    return map_to_model_joints(parameters, joint_names, path)


def write_joint_parameters(path: Path, parameters: Mapping[str, JointParameters]) -> None:
    """Replace the file at `path`, atomically."""
    joints = {}
    for joint, values in parameters.items():
        joints[joint] = {key: float(f"{value:.{SIGNIFICANT_DIGITS}g}") for key, value in asdict(values).items()}
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(yaml.safe_dump({"joints": joints}, sort_keys=False, default_flow_style=None))
