"""Hand-eye calibration: the cameras' extrinsics from detections of a board that stands still before the robot."""

import math

import cv2
import numpy as np
from scipy.optimize import least_squares

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.common.manifest import Manifest
from locograsp_deploy.errors import InputError
from locograsp_deploy.perception.calibration.detection import BoardDetection
from locograsp_deploy.perception.geometry import CAMERA_FROM_OPTICAL, make_homogeneous, make_transform, project_points

MIN_DETECTION_COUNT = 6  # per camera
MAX_RMS_ERROR_RAD = 0.006
POSE_PARAMETER_COUNT = 6  # a translation, then roll, pitch and yaw


def _estimate_board_in_camera(detection: BoardDetection) -> np.ndarray:
    """Return the board's 4x4 transform in the camera's frame, from this detection alone."""
    intrinsics = detection.intrinsics
    camera_matrix = np.array(((intrinsics.fx, 0, intrinsics.cx), (0, intrinsics.fy, intrinsics.cy), (0, 0, 1)))
    corners = detection.corners[:, :3].copy()
    _, rotation_vector, translation = cv2.solvePnP(corners, detection.pixels, camera_matrix, distCoeffs=np.zeros(5))
    rotation, _ = cv2.Rodrigues(rotation_vector)
    return CAMERA_FROM_OPTICAL @ make_homogeneous(np.column_stack((rotation, translation)))


def _compute_reprojection_errors(detection: BoardDetection, mount: np.ndarray, board_b: np.ndarray) -> np.ndarray:
    """Return the errors of the corners' image coordinates, in rad, for a camera at `mount` on its body."""
    board_in_camera = np.linalg.inv(detection.body_b @ mount) @ board_b
    pixels = project_points(detection.intrinsics, detection.corners @ board_in_camera.T)
    return (pixels - detection.pixels).ravel() / detection.intrinsics.fx


def _check_detection_counts(detections: list[BoardDetection], manifest: Manifest) -> None:
    for camera in manifest.cameras:
        detection_count = sum(detection.camera_name == camera.name for detection in detections)
        if detection_count < MIN_DETECTION_COUNT:
            raise InputError(
                f"the {camera.name} camera found the board {detection_count} times, and needs {MIN_DETECTION_COUNT}; "
                "light it, and place it as stated"
            )


def solve_extrinsics(detections: list[BoardDetection], manifest: Manifest) -> tuple[NamedArrays, float]:
    """Return each camera's 4x4 transform on its body, and the RMS reprojection error in rad.

    The moving camera determines its own extrinsics and the board's pose together. The board determines the others.

    Raises:
        InputError: A camera has too few detections, or the error exceeds `MAX_RMS_ERROR_RAD`.
    """
    _check_detection_counts(detections, manifest)
    nominal_mounts = {camera.name: make_transform(camera.pos, camera.rpy) for camera in manifest.cameras}
    first = detections[0]
    initial_board_b = first.body_b @ nominal_mounts[first.camera_name] @ _estimate_board_in_camera(first)

    def apply_corrections(parameters: np.ndarray) -> tuple[NamedArrays, np.ndarray]:
        """Return the mounts and the board's transform. `parameters` corrects each mount, and then the board."""
        corrections = [make_transform(row[:3], row[3:]) for row in parameters.reshape(-1, POSE_PARAMETER_COUNT)]
        mounts = {name: mount @ corrections[index] for index, (name, mount) in enumerate(nominal_mounts.items())}
        return mounts, initial_board_b @ corrections[-1]

    def compute_residuals(parameters: np.ndarray) -> np.ndarray:
        mounts, board_b = apply_corrections(parameters)
        return np.concatenate(
            [
                _compute_reprojection_errors(detection, mounts[detection.camera_name], board_b)
                for detection in detections
            ]
        )

    solution = least_squares(compute_residuals, np.zeros(POSE_PARAMETER_COUNT * (len(nominal_mounts) + 1)))
    rms_error_rad = float(np.sqrt(np.mean(solution.fun**2)))
    if not rms_error_rad < MAX_RMS_ERROR_RAD:  # This also refuses NaN.
        raise InputError(
            f"the views disagree by {math.degrees(rms_error_rad):.1f} degrees; "
            "keep the board and the robot still, and check the print's size"
        )
    mounts, _ = apply_corrections(solution.x)
    return mounts, rms_error_rad
