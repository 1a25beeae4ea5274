"""Turns a face into a unit vector."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.faces.align import aligned
from edge_runtime.inference.runner import Runner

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
        return self.embed_each(picture, [landmarks_xy])[0]

    def embed_each(self, picture: Picture, faces_xy: Sequence[np.ndarray]) -> list[np.ndarray]:
        batches = [encoder_input(picture, each, self.crop) for each in faces_xy]
        vectors = [output.ravel() for output in self.runner.run_each(batches)]
        with np.errstate(invalid="ignore", divide="ignore"):
            return [vector / np.sqrt(vector @ vector) for vector in vectors]
