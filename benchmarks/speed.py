"""Detect, embed and search on every frame: Nightgate beside OpenCV's own face classes.

Both get the same weights, frames, gallery and number of threads, in alternating rounds.
"""

import os
import time
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from benchmarks.data import TEST, enrol_portraits, portrait_folders
from calibration.simulator import head_frame
from edge_runtime import Site
from edge_runtime.bundle.pretrained import YUNET
from scripts.fetch_test_models import TEST_MODELS
from scripts.scratch import load_portrait, scratch_site

_ROUNDS = 10


class OpenCvPeer:
    def __init__(self, site: Site, shrink: int = 1) -> None:
        self._detector = cv2.FaceDetectorYN.create(str(TEST_MODELS / YUNET.file), "", (0, 0), 0.7)
        # OpenCV 5 cannot run the published file, which lists weights as inputs. This is the same
        # network with its batch norms folded, which also speeds the peer up.
        encoder = site.bundle_folder / "photo_encoder.onnx"
        self._recognizer = cv2.FaceRecognizerSF.create(str(encoder), "")
        self._shrink = shrink
        people = portrait_folders()
        self._names = [person.name for person in people]
        photos = (cv2.imread(str(person / "neutral_front.jpg")) for person in people)
        self._gallery = np.stack([self._embed(np.asarray(photo)) for photo in photos])

    def identify(self, bgr: np.ndarray) -> str:
        return self._names[int((self._gallery @ self._embed(bgr)).argmax())]

    def _embed(self, bgr: np.ndarray) -> np.ndarray:
        scale = 1 / self._shrink
        small = bgr if scale == 1 else cv2.resize(bgr, None, None, scale, scale, cv2.INTER_AREA)
        self._detector.setInputSize(small.shape[1::-1])
        face = self._detector.detect(small)[1][0] * self._shrink
        vector = self._recognizer.feature(self._recognizer.alignCrop(bgr, face)).ravel()
        return vector / np.linalg.norm(vector)


def _first_person(site: Site, frame: np.ndarray) -> str | None:
    return site.identify(frame)[0].person


def compare(site: Site, size_wh: tuple[int, int]) -> None:
    people = portrait_folders()[TEST]
    portraits = (load_portrait(p / "smiling_front.jpg", site.models.detector) for p in people)
    grey = [head_frame(portrait, seed, size_wh) for seed, portrait in enumerate(portraits)]
    bgr = [cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) for frame in grey]
    contenders: dict[str, tuple[Callable[[np.ndarray], str | None], list[np.ndarray]]] = {
        "Nightgate": (partial(_first_person, site), grey),
        "OpenCV": (OpenCvPeer(site).identify, bgr),
        "OpenCV, detecting at half size": (OpenCvPeer(site, 2).identify, bgr),
    }
    times: dict[str, list[float]] = {name: [] for name in contenders}
    right = dict.fromkeys(contenders, 0)
    for _ in range(_ROUNDS):
        for name, (identify, frames) in contenders.items():
            for person, frame in zip(people, frames, strict=True):
                start = time.perf_counter()
                right[name] += identify(frame) == person.name
                times[name].append(1000 * (time.perf_counter() - start))
    for name, spent in times.items():
        ratio = np.median(spent) / np.median(times["Nightgate"])
        print(
            f"{size_wh[0]}x{size_wh[1]} {name:32}{np.median(spent):6.2f} ms {ratio:5.2f}x, "
            f"named {right[name] // _ROUNDS} of {len(people)}"
        )


if __name__ == "__main__":
    cv2.setNumThreads(threads := len(os.sched_getaffinity(0)))  # OpenVINO takes them all too
    print(f"Medians on {threads} threads, OpenCV {cv2.__version__}")
    with scratch_site() as site:
        enrol_portraits(site, portrait_folders())
        for size_wh in ((640, 480), (1920, 1080)):
            compare(site, size_wh)
