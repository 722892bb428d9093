"""The controllers that run on the robot: sensor readings and carried state in, targets and the next state out.

They are built from the modules that training steps in batches. Export traces each into one ONNX graph.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from locograsp.control.actions import ActionTerm
from locograsp.control.low_level import FEEDBACK_KEYS, LowLevelController
from locograsp.control.perception import Perception
from locograsp.control.types import CONTROL_PERIOD, DECISION_PERIOD, LowLevelCommand, SensorReadings, State
from locograsp.policies.actor import STATE_KEY, StatefulActor

NamedTensors = dict[str, Tensor]
ACTOR_STATE_PREFIX = f"{STATE_KEY}."


class RuntimeController(nn.Module, ABC):
    """One stateful control loop of one robot, so every tensor has a batch axis of size 1.

    Attributes:
        period_s: The time between two steps, in s.
        observation_layout: The size of each proprioceptive term that the actor reads, in order.
    """

    period_s: float
    observation_layout: dict[str, int]

    @abstractmethod
    def make_example_inputs(self) -> NamedTensors:
        """Return valid inputs, in the order of the graph's inputs."""

    @abstractmethod
    def create_initial_state(self, inputs: Mapping[str, Tensor]) -> State:
        """Return the state for a first step with these `inputs`."""

    @abstractmethod
    def compute_step(self, inputs: Mapping[str, Tensor], state: State) -> tuple[NamedTensors, State]:
        """Return the outputs of one step, and the next state."""


class LowLevelRuntime(RuntimeController):
    """The 50 Hz loop: sensor readings and a command in, joint targets and feedback for the high level out."""

    period_s = CONTROL_PERIOD

    def __init__(self, low_level: LowLevelController) -> None:
        """Wrap `low_level`."""
        super().__init__()
        self.low_level = low_level
        self.observation_layout = low_level.layout
        _, default_command = low_level.make_default_inputs()
        self.command_class = type(default_command)

    def make_example_inputs(self) -> NamedTensors:
        """Return the readings and the command of a robot that stands in its default pose."""
        sensors, command = self.low_level.make_default_inputs()
        return sensors._asdict() | command._asdict()

    def create_initial_state(self, inputs: Mapping[str, Tensor]) -> State:
        """Start the state estimator and the observation history from the first readings."""
        return self.low_level.create_initial_state(*self._split_inputs(inputs))

    def compute_step(self, inputs: Mapping[str, Tensor], state: State) -> tuple[NamedTensors, State]:
        """Return `target_pos`, `target_vel`, `target_torque` and `feedback`, and the next state."""
        targets, state = self.low_level(*self._split_inputs(inputs), state)
        outputs = {f"target_{name}": value for name, value in targets._asdict().items()}
        outputs["feedback"] = _pack_feedback(state)
        return outputs, state

    def _split_inputs(self, inputs: Mapping[str, Tensor]) -> tuple[SensorReadings, LowLevelCommand]:
        sensors = SensorReadings(*(inputs[name] for name in SensorReadings._fields))
        command = self.command_class(*(inputs[name] for name in self.command_class._fields))
        return sensors, command


class HighLevelRuntime(RuntimeController):
    """The 10 Hz loop: encoders, the low level's feedback and the perception's inputs in, a command out."""

    period_s = DECISION_PERIOD

    def __init__(
        self, low_level: LowLevelController, action_term: ActionTerm, perception: Perception, actor: StatefulActor
    ) -> None:
        """Chain `perception`, `actor` and `action_term`. `low_level` only gives the shapes of the inputs."""
        super().__init__()
        self.action_term = action_term
        self.perception = perception
        self.actor = actor
        self.observation_layout = action_term.layout
        self.default_sensors, default_command = low_level.make_default_inputs()
        self.default_low_level_state = low_level.create_initial_state(self.default_sensors, default_command)
        self.feedback_sizes = [self.default_low_level_state[name].shape[-1] for name in FEEDBACK_KEYS]

    def make_example_inputs(self) -> NamedTensors:
        """Return the inputs of a standing robot that sees nothing."""
        return {
            "joint_pos": self.default_sensors.joint_pos,
            "joint_vel": self.default_sensors.joint_vel,
            "feedback": _pack_feedback(self.default_low_level_state),
            **self.perception.make_example_inputs(),
        }

    def create_initial_state(self, inputs: Mapping[str, Tensor]) -> State:
        """Return the initial states of the action term, the perception and the actor, in one dictionary."""
        state = self.action_term.create_initial_state(1) | self.perception.create_initial_state(1)
        return state | _add_actor_prefix(self.actor.create_initial_state(1))

    def compute_step(self, inputs: Mapping[str, Tensor], state: State) -> tuple[NamedTensors, State]:
        """Return the fields of the low level's command, and the next state."""
        joint_pos = inputs["joint_pos"]
        feedback = dict(zip(FEEDBACK_KEYS, inputs["feedback"].split(self.feedback_sizes, -1), strict=True))
        pose = self.action_term.estimate_pose(joint_pos, feedback)
        proprio = self.action_term.compute_proprioception(joint_pos, inputs["joint_vel"], feedback, pose, state)
        state = self.perception.update_state(
            self.perception.encode_inputs(dict(inputs)), pose, state["velocity"], state
        )
        observations = {"proprio": proprio, **self.perception.compute_observations(pose, state)}
        actor_state = {
            name.removeprefix(ACTOR_STATE_PREFIX): value
            for name, value in state.items()
            if name.startswith(ACTOR_STATE_PREFIX)
        }
        action, actor_state = self.actor.compute_action(observations, actor_state)
        state = self.action_term.apply_action(action, state) | _add_actor_prefix(actor_state)
        return self.action_term.get_command(state)._asdict(), state


def _pack_feedback(low_level_state: State) -> Tensor:
    return torch.cat([low_level_state[name] for name in FEEDBACK_KEYS], -1)


def _add_actor_prefix(actor_state: State) -> State:
    return {ACTOR_STATE_PREFIX + name: value for name, value in actor_state.items()}
