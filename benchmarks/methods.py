"""Two checks on the runs that `nightgate compare` left in the folder that is given.

Whether CFC turns faces to the front, and whether the night encoder's gain outlives its simulator.
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from calibration.datasets.protocol import Sample, Trial
from edge_runtime.faces.photos import read_photo
from train.face_mesh import FaceMesh, yaw_deg
from train.run import Run


def frontalisation(run: Run, trial: Trial) -> None:
    subject, mesh = run.subject(), FaceMesh()
    turned = [probe for probe in trial.probes[::5] if "3quarter" in probe.path.name]
    faces = [subject.embedder.crops[probe].pixels for probe in turned]
    made = [subject.translators["full"](face[None])[0].astype(np.uint8) for face in faces]
    for title, images in (("in", faces), ("out", made)):
        yaws = np.abs([yaw_deg(mesh.fit(image)) for image in images])
        print(
            f"CFC, simulated three-quarter views {title}: median yaw {np.median(yaws):.0f} degrees"
        )


def other_night(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shares no code with the simulator: the red channel, equalised, small, noisy, compressed."""
    grey = cv2.createCLAHE(rng.uniform(1, 3), (3, 3)).apply(cv2.medianBlur(rgb[..., 0].copy(), 5))
    scale = rng.uniform(0.18, 0.3)
    small = cv2.resize(grey, None, None, scale, scale, cv2.INTER_AREA) / 255
    lit = 220 * small ** rng.uniform(0.3, 0.6) + rng.normal(0, rng.uniform(5, 11), small.shape)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 70))]
    return cv2.imencode(".jpg", lit.clip(0, 255).astype(np.uint8), quality)[1]


def unseen_simulation(run: Run, trial: Trial) -> None:
    with tempfile.TemporaryDirectory() as folder:
        probes: list[Sample] = []
        for probe in trial.probes:
            frame = other_night(read_photo(probe.path).rgb(), np.random.default_rng(probe.seed))
            (file := Path(folder, f"{len(probes)}.jpg")).write_bytes(frame.tobytes())
            probes.append(Sample(file, probe.person, nir=True))
        for row, scores in run.subject().scores(Trial(trial.gallery, probes)).items():
            rejected = 1 - scores.rates()["tar_0.1%"]
            print(
                f"Another simulated night, {row}: {rejected:.2%} refused at 0.1% false accepts, "
                f"d' {scores.separation():.2f}"
            )


if __name__ == "__main__":
    cfc, encoder = (Run.load(Path(sys.argv[1], name)) for name in ("cfc", "encoder"))
    test = cfc.data.read().fold(cfc.fold).test
    frontalisation(cfc, test)
    unseen_simulation(encoder, test)
