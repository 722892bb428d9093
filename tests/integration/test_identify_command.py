"""`locograsp identify`, and training with its output."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from pendulum_logs import PLANTED, write_pendulum_files
from PIL import Image
from training_helpers import FIT_LOW_LEVEL, get_only_run

from locograsp.api import make_task
from locograsp.policies.serialization import load_policy
from locograsp.robots.joint_parameters import read_joint_parameters

IDENTIFY = ("identify", "pendulum.csv", "--robot=pendulum.xml", "--out=joints.yaml")
JOINT_FILE = """
joints:
  JOINT2: {armature: 0.2, damping: 7, friction: 4, delay: 0.008}
  FR_calf_joint: {armature: 0.03, damping: 0.2, friction: 1, delay: 0.03}
"""


def convert_to_degrees(text):
    return re.sub(r"(?<=,)-?0\.\d+", lambda match: str(np.degrees(float(match[0]))), text)


def test_identify_writes_the_parameters_the_errors_and_a_plot(run_cli):
    write_pendulum_files(Path())
    exit_status, output, errors = run_cli(*IDENTIFY, "--json=errors.json")
    assert exit_status == 0, errors
    metrics = json.loads(Path("errors.json").read_text())
    assert metrics["rms_error_deg"] < 0.05 < 1 < metrics["baseline_rms_error_deg"]
    assert f"{metrics['baseline_rms_error_deg']:.2f} for the model as it was" in output
    parameters = read_joint_parameters(Path("joints.yaml"), PLANTED)
    assert parameters["Shoulder"].friction == pytest.approx(PLANTED["Shoulder"].friction, rel=0.05)
    assert np.asarray(Image.open("joints.png")).std() > 10


@pytest.mark.parametrize(
    ("convert_text", "expected"),
    [
        (lambda text: text.replace("elbow.kd", "elbow.gain"), "lacks the columns elbow.kd"),
        (lambda text: text.replace("time_s", "t"), "no header with the columns time_s"),
        (lambda text: text.replace("elbow", "knee"), "'knee'"),
        (lambda text: text.replace("elbow.", "elbow_"), "lacks elbow; log every joint"),
        (lambda text: text.replace("40.000000", "NaN", 1), "line 2: shoulder.kp is 'NaN'"),
        (lambda text: text.replace("40.000000", "20", 1), "shoulder.kp varies from 20 to 40"),
        (lambda text: text.replace("\n1.000000,", "\n9.000000,"), "the time goes from 0.995 to 9"),
        (lambda text: text.split("\n")[0], "no rows below its header"),
        (convert_to_degrees, "give positions in rad"),
    ],
)
def test_an_invalid_log_gets_one_line_and_writes_nothing(run_cli, convert_text, expected):
    _, log_path = write_pendulum_files(Path())
    log_path.write_text(convert_text(log_path.read_text()))
    exit_status, _, errors = run_cli(*IDENTIFY)
    assert exit_status == 2
    assert expected in errors
    assert errors.count("\n") == 1
    assert not list(Path().glob("joints.*"))


def test_a_joint_that_hardly_moves_is_named(run_cli):
    write_pendulum_files(Path(), amplitudes=(0.4, 0.01))
    exit_status, _, errors = run_cli(*IDENTIFY)
    assert exit_status == 2
    assert "too little excitation" in errors
    assert "elbow" in errors
    assert "Shoulder" not in errors


def test_the_fitted_log_is_refused_for_validation(run_cli):
    write_pendulum_files(Path())
    assert "repeats pendulum.csv" in run_cli(*IDENTIFY, "--validate=pendulum.csv")[2]


def test_later_stages_simulate_the_identified_joints_with_randomization(run_cli, objects):
    Path("joints.yaml").write_text(JOINT_FILE)
    assert run_cli(*FIT_LOW_LEVEL, "--model.joint_parameters=joints.yaml")[0] == 0
    Path("joints.yaml").unlink()
    assert run_cli("fit", "stage=vbc/teacher", "experiment=smoke", "--videos=0")[0] == 0

    task = make_task(load_policy(get_only_run("vbc/teacher")), 16, objects=objects)
    task.reset()
    model = task.sim.model
    get_field = task.sim.get_model_field
    shoulder_dof = model.joint("arm/joint2").dofadr[0]
    for name, nominal in (("dof_armature", 0.2), ("dof_damping", 7), ("dof_frictionloss", 4)):
        factors = get_field(name)[:, shoulder_dof] / nominal
        assert 0.8 <= factors.min() < 0.95 < 1.05 < factors.max() <= 1.2
    assert not get_field("dof_frictionloss")[:, shoulder_dof + 1].any()
    delays = get_field("actuator_delay")
    assert delays[:, model.actuator("arm/joint2").id].tolist() == pytest.approx([0.008] * 16)
    extra_calf_delays = delays[:, model.actuator("FR_calf_joint").id] - delays[:, model.actuator("FL_calf_joint").id]
    assert extra_calf_delays.tolist() == pytest.approx([0.03] * 16)


@pytest.mark.parametrize(
    ("original", "replacement", "expected"),
    [("JOINT2", "joint9", "'joint9'"), ("delay: 0.008", "delay: 8", "delay"), ("damping: 7, ", "", "damping")],
)
def test_training_refuses_an_invalid_joint_file(run_cli, original, replacement, expected):
    Path("joints.yaml").write_text(JOINT_FILE.replace(original, replacement))
    exit_status, _, errors = run_cli(*FIT_LOW_LEVEL, "--model.joint_parameters=joints.yaml")
    assert exit_status == 2
    assert errors.startswith("locograsp: joints.yaml")
    assert expected in errors
    assert not Path("runs").exists()
