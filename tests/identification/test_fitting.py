"""The fit recovers parameters that were planted in MuJoCo, and predicts real logs."""

from dataclasses import astuple

import numpy as np
import pytest
from pendulum_logs import PLANTED, write_pendulum_files

from locograsp.identification.chains import load_machine
from locograsp.identification.identify import identify_joints, read_actuator_log


def test_the_parameters_of_a_simulated_double_pendulum_are_recovered(tmp_path):
    model_path, log_path = write_pendulum_files(tmp_path)
    identification = identify_joints(load_machine(str(model_path)), read_actuator_log(log_path))
    for joint, expected in PLANTED.items():
        parameters = identification.parameters[joint]
        assert astuple(parameters)[:3] == pytest.approx(astuple(expected)[:3], rel=0.05)
        assert parameters.delay == pytest.approx(expected.delay, abs=0.001)


def test_the_end_of_a_log_is_scored_but_not_fitted(tmp_path):
    model_path, log_path = write_pendulum_files(tmp_path)
    log = read_actuator_log(log_path)
    for signals in log.joints.values():
        signals.pos[round(0.7 * len(log.time)) :] += np.radians(2)
    metrics = identify_joints(load_machine(str(model_path)), log).compute_metrics()
    assert metrics["rms_error_deg"] == pytest.approx(2, abs=0.01)
    assert metrics["joints"]["elbow"]["friction"] == pytest.approx(PLANTED["elbow"].friction, rel=0.05)


def test_a_real_z1_log_is_predicted_within_the_floor(reference_directory):
    log = read_actuator_log(reference_directory / "logs/z1_chirp.csv")
    metrics = identify_joints(load_machine("b1_z1"), log).compute_metrics()
    assert metrics["rms_error_deg"] < 0.6
    assert metrics["baseline_rms_error_deg"] > 3


@pytest.mark.extended
def test_another_real_go2_log_is_predicted_within_the_floor(reference_directory):
    machine = load_machine(str(reference_directory / "robots/go2/go2.urdf"))
    log = read_actuator_log(reference_directory / "logs/go2_chirp.csv")
    validation_log = read_actuator_log(reference_directory / "logs/go2_excitation.csv")
    assert identify_joints(machine, log, validation_log).compute_metrics()["rms_error_deg"] < 0.5
