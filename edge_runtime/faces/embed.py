"""Turns a face into a unit vector."""

from typing import TYPE_CHECKING

import numpy as np

from edge_runtime.faces.align import aligned
from edge_runtime.inference.runner import Runner
from edge_runtime.picture import Picture

if TYPE_CHECKING:
    from edge_runtime.bundle.manifest import Crop


def encoder_input(picture: Picture, landmarks_xy: np.ndarray, crop: "Crop") -> np.ndarray:
    """A (1, channels, side, side) uint8 batch."""
    template = np.array(crop.template_xy)
    face = aligned(picture, landmarks_xy, crop.side_px, crop.channels == "rgb", template)
    return np.atleast_3d(face).transpose(2, 0, 1)[None]


class Encoder:
    def __init__(self, runner: Runner, crop: "Crop") -> None:
        self.runner = runner
        self.crop = crop

    def embed(self, picture: Picture, landmarks_xy: np.ndarray) -> np.ndarray:
        """Not finite if the graph's output is zero or not finite; matching refuses that."""
        vector = self.runner.run(encoder_input(picture, landmarks_xy, self.crop)).ravel()
        with np.errstate(invalid="ignore", divide="ignore"):
            return vector / np.linalg.norm(vector)
