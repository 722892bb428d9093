"""CSV logs as spreadsheets save them."""

import numpy as np
import pytest
from pendulum_logs import write_pendulum_files

from locograsp.identification.csv_log import read_csv_log


def convert_to_semicolons(text):
    header, rows = text.split("\n", 1)
    return header.replace(",", ";") + "\n" + rows.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "convert_text",
    [
        pytest.param(convert_to_semicolons, id="semicolons_and_decimal_commas"),
        pytest.param(lambda text: text.replace(",", "\t").upper(), id="tabs_and_upper_case"),
        pytest.param(lambda text: "\ufeffSweep 3\n\n" + text.replace("\n", "\r\n,,\r\n"), id="title_and_empty_rows"),
        pytest.param(lambda text: text.replace("\n", ",note\n"), id="another_column"),
    ],
)
def test_a_saved_again_log_reads_as_the_clean_one(tmp_path, convert_text):
    _, path = write_pendulum_files(tmp_path)
    expected = read_csv_log(path)
    path.write_text(convert_text(path.read_text()))
    log = read_csv_log(path)
    np.testing.assert_equal(log.time, expected.time)
    np.testing.assert_equal(log.joints, expected.joints)


def test_a_target_velocity_and_a_feedforward_torque_shift_the_setpoint(tmp_path):
    header = "time_s,a.target_pos,a.pos,a.vel,a.kp,a.kd,a.target_vel,a.target_torque\n"
    path = tmp_path / "log.csv"
    path.write_text(header + "".join(f"{100 + step / 20},0.5,0,0,20,2,3,4\n" for step in range(60)))
    log = read_csv_log(path)
    assert log.time[0] == 0
    assert log.joints["a"].setpoint == pytest.approx(0.5 + (2 * 3 + 4) / 20)
