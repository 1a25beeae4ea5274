"""A tiny folder of "people" made by warping the two sample portraits. It measures nothing."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from edge_runtime.base.samples import COLLINS, HOPPER


def write_toy_people(folder: Path, people: int = 9, photos: int = 2) -> Path:
    for number in range(people):
        rng = np.random.default_rng(number)
        rgb = np.asarray(Image.open((COLLINS, HOPPER)[number % 2]).convert("RGB"))
        height, width = rgb.shape[:2]
        bend = cv2.resize(
            rng.normal(0, 4, (14, 14, 2)), (width, height), interpolation=cv2.INTER_CUBIC
        )
        x, y = (np.mgrid[:height, :width][::-1] + bend.transpose(2, 0, 1)).astype(np.float32)
        warped = cv2.remap(rgb, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        (person := folder / f"toy{number:02d}").mkdir(parents=True, exist_ok=True)
        for photo in range(photos):
            shown = warped[:, ::-1] if photo % 2 else warped
            Image.fromarray(cv2.convertScaleAbs(shown, alpha=1 - 0.05 * photo)).save(
                person / f"{photo}.jpg"
            )
    return folder
