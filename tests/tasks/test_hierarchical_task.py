"""Harsh episodes, which double every noise and delay."""

import pytest
import torch

from locograsp import make_task

WORLD_COUNT = 64


@pytest.fixture(scope="module")
def tasks_by_severity(student, objects):
    return {
        1: make_task(student, WORLD_COUNT, objects=objects, randomisation={"harsh_share": 0}),
        2: make_task(student, WORLD_COUNT, objects=objects, randomisation={"harsh_share": 1}),
    }


def measure_sensor_noise(task):
    return task.articulation.sample_sensor_noise().std()


def measure_leg_delay(task):
    return task.sim.get_model_field("actuator_delay")[:, 0].max()


def measure_camera_shift(task):
    randomizer = task.camera_randomizer
    return (randomizer.mounts - randomizer.rig.nominal_mounts)[..., 3].std()


@pytest.mark.parametrize("measure", [measure_sensor_noise, measure_leg_delay, measure_camera_shift])
def test_a_harsh_episode_doubles_each_error(tasks_by_severity, measure):
    assert measure(tasks_by_severity[2]) / measure(tasks_by_severity[1]) == pytest.approx(2, rel=0.12)


@pytest.mark.parametrize("severity", [1, 2])
def test_the_action_delay_in_steps_equals_the_severity(tasks_by_severity, severity):
    task = tasks_by_severity[severity]
    for speed in (1.0, 2.0, 3.0):
        command = task.apply_action_delay(task.high_level_state | {"velocity": torch.full((WORLD_COUNT, 2), speed)})
    assert command.velocity[0, 0] == 3 - severity
