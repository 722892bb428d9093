"""Reads an actuator log from a CSV file, in any dialect that a spreadsheet may have saved."""

from pathlib import Path

import numpy as np

from locograsp.errors import InputError
from locograsp.identification.actuator_log import ActuatorLog, JointSignals, get_constant_gain
from locograsp.utils.csv_table import CsvTable, read_csv_table

TIME_COLUMN = "time_s"
JOINT_COLUMNS = ("target_pos", "pos", "vel", "kp", "kd")
OPTIONAL_JOINT_COLUMNS = ("target_vel", "target_torque")
MAX_FILE_BYTES = 200_000_000


def read_csv_log(path: Path) -> ActuatorLog:
    """Read the file at `path`. Raise InputError, with the line and the column, if it is invalid."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB; cut it to the excitation")
    table = read_csv_table(path, path.read_bytes(), [TIME_COLUMN])
    joint_names = _list_joint_names(table)
    column_names = [TIME_COLUMN]
    for joint in joint_names:
        column_names += [f"{joint}.{suffix}" for suffix in (*JOINT_COLUMNS, *OPTIONAL_JOINT_COLUMNS)]
    columns = _parse_columns(table, [name for name in column_names if name in table.header])
    time = columns[TIME_COLUMN] - columns[TIME_COLUMN][0]
    joints = {joint: _make_joint_signals(path, joint, columns) for joint in joint_names}
    return ActuatorLog(path, time, time, joints)


def _list_joint_names(table: CsvTable) -> list[str]:
    """Return the joints that the header names, and raise InputError unless each has all of `JOINT_COLUMNS`."""
    joint_names = []
    for column in table.header:
        joint, _, suffix = column.rpartition(".")
        if joint and suffix in JOINT_COLUMNS and joint not in joint_names:
            joint_names.append(joint)
    if not joint_names:
        examples = ", ".join(f"JOINT.{suffix}" for suffix in JOINT_COLUMNS)
        raise InputError(f"{table.path} has no joint's columns; give each joint {examples}")
    expected_columns = [f"{joint}.{suffix}" for joint in joint_names for suffix in JOINT_COLUMNS]
    missing_columns = [column for column in expected_columns if column not in table.header]
    if missing_columns:
        raise InputError(f"{table.path} lacks the columns {', '.join(missing_columns)}; add them")
    return joint_names


def _parse_columns(table: CsvTable, column_names: list[str]) -> dict[str, np.ndarray]:
    for name in column_names:
        if table.header.count(name) > 1:
            raise InputError(f"{table.path} has the column {name} twice; remove one")
    rows = []
    for line_number, row in table.iterate_rows():
        rows.append(np.array([_parse_number(table.path, line_number, name, row[name]) for name in column_names]))
    if not rows:
        raise InputError(f"{table.path} has no rows below its header; give a whole log")
    return dict(zip(column_names, np.stack(rows, axis=1), strict=True))


def _parse_number(path: Path, line_number: int, column: str, cell: str) -> float:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = np.nan
    if not -np.inf < value < np.inf:
        raise InputError(f"{path}, line {line_number}: {column} is {cell!r}; give a finite number, such as 0.25")
    return value


def _make_joint_signals(path: Path, joint: str, columns: dict[str, np.ndarray]) -> JointSignals:
    stiffness = get_constant_gain(columns[f"{joint}.kp"], f"{path}: {joint}.kp")
    damping = get_constant_gain(columns[f"{joint}.kd"], f"{path}: {joint}.kd", may_be_zero=True)
    feedforward_torque = damping * columns.get(f"{joint}.target_vel", 0) + columns.get(f"{joint}.target_torque", 0)
    setpoint = columns[f"{joint}.target_pos"] + feedforward_torque / stiffness
    return JointSignals(columns[f"{joint}.pos"], columns[f"{joint}.vel"], setpoint, stiffness, damping)
