"""Strangers' scores for each pair of spectra, on the tuning people: the default bundle's source."""

import numpy as np

from benchmarks.data import NIR_CALIBRATION, TUNING, nir_frames, portrait_folders
from calibration.simulator import head_frame
from edge_runtime.base.picture import Picture
from edge_runtime.faces.embed import Encoder
from edge_runtime.faces.models import Models
from edge_runtime.faces.photos import read_photo
from scripts.scratch import load_portrait, scratch_site

Labelled = list[tuple[str, Picture]]


def measure(models: Models) -> None:
    def embed(pictures: Labelled, encoder: Encoder) -> tuple[np.ndarray, np.ndarray]:
        vectors = [encoder.embed(p, models.detector.detect(p)[0].landmarks_xy) for _, p in pictures]
        return np.array([name for name, _ in pictures]), np.stack(vectors)

    people = portrait_folders()[TUNING]
    photos, smiles = (
        [(person.name, read_photo(person / f"{view}_front.jpg")) for person in people]
        for view in ("neutral", "smiling")
    )
    nir = [(file.parent.name, read_photo(file)) for file in nir_frames(NIR_CALIBRATION)]
    simulated = []
    for index, person in enumerate(people):
        portrait = load_portrait(person / "smiling_front.jpg", models.detector)
        simulated += [
            (person.name, Picture(head_frame(portrait, 10 * index + i))) for i in range(5)
        ]

    photo, night = models.photo_encoder, models.night_encoder
    gallery = embed(photos, photo)
    for title, (probe_names, probes), (names, templates) in (
        ("real NIR against colour", embed(nir, night), gallery),
        ("simulated night against colour", embed(simulated, night), gallery),
        ("grey daylight against colour", embed(smiles, night), gallery),
        ("colour against colour", embed(smiles, photo), gallery),
        ("real NIR against real NIR", embed(nir, night), embed(nir, photo)),
        ("simulated night against itself", embed(simulated, night), embed(simulated, photo)),
    ):
        scores = (probes @ templates.T)[probe_names[:, None] != names]
        print(f"{title:32}{scores.mean():.3f} +- {scores.std():.3f}, at most {scores.max():.3f}")


if __name__ == "__main__":
    with scratch_site() as site:
        measure(site.models)
