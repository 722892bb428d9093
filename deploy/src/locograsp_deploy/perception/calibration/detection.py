"""Detection of the calibration board's corners in camera frames."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.perception.calibration.board import BOARD, SQUARE_COUNTS, SQUARE_SIZE_M
from locograsp_deploy.perception.geometry import make_homogeneous_points
from locograsp_deploy.transport.messages import CameraFrame, CameraIntrinsics

MIN_CORNER_COUNT = 8


class BoardDetection(NamedTuple):
    """The corners of the board that one frame shows.

    Attributes:
        camera_name: The camera that captured the frame.
        body_b: The 4x4 transform of the body that carries that camera, in the trunk's frame.
        intrinsics: That camera's intrinsics.
        corners: The corners relative to the board's center, as homogeneous points `(corner_count, 4)`, in m.
        pixels: Their image coordinates, `(corner_count, 2)`, as x and y.
    """

    camera_name: str
    body_b: np.ndarray
    intrinsics: CameraIntrinsics
    corners: np.ndarray
    pixels: np.ndarray


def detect_board(camera_name: str, frame: CameraFrame, body_b: np.ndarray) -> BoardDetection | None:
    """Return the corners in the RGB image of `frame`, or None if it shows fewer than `MIN_CORNER_COUNT`."""
    if frame.rgb is None:
        return None
    pixels, corner_ids, _, _ = cv2.aruco.CharucoDetector(BOARD).detectBoard(frame.rgb)
    if corner_ids is None or len(corner_ids) < MIN_CORNER_COUNT:
        return None
    column_count, row_count = SQUARE_COUNTS
    board_center = np.array((column_count, row_count, 0)) * SQUARE_SIZE_M / 2
    corners = np.asarray(BOARD.getChessboardCorners())[corner_ids.ravel().astype(int)] - board_center
    return BoardDetection(
        camera_name, body_b, frame.intrinsics, make_homogeneous_points(corners), pixels.reshape(-1, 2)
    )


def detect_boards(captures: Iterable[tuple[dict[str, CameraFrame], NamedArrays]]) -> list[BoardDetection]:
    """Return the detections in `captures`. Each has the frames and the transforms of their bodies, by camera name."""
    detections = []
    for frames, bodies_b in captures:
        for camera_name, frame in frames.items():
            detection = detect_board(camera_name, frame, bodies_b[camera_name])
            if detection is not None:
                detections.append(detection)
    return detections
