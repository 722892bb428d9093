"""`locograsp identify`."""

from pathlib import Path
from typing import Any

from locograsp.cli.common import check_image_path, check_output_file, write_json
from locograsp.errors import InputError
from locograsp.identification.chains import load_machine
from locograsp.identification.identify import identify_joints, read_actuator_log
from locograsp.identification.plot import plot_identification
from locograsp.log_analysis.plots import write_figure
from locograsp.robots.joint_parameters import write_joint_parameters

YAML_SUFFIXES = (".yaml", ".yml")


def run_identify(log: Path, robot: str, validate: Path | None, out: Path, json: Path | None) -> None:
    """Fit the dynamics of each joint in `log`, and write them to `out`, with a plot beside it.

    Args:
        log: The CSV log or MCAP recording to fit.
        robot: A built-in robot, a robot file, or a URDF or MJCF.
        validate: Another log on which to score the fit, or None to hold out the end of `log`.
        out: The YAML file for the parameters.
        json: The file for the errors and the parameters, if any.
    """
    if out.suffix.lower() not in YAML_SUFFIXES:
        raise InputError(f"--out is {out}; end its name with .yaml")
    machine = load_machine(robot)
    input_paths = [path.resolve() for path in (log, validate, Path(robot)) if path]
    for flag, path in (("--out", out), ("--json", json)):
        if path and path.resolve() in input_paths:
            raise InputError(f"{flag} would overwrite the input {path}; name another file")
    actuator_log = read_actuator_log(log)
    validation_log = read_actuator_log(validate) if validate else None
    image_path = out.with_suffix(".png")
    check_output_file(out)
    check_image_path(image_path)
    check_output_file(json)

    identification = identify_joints(machine, actuator_log, validation_log)
    metrics = identification.compute_metrics()
    _print_metrics(metrics)
    write_joint_parameters(out, identification.parameters)
    write_json(json, metrics)
    write_figure(image_path, plot_identification(identification))
    print(f"Wrote {out} and {image_path}")


def _print_metrics(metrics: dict[str, Any]) -> None:
    print(f"{'Joint':<24}{'Armature':>10}{'Damping':>10}{'Friction':>10}{'Delay, ms':>11}{'Error':>13}")
    for joint, values in metrics["joints"].items():
        unit = "mm" if "rms_error_mm" in values else "deg"
        error = f"{values[f'rms_error_{unit}']:.2f} {unit}" if f"rms_error_{unit}" in values else ""
        print(
            f"{joint:<24}{values['armature']:10.4f}{values['damping']:10.3f}{values['friction']:10.3f}"
            f"{1000 * values['delay']:11.1f}{error:>13}"
        )
    for joint in metrics["unexcited_joints"]:
        print(f"{joint} moved too little to be identified, so it is left out")
    print(
        f"RMS error over {metrics['held_out_s']:.1f} s that the fit did not use: {metrics['rms_error_deg']:.2f} "
        f"degrees, and {metrics['baseline_rms_error_deg']:.2f} for the model as it was"
    )
