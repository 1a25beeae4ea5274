"""Detect, embed and search on every frame, beside the peers. Give a run to time its student too.

All get the same weights, frames, gallery and number of threads.
"""

import argparse
import os
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from benchmarks import peers
from benchmarks.bundles import int8_bundle
from benchmarks.data import TEST, enrol_portraits, portrait_folders
from benchmarks.race import Contender, first_person, race
from calibration.simulator import head_frame
from edge_runtime import Site
from scripts.scratch import load_portrait, scratch_site


def padded(bgr: np.ndarray) -> np.ndarray:
    return np.pad(bgr, ((0, -len(bgr) % 32), (0, 0), (0, 0)))


def compare(sites: dict[str, Site], size_wh: tuple[int, int]) -> None:
    people, site = portrait_folders()[TEST], sites["default bundle"]
    portraits = (load_portrait(p / "smiling_front.jpg", site.models.detector) for p in people)
    grey = [head_frame(portrait, seed, size_wh) for seed, portrait in enumerate(portraits)]
    bgr = [padded(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)) for frame in grey]
    height, width = bgr[0].shape[:2]
    photos = {}
    for person in portrait_folders():  # at the frames' size, which the plain loops are fixed to
        photo = cv2.resize(np.asarray(cv2.imread(str(person / "neutral_front.jpg"))), (480, 480))
        photos[person.name] = np.pad(photo, ((0, height - 480), (0, width - 480), (0, 0)))
    folder = site.recogniser.bundle_folder
    others = {
        "OpenCV": peers.opencv(folder),
        "OpenCV, detecting at half size": peers.opencv(folder, width // 2),
        "ONNX Runtime": peers.onnx_runtime(folder),
        "plain OpenVINO": peers.plain_openvino(folder, (width, height)),
    }
    contenders: dict[str, Contender] = {x: (first_person(each), grey) for x, each in sites.items()}
    contenders |= {x: (peers.searching(embed, photos), bgr) for x, embed in others.items()}
    race("{}x{}".format(*size_wh), contenders, [p.name for p in people], 4 if width < 1000 else 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, nargs="?")
    parser.add_argument("--small", action="store_true", help="640x480 alone")
    arguments = parser.parse_args()
    cv2.setNumThreads(threads := len(os.sched_getaffinity(0)))  # OpenVINO takes them all too
    print(f"Medians on {threads} threads, OpenCV {cv2.__version__}")
    bundles = {"INT8": int8_bundle(), "default bundle": None}
    if arguments.run:
        bundles["INT8, student and fusion"] = int8_bundle(arguments.run)
    with ExitStack() as stack:
        sites = {name: stack.enter_context(scratch_site(each)) for name, each in bundles.items()}
        for site in sites.values():
            enrol_portraits(site, portrait_folders())
        compare(sites, (640, 480))
        if not arguments.small:
            compare(sites, (1920, 1080))
