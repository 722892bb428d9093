"""The interface of every policy."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from torch import Tensor, nn

from locograsp.control.actions import ActionTerm
from locograsp.control.low_level import LowLevelController
from locograsp.control.perception import Perception
from locograsp.control.types import State
from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.networks.pointnet import PointNet2
from locograsp.policies.actor import PolicyActor
from locograsp.policies.runtime import RuntimeController
from locograsp.robots import ROBOTS, Robot
from locograsp.robots.description import parse_robot_description
from locograsp.robots.joint_parameters import JointParameters

FINGERPRINT_LENGTH = 16  # hexadecimal digits


@dataclass
class CameraTolerance:
    """How far training displaced each camera from its nominal pose. The runtime refuses a camera that is further off.

    Args:
        shift_m: The half-width of the translation along each axis, in m.
        turn_rad: The half-width of the rotation about each axis, in rad.
    """

    shift_m: float
    turn_rad: float


@dataclass(kw_only=True)
class PolicyConfig:
    """What every policy file says about its policy. Each policy type adds its own fields in a subclass.

    Args:
        task_id: The registered task that the policy was trained for, and that evaluates it.
        stage: The training stage that made it, as `system/name`.
        robot: The robot's name.
        robot_description: The whole robot as JSON, or an empty string for a built-in robot.
        joint_parameters: The identified dynamics of some of the robot's joints, by name.
        camera_tolerance: The camera randomization of training, or None if the policy reads no camera.
    """

    task_id: str
    stage: str
    robot: str = "b1_z1"
    robot_description: str = ""
    joint_parameters: dict[str, JointParameters] = field(default_factory=dict)
    camera_tolerance: CameraTolerance | None = None


@dataclass(frozen=True)
class EnvironmentModules:
    """The modules that an environment runs between the physics and the actor. None of them is a high-level actor.

    Args:
        low_level: The 50 Hz whole-body controller.
        action_term: Converts high-level actions to the low level's commands, and computes `proprio`.
        perception: Converts camera frames to observation groups. Without it, no camera is rendered.
        shape_encoder: Computes the `shape_features` group. Without it, that group is left out.
        observe_shape: If false, privileged observations describe an object by its pose alone.
    """

    low_level: LowLevelController
    action_term: ActionTerm
    perception: Perception | None = None
    shape_encoder: PointNet2 | None = None
    observe_shape: bool = True

    @property
    def robot(self) -> Robot:
        """The robot that the controllers drive."""
        return self.low_level.robot


class Policy[ConfigT: PolicyConfig](nn.Module):
    """A trained stage, with the frozen earlier stages that it needs to act.

    A policy type sets the three class attributes and implements `compute_action`. A recurrent one also implements
    `create_initial_state`; rollouts, evaluation, the viewer and export then carry that state.

    Attributes:
        type_id: The name of the policy type in policy files and in the registry.
        config_class: The dataclass that the constructor takes.
        observation_keys: The observation groups that `compute_action` reads.
        training_metadata: The training config, step count and duration. It never affects how the policy acts.
    """

    type_id: ClassVar[str]
    config_class: ClassVar[type[PolicyConfig]]
    observation_keys: tuple[str, ...] = ()

    def __init__(self, config: ConfigT) -> None:
        """Build the policy with untrained weights."""
        super().__init__()
        self.config = config
        self.robot = _load_robot(config)
        self.training_metadata: dict[str, Any] = {}
        self._stored_fingerprints: dict[str, str] = {}

    @property
    def task_id(self) -> str:
        """The id of the registered task that evaluates this policy."""
        return self.config.task_id

    @property
    def stage(self) -> str:
        """The training stage that made this policy, as `system/name`."""
        return self.config.stage

    @property
    def system(self) -> str:
        """The system that the policy's stage belongs to."""
        return self.stage.partition("/")[0]

    @property
    def fingerprint(self) -> str:
        """An id of the weights, which keeps the graphs, servers and recordings of different policies apart."""
        digest = self._compute_weight_digest()
        return self._stored_fingerprints.get(digest, digest)

    def assign_fingerprint(self, fingerprint: str) -> None:
        """Report the `fingerprint` of the policy's file for as long as the weights stay as they are now."""
        self._stored_fingerprints = {self._compute_weight_digest(): fingerprint}

    def _compute_weight_digest(self) -> str:
        """Hash the tensors' values. Neither their names nor their order has any effect."""
        digests = sorted(
            hashlib.sha256(tensor.cpu().numpy().tobytes()).digest() for tensor in self.state_dict().values()
        )
        return hashlib.sha256(b"".join(digests)).hexdigest()[:FINGERPRINT_LENGTH]

    def create_initial_state(self, batch_size: int) -> State:
        """Return the actor's recurrent state at the start of an episode. Each tensor is `(batch_size, ...)`."""
        return {}

    def compute_action(self, observations: Mapping[str, Tensor], state: State) -> tuple[Tensor, State]:
        """Return the mean action, `(batch, action_size)`, and the next recurrent state.

        Args:
            observations: The groups that `observation_keys` names, each `(batch, ...)`.
            state: The state from the previous step, or from `create_initial_state`.
        """
        raise self._make_no_actor_error()

    def actor(self, out_key: str = "action") -> PolicyActor:
        """Return a TensorDict module that writes the mean action to `out_key`, and carries the recurrent state."""
        return PolicyActor(self, out_key)

    def get_environment_modules(self) -> EnvironmentModules:
        """Return the modules that an environment must run to give this policy its observations."""
        raise self._make_no_actor_error()

    def make_runtime_controllers(self) -> dict[str, RuntimeController]:
        """Return the controllers that run on the robot, by the name of the ONNX graph that each becomes."""
        raise self._make_no_actor_error()

    def _make_no_actor_error(self) -> InputError:
        return InputError(f"a {self.stage} policy does not control a robot; give a low level, a teacher or a student")


def _load_robot(config: PolicyConfig) -> Robot:
    if config.robot_description:
        robot = parse_robot_description(config.robot_description)
    elif config.robot in ROBOTS:
        robot = ROBOTS[config.robot]
    else:
        raise make_unknown_choice_error("robot", config.robot, ROBOTS)
    if not config.joint_parameters:
        return robot
    unknown_joints = sorted(config.joint_parameters.keys() - robot.joint_delays.keys())
    if unknown_joints:
        raise make_unknown_choice_error("joint", unknown_joints[0], robot.joint_delays)
    return replace(robot, joint_parameters=config.joint_parameters)


def copy_frozen_weights(source: nn.Module, destination: nn.Module) -> None:
    """Copy the weights of an earlier stage's module into `destination`, and exclude them from training."""
    destination.load_state_dict(source.state_dict())
    destination.requires_grad_(False)
