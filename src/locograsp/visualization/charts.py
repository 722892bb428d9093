"""The report's charts, as SVG."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

# Sizes of figures are in inches, and those of bars are in units of the distance between two names.
FIGURE_WIDTH = 8
RATE_FIGURE_HEIGHT = 2.8
COMMAND_AXES_HEIGHT = 1.4
SINGLE_BAR_WIDTH = 0.6
PAIRED_BAR_WIDTH = 0.38
BAR_AXIS_MARGIN = 0.6
MIN_BAR_SLOT_COUNT = 4  # A chart with fewer names leaves space, so that its bars stay narrow.
RATE_LIMITS = (0, 1.02)

POLICY_COLOR = "#1f6fb2"
PAPER_COLOR = "#b9bec6"
CLOSED_GRIPPER_COLOR = "#e6e8eb"
# The axis label and the label of each column, for the plotted fields of a low-level command.
COMMAND_LABELS = {
    "velocity": ("Velocity", ("forward, m/s", "turn, rad/s")),
    "goal_pos_h": ("Gripper goal, m", ("x", "y", "z")),
    "goal_rpy_h": ("Gripper goal, rad", ("roll", "pitch", "yaw")),
    "arm_pos": ("Arm targets, rad", ("1", "2", "3", "4", "5", "6")),
}
OMITTED_METADATA = ("Date", "Creator", "Format", "Type")


def plot_rates(
    rates: Mapping[str, float], intervals: Mapping[str, Sequence[float]], published_rates: Mapping[str, float]
) -> str:
    """Return a bar chart.

    Args:
        rates: The rates from 0 to 1, by name.
        intervals: The lower and upper bound of each rate. If it is empty, there are no error bars.
        published_rates: A paper's rates by name, which are shown beside those of `rates`. It may be empty.
    """
    figure = Figure((FIGURE_WIDTH, RATE_FIGURE_HEIGHT), layout="constrained")
    axes = figure.subplots()
    positions = np.arange(len(rates))
    heights = list(rates.values())
    errors = None
    if intervals:
        errors = np.abs(np.array([intervals[name] for name in rates]).T - heights)
    if published_rates.keys() & rates.keys():
        offset = PAIRED_BAR_WIDTH / 2
        published_heights = [published_rates.get(name, np.nan) for name in rates]
        axes.bar(positions - offset, heights, PAIRED_BAR_WIDTH, yerr=errors, color=POLICY_COLOR, label="This policy")
        axes.bar(positions + offset, published_heights, PAIRED_BAR_WIDTH, color=PAPER_COLOR, label="The paper")
        figure.legend(loc="outside upper right", ncols=2, frameon=False)
    else:
        axes.bar(positions, heights, SINGLE_BAR_WIDTH, yerr=errors, color=POLICY_COLOR)
    axes.set_xticks(positions, [name.replace("_", " ") for name in rates], parse_math=False)
    last_position = max(len(rates), MIN_BAR_SLOT_COUNT) - 1
    axes.set(xlim=(-BAR_AXIS_MARGIN, last_position + BAR_AXIS_MARGIN), ylim=RATE_LIMITS)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _convert_to_svg(figure)


def plot_commands(commands: Mapping[str, np.ndarray], step_period_s: float) -> str:
    """Plot the fields of a command, each `(steps, size)`. The background is shaded while the gripper is closed."""
    names = [name for name in COMMAND_LABELS if name in commands]
    is_closed = commands["close"][:, 0]
    times = step_period_s * np.arange(len(is_closed))
    figure = Figure((FIGURE_WIDTH, COMMAND_AXES_HEIGHT * len(names)), layout="constrained")
    all_axes = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for name, axes in zip(names, all_axes, strict=True):
        axis_label, column_labels = COMMAND_LABELS[name]
        axes.plot(times, commands[name], label=column_labels)
        full_height = axes.get_xaxis_transform()
        axes.fill_between(times, 0, is_closed, step="post", color=CLOSED_GRIPPER_COLOR, lw=0, transform=full_height)
        axes.set_ylabel(axis_label, fontsize=9)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=8, labelspacing=0.1)
    all_axes[-1].set_xlabel("Seconds")
    return _convert_to_svg(figure)


def _convert_to_svg(figure: Figure) -> str:
    """Return the `svg` element of `figure`, without the XML prolog, for use inside an HTML page."""
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    svg_file = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg_file, format="svg", metadata=dict.fromkeys(OMITTED_METADATA))
    document = svg_file.getvalue()
    return document[document.index("<svg") :]
