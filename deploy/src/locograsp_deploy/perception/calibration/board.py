"""The ChArUco calibration board, and its printable PDF."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from locograsp_deploy.common.files import write_atomically
from locograsp_deploy.errors import InputError

CALIBRATION_FRAME_SIZE = (1280, 720)  # The width and height of the frames in which the board is detected.
SQUARE_COUNTS = (7, 5)  # Columns and rows. The board fits A4 and US Letter.
SQUARE_SIZE_M = 0.035
MARKER_SIZE_M = 0.75 * SQUARE_SIZE_M
BOARD = cv2.aruco.CharucoBoard(
    SQUARE_COUNTS, SQUARE_SIZE_M, MARKER_SIZE_M, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
)

METERS_PER_INCH = 0.0254
PRINTED_SQUARE_PIXELS = 400
CAPTION_FONT_PIXELS = 36
CAPTION_OFFSET_PIXELS = (100, 55)  # from the page's left and bottom edges


def render_board(square_pixels: int) -> np.ndarray:
    """Return a grayscale image of the board with `square_pixels` per square, and a white border of a quarter square."""
    size = [square_pixels * count for count in SQUARE_COUNTS]
    return np.pad(BOARD.generateImage(size), square_pixels // 4, constant_values=255)


def write_board(path: Path) -> None:
    """Write the board at its true size to a new PDF file at `path`."""
    if path.suffix.lower() != ".pdf":
        raise InputError(f"cannot write the board to {path}; name a file that ends in .pdf")
    if path.exists():
        raise InputError(f"cannot write the board to {path}, which exists; name a new file")
    page = Image.fromarray(render_board(PRINTED_SQUARE_PIXELS))
    caption = f"Print at 100%: each square must measure {1000 * SQUARE_SIZE_M:.0f} mm. This edge goes down."
    left_offset, bottom_offset = CAPTION_OFFSET_PIXELS
    ImageDraw.Draw(page).text((left_offset, page.height - bottom_offset), caption, font_size=CAPTION_FONT_PIXELS)
    pixels_per_inch = PRINTED_SQUARE_PIXELS * METERS_PER_INCH / SQUARE_SIZE_M
    with write_atomically(path) as temporary_path:
        page.convert("1", dither=Image.Dither.NONE).save(temporary_path, "PDF", resolution=pixels_per_inch)
