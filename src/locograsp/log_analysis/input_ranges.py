"""The ranges of the low level's inputs in training, and where a recording leaves them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from tensordict import TensorDictBase

from locograsp.control.types import SensorReadings
from locograsp.evaluation.environments import make_protocol_environment
from locograsp.log_analysis.recording import Recording
from locograsp.policies.policy import Policy
from locograsp.robots import Robot
from locograsp.tasks.registry import get_stage_definition, get_task_definition
from locograsp.tasks.task import Task

LOW_LEVEL_WORLD_COUNT = 96
LOW_LEVEL_STEP_COUNT = 400
RANGE_MARGIN = 0.1  # This fraction of a sampled range is added at each end, as training saw far more than the sample.
ROUNDING_TOLERANCE = 1e-5
AXIS_NAMES = ("x", "y", "z")
COMPONENT_NAMES = {
    "tilt": ("roll", "pitch"),
    "gyro_b": AXIS_NAMES,
    "velocity": ("forward", "turn"),
    "goal_pos_h": AXIS_NAMES,
}


class InputRange(NamedTuple):
    """The lowest and the highest value of each component of an input, each `(size,)`."""

    low: np.ndarray
    high: np.ndarray

    def compute_excess(self, values: np.ndarray) -> np.ndarray:
        """Return how far each of `values`, `(steps, size)`, is outside the range. It is not positive within it."""
        return np.maximum(self.low - values, values - self.high) - ROUNDING_TOLERANCE


@torch.no_grad()
def compute_training_ranges(policy: Policy) -> dict[str, InputRange]:
    """Return the range of each command as trained, and of each sensor reading in a sample of the policy's tasks."""
    command_limits = policy.get_environment_modules().action_term.get_command_limits()
    ranges = {
        name: InputRange(np.array(limits["low"]), np.array(limits["high"])) for name, limits in command_limits.items()
    }
    low_level_task_id = _find_low_level_task_id(policy.stage)
    samples = _sample_low_level_task(policy, low_level_task_id)
    if policy.task_id != low_level_task_id:
        samples += _sample_high_level_task(policy)
    for name in SensorReadings._fields:
        low, high = torch.cat([getattr(sample, name) for sample in samples]).aminmax(dim=0)
        margin = RANGE_MARGIN * (high - low)
        ranges[name] = InputRange((low - margin).numpy(), (high + margin).numpy())
    return ranges


def describe_outliers(robot: Robot, recording: Recording, ranges: dict[str, InputRange]) -> list[str]:
    """Return one line for each component of an input that left its range."""
    lines = []
    for name, input_range in ranges.items():
        values = recording.signals[name]
        excess = input_range.compute_excess(values)
        for column, component_name in enumerate(_get_component_names(robot, name, len(input_range.low))):
            outlier_steps = np.flatnonzero(excess[:, column] > 0)
            if not len(outlier_steps):
                continue
            worst_value = values[excess[:, column].argmax(), column]
            first_time = recording.signals["time"][outlier_steps[0]]
            lines.append(
                f"{name}[{component_name}] reached {worst_value:.3g}, "
                f"outside {input_range.low[column]:.3g} to {input_range.high[column]:.3g}, "
                f"in {len(outlier_steps)} steps from {first_time:.2f} s"
            )
    return lines


def _get_component_names(robot: Robot, input_name: str, size: int) -> Sequence[str]:
    if input_name in ("joint_pos", "joint_vel"):
        return [servo.joint for servo in robot.servos]
    return COMPONENT_NAMES.get(input_name, [str(index) for index in range(size)])


def _find_low_level_task_id(stage_name: str) -> str:
    """Return the task that trained the low level of `stage_name`, by following each stage's first earlier stage."""
    stage = get_stage_definition(stage_name)
    if not stage.earlier_stages:
        return stage.task_id
    first_stage_name = next(iter(stage.earlier_stages.values()))
    return _find_low_level_task_id(stage.earlier_stages.get("low_level", first_stage_name))


def _sample_low_level_task(policy: Policy, task_id: str) -> list[SensorReadings]:
    actor = policy.get_environment_modules().low_level.actor

    def add_action(step: TensorDictBase) -> TensorDictBase:
        return step.set("action", actor.compute_action_from_history(step["history"]))

    task = make_protocol_environment(policy, LOW_LEVEL_WORLD_COUNT, task_id=task_id)
    return _sample_sensor_readings(task, add_action, LOW_LEVEL_STEP_COUNT)


def _sample_high_level_task(policy: Policy) -> list[SensorReadings]:
    scene_class = get_task_definition(policy.task_id).get_emulated_scene_class()
    options = scene_class.make_sample_options(policy.robot)
    task = make_protocol_environment(policy, scene_class.sample_world_count, options=options)
    return _sample_sensor_readings(task, policy.actor(), scene_class.sample_step_count)


def _sample_sensor_readings(
    task: Task, add_action: Callable[[TensorDictBase], TensorDictBase], step_count: int
) -> list[SensorReadings]:
    samples = []
    step = task.reset()
    for _ in range(step_count):
        _, step = task.step_and_maybe_reset(add_action(step))
        samples.append(task.articulation.read_sensors())
    return samples
