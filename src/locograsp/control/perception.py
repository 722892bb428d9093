"""The interface of perception modules, which turn camera frames into a student's observation groups."""

from abc import ABC, abstractmethod
from functools import cached_property

import torch
from torch import Tensor, nn

from locograsp.control.types import DECISION_PERIOD, EstimatedPose, State
from locograsp.utils.rotations import convert_yaw_to_matrix


class Perception(nn.Module, ABC):
    """A stateful feature extractor.

    One high-level step is `encode_inputs`, then `update_state`, then `compute_observations`. Only the first may have
    learned parameters, so a task can run it apart from the others, for a subset of worlds or on another device.
    """

    @abstractmethod
    def make_example_inputs(self) -> dict[str, Tensor]:
        """Return zero inputs with a batch size of 1, named and ordered as the inputs of the exported ONNX graph."""

    @abstractmethod
    def create_initial_state(self, batch_size: int) -> State:
        """Return the state before any frame has been seen."""

    def encode_inputs(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return `inputs` together with the outputs of the learned per-frame network. By default there is none."""
        return inputs

    @abstractmethod
    def update_state(self, encoded: dict[str, Tensor], pose: EstimatedPose, velocity: Tensor, state: State) -> State:
        """Return `state` with one frame added. Entries that belong to other modules pass through.

        Args:
            encoded: The result of `encode_inputs`.
            pose: The robot's estimated pose.
            velocity: The forward speed (m/s) and yaw rate (rad/s) commanded since the previous frame, `(batch, 2)`.
                Remembered positions are propagated with it.
            state: The state after the previous frame.
        """

    @abstractmethod
    def compute_observations(self, pose: EstimatedPose, state: State) -> dict[str, Tensor]:
        """Return the named observation groups, each with a leading batch axis."""

    @cached_property
    def observation_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each observation group without the batch axis, taken from a sample."""
        observations = self.compute_observations(self.make_example_pose(), self.create_initial_state(1))
        return {name: tuple(group.shape[1:]) for name, group in observations.items()}

    def make_example_pose(self) -> EstimatedPose:
        """Return identity poses with a batch size of 1, on the device of the example inputs."""
        device = next(iter(self.make_example_inputs().values())).device
        position = torch.zeros(1, 3, device=device)
        rotation = torch.eye(3, device=device).unsqueeze(0)
        return EstimatedPose(position, rotation, position, rotation)


def apply_dead_reckoning(points_h: Tensor, velocity: Tensor) -> Tensor:
    """Express static points in the heading frame of one decision period later.

    Args:
        points_h: The points, `(batch, point_count, 2)` or `(batch, point_count, 3)`, m.
        velocity: The robot's forward speed (m/s) and yaw rate (rad/s) during that period, `(batch, 2)`.
    """
    dimension = points_h.shape[-1]
    displacement = DECISION_PERIOD * velocity
    translation = nn.functional.pad(displacement[:, None, :1], (0, dimension - 1))
    rotation = convert_yaw_to_matrix(displacement[:, 1])[:, :dimension, :dimension]
    return (points_h - translation) @ rotation


def append_frame(stack: Tensor, frame: Tensor) -> Tensor:
    """Append `frame` to `stack` along axis 1, and drop the oldest frame, so that the shape stays the same."""
    return torch.cat((stack[:, frame.shape[1] :], frame), 1)


class PassThroughPerception(Perception):
    """For a policy without cameras: its observations are vectors that the task or the operator supplies."""

    device_marker: Tensor

    def __init__(self, input_sizes: dict[str, int]) -> None:
        """Declare the size of each input, by the name of its observation group."""
        super().__init__()
        self.input_sizes = input_sizes
        self.register_buffer("device_marker", torch.zeros(()))

    def make_example_inputs(self) -> dict[str, Tensor]:
        """Return one zero vector for each input."""
        return self.create_initial_state(1)

    def create_initial_state(self, batch_size: int) -> State:
        """Return zeros for the latest inputs."""
        return {name: self.device_marker.new_zeros(batch_size, size) for name, size in self.input_sizes.items()}

    def update_state(self, encoded: dict[str, Tensor], pose: EstimatedPose, velocity: Tensor, state: State) -> State:
        """Store the latest inputs."""
        return state | {name: encoded[name] for name in self.input_sizes}

    def compute_observations(self, pose: EstimatedPose, state: State) -> dict[str, Tensor]:
        """Return the latest inputs."""
        return {name: state[name] for name in self.input_sizes}
