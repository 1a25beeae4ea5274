"""Rows of faces as one picture, under titles that say what is synthesized."""

import numpy as np
from PIL import Image, ImageDraw

from calibration.evaluation.rows import resized

_CELL_PX = 128
_TITLE_PX = 20


def to_image(face: np.ndarray) -> Image.Image:
    """Of a (channels, side, side) face in 0..255."""
    return Image.fromarray(np.round(face).astype(np.uint8).transpose(1, 2, 0).squeeze())


def image_grid(rows: list[tuple[str, np.ndarray]]) -> Image.Image:
    """Each row is a title and NCHW pixels in 0..255."""
    row_px = _TITLE_PX + _CELL_PX
    columns = max(len(faces) for _, faces in rows)
    grid = Image.new("RGB", (columns * _CELL_PX, len(rows) * row_px), "white")
    for index, (title, faces) in enumerate(rows):
        top = index * row_px
        ImageDraw.Draw(grid).text((4, top + 2), title, "black", font_size=14)
        for column, face in enumerate(faces):
            grid.paste(to_image(resized(face, _CELL_PX)), (column * _CELL_PX, top + _TITLE_PX))
    return grid
