"""Statistics of simulated faces beside those of the real NIR calibration people."""

import cv2
import numpy as np

from benchmarks.data import NIR_CALIBRATION, TRAIN, nir_frames, portrait_folders
from calibration.simulator import head_frame
from edge_runtime.base.picture import Picture
from edge_runtime.faces.align import aligned
from edge_runtime.faces.detect import Detector
from edge_runtime.faces.photos import read_photo
from scripts.scratch import load_portrait, scratch_site


def statistics(picture: Picture, detector: Detector) -> dict[str, float]:
    face = aligned(picture, detector.detect(picture)[0].landmarks_xy, 112).astype(np.float32)
    features = face[36:104, 28:84]
    fine, middle, coarse = (cv2.GaussianBlur(features, (0, 0), sigma) for sigma in (1, 2, 4))
    cheeks = face[64:76, np.r_[30:42, 70:82]].mean()
    return {
        "level": features.mean(),
        "contrast": features.std(),
        "eyes / cheeks": face[48:56, np.r_[32:45, 67:80]].mean() / cheeks,
        "mouth / cheeks": face[88:98, 44:68].mean() / cheeks,
        "fine detail": (fine - middle).std(),
        "coarse detail": (middle - coarse).std(),
    }


if __name__ == "__main__":
    with scratch_site() as site:
        detector = site.models.detector
        files = [person / "smiling_front.jpg" for person in portrait_folders()[TRAIN]]
        portraits = (load_portrait(file, detector) for file in files)
        for title, pictures in {
            "real NIR": [read_photo(file) for file in nir_frames(NIR_CALIBRATION)],
            "simulated": [Picture(head_frame(each, seed)) for seed, each in enumerate(portraits)],
            "plain grey": [read_photo(file) for file in files],
        }.items():
            rows = [statistics(picture, detector) for picture in pictures]
            for name in rows[0]:
                low, median, high = np.percentile([row[name] for row in rows], [5, 50, 95])
                print(f"{title:12}{name:16}{median:7.2f} ({low:.2f} to {high:.2f})")
