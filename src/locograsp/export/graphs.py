"""Modules with the flat inputs and outputs of an ONNX graph."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from locograsp.control.low_level import LowLevelController
from locograsp.control.types import ARM_JOINTS, State
from locograsp.policies.policy import Policy
from locograsp.policies.runtime import NamedTensors, RuntimeController
from locograsp.robots.robot import TRUNK


class OnnxModule(nn.Module, ABC):
    """A function of named tensors for one robot, so every tensor has a batch axis of size 1.

    Attributes:
        example_inputs: Valid inputs, in the order of the graph's.
    """

    example_inputs: NamedTensors

    @abstractmethod
    def compute_outputs(self, inputs: NamedTensors) -> NamedTensors:
        """Return the outputs, in the order of the graph's."""

    def get_metadata(self) -> dict[str, Any]:
        """Return the metadata that belongs to this graph alone."""
        return {}

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """Call `compute_outputs` with positional tensors, as the exporter does."""
        named_inputs = dict(zip(self.example_inputs, inputs, strict=True))
        return tuple(self.compute_outputs(named_inputs).values())


class StatefulOnnxModule(OnnxModule):
    """A controller whose whole state travels as one vector, from the output `next_state` to the input `state`.

    The vector is all zeros before the first step. Its first entry, `begun`, is 1 from then on.
    """

    def __init__(self, controller: RuntimeController) -> None:
        """Take the layout of the state from the initial state of `controller`."""
        super().__init__()
        self.controller = controller
        inputs = controller.make_example_inputs()
        self.state_template = controller.create_initial_state(inputs)
        self.state_layout = {"begun": 1} | {name: value.numel() for name, value in self.state_template.items()}
        self.example_inputs = {name: value.clone() for name, value in inputs.items()}
        self.example_inputs["state"] = torch.zeros(1, sum(self.state_layout.values()))

    def get_metadata(self) -> dict[str, Any]:
        """Return the controller's period, and the sizes of the terms of its observation and of its state."""
        return {
            "period_s": self.controller.period_s,
            "observation_layout": self.controller.observation_layout,
            "state_layout": self.state_layout,
        }

    def compute_outputs(self, inputs: NamedTensors) -> NamedTensors:
        """Step the controller, from its initial state unless it has begun."""
        begun, *carried_parts = inputs["state"].split(list(self.state_layout.values()), -1)
        has_begun = begun[0, 0] > 0
        initial_state = self.controller.create_initial_state(inputs)
        state: State = {}
        for (name, template), carried in zip(self.state_template.items(), carried_parts, strict=True):
            state[name] = (
                carried.reshape(template.shape).where(has_begun, initial_state[name].float()).to(template.dtype)
            )
        outputs, state = self.controller.compute_step(inputs, state)
        next_parts = [state[name].reshape(1, -1).float() for name in self.state_template]
        return outputs | {"next_state": torch.cat([torch.ones_like(begun), *next_parts], -1)}


class CameraKinematicsModule(OnnxModule):
    """Maps `joint_pos` to `bodies_b`: the 3x4 transform, in the trunk's frame, of the body that carries each camera."""

    def __init__(self, low_level: LowLevelController) -> None:
        """Use the arm kinematics and the cameras of the robot of `low_level`."""
        super().__init__()
        self.arm = low_level.arm
        self.cameras = low_level.robot.cameras
        default_sensors, _ = low_level.make_default_inputs()
        self.example_inputs = {"joint_pos": default_sensors.joint_pos}

    def compute_outputs(self, inputs: NamedTensors) -> NamedTensors:
        """Return `bodies_b`, `(1, cameras, 3, 4)`."""
        wrist_b = self.arm(inputs["joint_pos"][:, ARM_JOINTS]).links[:, -1]
        trunk_b = torch.eye(3, 4).expand_as(wrist_b)
        return {"bodies_b": torch.stack([trunk_b if camera.body == TRUNK else wrist_b for camera in self.cameras], 1)}


def make_onnx_modules(policy: Policy) -> dict[str, OnnxModule]:
    """Return the modules of an export of `policy`, by the name of the graph that each becomes."""
    controllers = policy.make_runtime_controllers()
    modules: dict[str, OnnxModule] = {name: StatefulOnnxModule(controller) for name, controller in controllers.items()}
    modules["frames"] = CameraKinematicsModule(policy.get_environment_modules().low_level)
    return modules
