"""What a run draws: its detail and colour spill on real NIR, and the manual's picture.

Usage: python -m benchmarks.translations RUN [PICTURE]

The picture shows only the two public-domain sample portraits, through the night simulator.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from benchmarks.data import NIR_CALIBRATION, nir_frames
from calibration.datasets.crops import Crops
from calibration.datasets.protocol import Sample
from calibration.evaluation.grid import image_grid
from calibration.evaluation.rows import Translate
from edge_runtime.base.samples import COLLINS, HOPPER
from train.run import Run


def fine_detail(faces: np.ndarray) -> np.ndarray:
    return np.stack([grey - cv2.blur(grey, (5, 5)) for grey in faces.mean(1, dtype=np.float32)])


def describe(nir: np.ndarray, made: np.ndarray) -> str:
    """Of NCHW faces of one size."""
    before, after = fine_detail(nir), fine_detail(made)
    kept = np.vdot(before, after) / np.vdot(before, before)
    # An aligned crop has skin in its middle, and backdrop, hair or clothes along its sides.
    side = made.shape[-1]
    colour = np.abs(made - made.mean(1, keepdims=True)).mean(1)
    sides = np.concatenate([colour[..., : side // 16], colour[..., -side // 16 :]], -1).mean()
    middle = colour[:, side // 3 : -side // 4, side // 3 : -side // 3].mean()
    return (
        f"{kept:.0%} of fine detail kept; the sides have {sides / middle:.0%} of the face's colour"
    )


def picture(crops: Crops, translate: Translate, path: Path) -> None:
    """The first three seeds of each portrait: not a choice of the best."""
    night = [Sample(photo, "", True, seed) for photo in (COLLINS, HOPPER) for seed in range(3)]
    nir = np.stack([crops[sample].pixels for sample in night])
    photos = np.stack([crops[Sample(sample.path, "", False)].pixels for sample in night])
    rows = [
        ("Simulated night", nir),
        ("SYNTHESIZED by CS-GAN from the row above: not photographs", translate(nir)),
        ("The photo, which the network never saw", photos),
    ]
    image_grid(rows).save(path, quality=92)


if __name__ == "__main__":
    subject = Run.load(Path(sys.argv[1])).subject()
    crops, translate = subject.embedder.crops, subject.translators["full"]
    frames = [crops[Sample(file, "", True)].pixels for file in nir_frames(NIR_CALIBRATION)]
    drawn = np.concatenate([translate(frame[None]) for frame in frames])
    print(f"Real NIR calibration people: {describe(np.stack(frames), drawn)}")
    if len(sys.argv) > 2:
        picture(crops, translate, Path(sys.argv[2]))
