"""Rows of faces as one picture, with a caption that says what is synthesized."""

import numpy as np
from PIL import Image, ImageDraw

from calibration.evaluation.rows import resized

_CELL_PX, _CAPTION_PX = 128, 20


def to_image(face: np.ndarray) -> Image.Image:
    """Of a (channels, side, side) face in 0..255."""
    return Image.fromarray(np.round(face).astype(np.uint8).transpose(1, 2, 0).squeeze())


def image_grid(rows: list[tuple[str, np.ndarray]], caption: str = "") -> Image.Image:
    """Each row is a title, which may be empty, and NCHW pixels in 0..255."""
    rows = [(caption, np.empty(0)), *rows]
    heights = [_CAPTION_PX * bool(title) + _CELL_PX * bool(len(faces)) for title, faces in rows]
    grid = Image.new(
        "RGB", (_CELL_PX * max(len(faces) for _, faces in rows), sum(heights)), "white"
    )
    for (title, faces), bottom, height in zip(
        rows, np.cumsum(heights).tolist(), heights, strict=True
    ):
        ImageDraw.Draw(grid).text((4, bottom - height + 2), title, "black", font_size=14)
        for column, face in enumerate(faces):
            grid.paste(to_image(resized(face, _CELL_PX)), (column * _CELL_PX, bottom - _CELL_PX))
    return grid
