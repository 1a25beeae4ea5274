"""A tiny folder of "people" made by warping the two sample portraits. It measures nothing.

`python -m scripts.toy_people FOLDER` writes them to FOLDER/people, with a night frame beside them.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from calibration.simulator import head_frame
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.faces.default_bundle import default_bundle
from edge_runtime.faces.models import Models
from scripts.fetch_test_models import TEST_MODELS
from scripts.scratch import load_portrait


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


if __name__ == "__main__":
    out = Path(sys.argv[1])
    write_toy_people(out / "people")
    portrait = load_portrait(COLLINS, Models(default_bundle(TEST_MODELS)).detector)
    Image.fromarray(head_frame(portrait, seed=4)).save(out / "night.png")
    print(f"Wrote {out / 'people'} and {out / 'night.png'}.")
