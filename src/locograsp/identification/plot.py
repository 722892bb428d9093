"""Plots the measured motion of each joint against the simulated one."""

from matplotlib.figure import Figure

from locograsp.identification.identify import Identification
from locograsp.log_analysis.plots import create_joint_figure


def plot_identification(identification: Identification) -> Figure:
    """Return a figure of the samples that the fit did not use."""
    held_out = slice(identification.first_held_out_index, None)
    time = identification.time[held_out]
    figure, all_axes = create_joint_figure(list(identification.comparisons))
    for axes, comparison in zip(all_axes, identification.comparisons.values(), strict=True):
        axes.plot(time, comparison.baseline[held_out], color="0.7", linewidth=0.8, label="simulated before")
        axes.plot(time, comparison.measured[held_out], linewidth=1.4, label="measured")
        axes.plot(time, comparison.identified[held_out], linewidth=0.8, label="simulated as identified")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.supxlabel("Seconds of the log. The fit used none of these samples.")
    return figure
