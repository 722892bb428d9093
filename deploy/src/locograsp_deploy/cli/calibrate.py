"""The subcommand `calibrate`."""

import math
from pathlib import Path

import numpy as np

from locograsp_deploy.cli.session import open_session, request_confirmation, run_arm_task
from locograsp_deploy.common.console import print_line
from locograsp_deploy.common.manifest import Manifest
from locograsp_deploy.control.command_limiter import make_calibration_limiter
from locograsp_deploy.errors import InputError
from locograsp_deploy.perception.extrinsics import CameraExtrinsics, write_extrinsics
from locograsp_deploy.runtime.preflight import load_checked_extrinsics
from locograsp_deploy.runtime.service_clients import FaultError
from locograsp_deploy.runtime.tasks.calibration_capture import CalibrationCaptureTask
from locograsp_deploy.setup import DeploymentSetup, load_setup

try:
    from locograsp_deploy.perception.calibration.board import CALIBRATION_FRAME_SIZE, write_board
    from locograsp_deploy.perception.calibration.detection import detect_boards
    from locograsp_deploy.perception.calibration.solver import MIN_DETECTION_COUNT, solve_extrinsics
except ImportError as error:  # `main` imports this module only for this subcommand, and prints the error.
    raise InputError(f"calibration needs OpenCV and SciPy ({error}); install the extra `calibrate`") from error

MIN_CAMERA_TIMEOUT_S = 5.0  # This can be long, because the arm is still while the executor waits for a frame.


def run_calibrate(robot: Path | None, yes: bool, board: Path | None, record: Path) -> int | None:
    """Measure the cameras' poses for the deployment file `robot`, or only write the printable board to `board`."""
    if robot is not None and board is None:
        return _calibrate_cameras(load_setup(robot), yes, record)
    if robot is None and board is not None:
        write_board(board)
        print_line(f"Wrote {board}")
        return None
    raise InputError("give either a deployment file, or --board FILE.pdf for the board to print")


def _calibrate_cameras(setup: DeploymentSetup, is_confirmed: bool, recording_directory: Path) -> int | None:
    manifest = setup.manifest
    if not setup.config.cameras:
        raise InputError(f"calibration needs `cameras` in {setup.path}")
    if len(manifest.viewing_poses) < MIN_DETECTION_COUNT:
        raise InputError(
            f"the export has {len(manifest.viewing_poses)} `viewing_poses`, and calibration needs "
            f"{MIN_DETECTION_COUNT}; the robot needs a camera on an arm that can look at the board"
        )
    print_line(_describe_board_pose(manifest))
    request_confirmation(setup, "move the arm around the board for two minutes, with the robot lying", is_confirmed)

    task = CalibrationCaptureTask()
    arm_limiter = make_calibration_limiter(manifest)
    with open_session(setup, recording_directory, arm_limiter, CALIBRATION_FRAME_SIZE) as supervisor:
        executor = supervisor.executor
        executor.services.timeout_s = max(executor.services.timeout_s, MIN_CAMERA_TIMEOUT_S)
        try:
            executor.camera_feed.capture_frames()
        except FaultError as error:
            raise InputError(f"{error}; check that it is connected") from error
        run_arm_task(supervisor, task)
    if supervisor.signal_number is not None:
        return supervisor.signal_number

    transforms, rms_error_rad = solve_extrinsics(detect_boards(task.captures), manifest)
    extrinsics = {
        name: CameraExtrinsics.from_transform(transform, setup.config.cameras[name].serial)
        for name, transform in transforms.items()
    }
    write_extrinsics(setup.config.calibration, extrinsics)
    print_line(f"Wrote {setup.config.calibration}; the views agree to {1000 * rms_error_rad:.1f} mrad")
    load_checked_extrinsics(setup)  # Its error says by how much to adjust a mount.
    return None


def _describe_board_pose(manifest: Manifest) -> str:
    board_b = np.array(manifest.board_b)
    forward_m, _, up_m = board_b[:, 3]
    top_direction_b = -board_b[:, 1]  # The board's y axis points to its bottom edge.
    lean_degrees = math.degrees(math.atan2(top_direction_b[0], top_direction_b[2]))
    return (
        f"Stand the board {forward_m:.2f} m ahead of the trunk's centre and {up_m:.2f} m above it, "
        f"leaning back {lean_degrees:.0f} degrees."
    )
