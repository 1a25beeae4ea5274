"""Writes translated faces as pictures that say what they are."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from PIL.PngImagePlugin import PngInfo

from calibration.evaluation.grid import to_image
from calibration.evaluation.rows import resized
from edge_runtime.base.files import private_file

_MIN_SIDE_PX, _STRIP_PX = 128, 16


def write_synthesized(face: np.ndarray, path: Path) -> None:
    """A translated face is a guess, so the mark is in the pixels as well as in the metadata."""
    side_px = max(face.shape[-1], _MIN_SIDE_PX)
    picture = Image.new("RGB", (side_px, side_px + _STRIP_PX))
    picture.paste(to_image(resized(face, side_px)))
    ImageDraw.Draw(picture).text((3, side_px + 1), "synthesized", "white", font_size=12)
    notes = PngInfo()
    notes.add_text("Description", "Synthesized by Nightgate. Not a photograph.")
    with private_file(path) as file:
        picture.save(file, "PNG", pnginfo=notes)
