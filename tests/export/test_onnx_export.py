"""ONNX Runtime in closed loop, against the controllers as training runs them."""

import json

import numpy as np
import onnxruntime
import pytest
import torch

import locograsp
from locograsp.control.low_level import FEEDBACK_KEYS
from locograsp.control.types import DECIMATION, JointTargets
from locograsp.tasks.terminations import RUNNING, SUCCESS


class OnnxRunner:
    """All that a runtime needs to know: feed `next_state` back, starting from zeros."""

    def __init__(self, path):
        self.session = onnxruntime.InferenceSession(path)
        self.state = np.zeros(self.session.get_inputs()[-1].shape, np.float32)
        self.metadata = json.loads(self.session.get_modelmeta().custom_metadata_map["locograsp"])

    def __call__(self, **inputs):
        feed = {name: value.numpy() for name, value in inputs.items()} | {"state": self.state}
        *values, self.state = self.session.run(None, feed)
        names = [output.name for output in self.session.get_outputs()[:-1]]
        return {name: torch.tensor(value) for name, value in zip(names, values, strict=True)}


@pytest.fixture
def low_level_graph(exports):
    return OnnxRunner(exports / "vbc/low_level.onnx")


@pytest.fixture
def student_graph(exports):
    return OnnxRunner(exports / "vbc/student.onnx")


def test_graphs_state_their_format_and_period(low_level_graph, student_graph):
    assert low_level_graph.metadata["format"] == 2
    assert low_level_graph.metadata["period_s"] == 0.02
    assert student_graph.metadata["period_s"] == 0.1


def test_metadata_holds_the_vendors_joint_limits(low_level_graph):
    calf = low_level_graph.metadata["joints"][2]
    assert calf["joint"] == "FR_calf_joint"
    assert calf["range"] == [-2.6, -0.6]
    assert calf["torque"] == 140


def test_the_state_layout_covers_the_state(low_level_graph):
    assert sum(low_level_graph.metadata["state_layout"].values()) == low_level_graph.state.size


def test_the_student_reads_only_sensors(student_graph):
    input_names = [port.name for port in student_graph.session.get_inputs()]
    assert input_names == ["joint_pos", "joint_vel", "feedback", "mask", "depth", "state"]


def test_graphs_hold_no_local_path(exports):
    assert b"site-packages" not in (exports / "vbc/student.onnx").read_bytes()


@torch.no_grad()
def run_closed_loop(export_directory, task, policy, read_cameras):
    """Drive the robot by the graphs alone. Torch gets the same readings, and must agree at every step."""
    low_level_graph = OnnxRunner(export_directory / "low_level.onnx")
    student_graph = OnnxRunner(export_directory / "student.onnx")
    articulation = task.articulation
    action_term = policy.action_term
    perception = policy.perception
    low_level_state = None
    high_level_state = action_term.create_initial_state(1)
    perception_state = perception.create_initial_state(1)
    command = action_term.get_command(high_level_state)
    next_command = command
    while task.termination.has_reason(RUNNING):
        for _ in range(DECIMATION):
            sensors = articulation.read_sensors()
            outputs = low_level_graph(**sensors._asdict(), **command._asdict())
            targets = JointTargets(*(outputs[f"target_{name}"] for name in JointTargets._fields))
            low_level_state = low_level_state or policy.low_level.create_initial_state(sensors, command)
            expected_targets, low_level_state = policy.low_level(sensors, command, low_level_state)
            expected_feedback = torch.cat([low_level_state[name] for name in FEEDBACK_KEYS], -1)
            feedback = outputs["feedback"]
            torch.testing.assert_close(targets.pos, expected_targets.pos, atol=1e-3, rtol=0)
            torch.testing.assert_close(targets[1:], expected_targets[1:], atol=2e-2, rtol=0)
            torch.testing.assert_close(feedback, expected_feedback, atol=1e-3, rtol=0)
            task.step_physics(articulation.compute_controls(targets))

        sensors = articulation.read_sensors()
        frames = read_cameras()
        outputs = student_graph(joint_pos=sensors.joint_pos, joint_vel=sensors.joint_vel, feedback=feedback, **frames)
        observations, perception_state = task.compute_robot_observations(
            sensors, perception.encode_inputs(frames), high_level_state, low_level_state, perception_state
        )
        action, _ = policy.compute_action(observations, {})
        high_level_state = action_term.apply_action(action, high_level_state)
        command = next_command
        next_command = type(command)(**outputs)
        torch.testing.assert_close(next_command, action_term.get_command(high_level_state), atol=5e-3, rtol=0)


def test_onnx_alone_picks_an_object_up_and_matches_torch(exports, student, objects):
    task = locograsp.make_task(student, objects=objects[:1], table_height=(0.3, 0.3))
    run_closed_loop(exports / "vbc", task, student, lambda: task.read_perception_inputs(task.worlds))
    assert task.termination.has_reason(SUCCESS)


@pytest.mark.extended
def test_onnx_alone_follows_an_instruction_and_matches_torch(exports, slim_student):
    task = locograsp.make_task(slim_student)

    def read_cameras():
        image = task.rgb_sensor.render_frames(task.worlds, task.appearance)
        return {"image": image.float(), "instruction": task.encode_instructions()}

    run_closed_loop(exports / "slim", task, slim_student, read_cameras)
    assert task.termination.has_reason(SUCCESS)
