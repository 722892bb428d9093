"""Plots a recording beside its simulation."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from locograsp.log_analysis.input_ranges import InputRange
from locograsp.log_analysis.recording import Recording
from locograsp.robots import Robot
from locograsp_deploy.common.files import write_atomically

FIGURE_WIDTH_INCHES = 15
ROW_HEIGHT_INCHES = 1.6
MARGIN_INCHES = 1.8
PIXELS_PER_INCH = 100
COLUMN_COUNT = 3  # so that each leg has one row


def create_joint_figure(joint_names: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """Return a figure, and its titled axes for the position of each joint."""
    row_count = math.ceil(len(joint_names) / COLUMN_COUNT)
    figure = Figure((FIGURE_WIDTH_INCHES, MARGIN_INCHES + ROW_HEIGHT_INCHES * row_count), layout="constrained")
    all_axes = list(figure.subplots(row_count, COLUMN_COUNT, sharex=True).ravel())
    for axes, name in zip(all_axes, joint_names, strict=False):
        axes.set_title(name, fontsize=10, parse_math=False)
    for axes in all_axes[len(joint_names) :]:
        axes.set_axis_off()
    figure.supylabel("Joint position, rad (a sliding finger: m)")
    return figure, all_axes[: len(joint_names)]


def plot_joint_positions(
    robot: Robot, recording: Recording, simulated_joint_pos: np.ndarray, training_range: InputRange
) -> Figure:
    """Return a figure with each joint's recorded and simulated position. It marks the faults and the outliers."""
    times = recording.signals["time"]
    recorded_joint_pos = recording.signals["joint_pos"]
    is_outside = training_range.compute_excess(recorded_joint_pos) > 0
    figure, all_axes = create_joint_figure([servo.joint for servo in robot.servos])
    for joint_index, axes in enumerate(all_axes):
        recorded = recorded_joint_pos[:, joint_index]
        outlier_steps = np.flatnonzero(is_outside[:, joint_index])
        axes.plot(times, recorded, linewidth=0.9, label="recorded")
        axes.plot(times, simulated_joint_pos[:, joint_index], linewidth=0.9, label="simulated")
        axes.plot(times[outlier_steps], recorded[outlier_steps], "r.", markersize=3, label="outside training")
        for event in recording.fault_events:
            axes.axvline(event["time"], color="black", linestyle=":")
    handles, labels = all_axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="lower right")
    figure.supxlabel("Seconds since the robot stood. Dotted lines are faults.")
    return figure


def write_figure(path: Path, figure: Figure) -> None:
    """Replace the file at `path` with `figure` as a PNG image."""
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, format="png", dpi=PIXELS_PER_INCH)
