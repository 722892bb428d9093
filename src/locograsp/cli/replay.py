"""`locograsp replay`."""

from pathlib import Path

from locograsp.cli.common import check_image_path
from locograsp.log_analysis.input_ranges import compute_training_ranges, describe_outliers
from locograsp.log_analysis.plots import plot_joint_positions, write_figure
from locograsp.log_analysis.recording import load_recorded_policy, read_recording
from locograsp.log_analysis.resimulation import compute_joint_errors, simulate_recording


def run_replay(recording: Path, policy: str | None, out: Path | None) -> None:
    """Print a recording's faults, its difference from simulation and its inputs outside training, and plot it.

    Args:
        recording: The MCAP file.
        policy: The policy that was exported for the run, or None for the shipped one.
        out: The PNG file, or None for one beside `recording`.
    """
    recorded_run = read_recording(recording)
    loaded_policy = load_recorded_policy(recorded_run, policy)
    robot = loaded_policy.robot
    image_path = out or recording.with_suffix(".png")
    check_image_path(image_path)
    for event in recorded_run.fault_events:
        print(f"{event['time']:.2f} s: {event['state']}, for {event['fault']}: {event['cause']}")

    simulated_joint_pos = simulate_recording(loaded_policy, recorded_run)
    errors = compute_joint_errors(recorded_run, simulated_joint_pos)
    worst_joint = robot.servos[errors.argmax()].joint
    difference = f"{errors.mean():.3f} rad (RMS), and {worst_joint} by {errors.max():.3f}"
    print(f"Recorded and simulated joints differ by {difference}")

    ranges = compute_training_ranges(loaded_policy)
    outliers = describe_outliers(robot, recorded_run, ranges)
    print("Outside the training range:" if outliers else "Every input is within the training range")
    for line in outliers:
        print(f"  {line}")

    write_figure(image_path, plot_joint_positions(robot, recorded_run, simulated_joint_pos, ranges["joint_pos"]))
    print(f"Wrote {image_path}")
