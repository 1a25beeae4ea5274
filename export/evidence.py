"""Chooses the frames and photos that calibrate and check an export."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from calibration.datasets.protocol import Fold, Sample
from calibration.frames import Shot, read_shots, set_apart, shots_of, spread
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.faces.models import Models
from edge_runtime.faces.photos import UnreadableImage, read_photo

_SAMPLE_PHOTOS = [Sample(path, path.stem, nir=False) for path in (COLLINS, HOPPER)]
_SAMPLE_SEEDS = 12
_MAX_PHOTOS = 200


@dataclass(frozen=True)
class Evidence:
    calibration: list[Shot]
    check: list[Shot]
    photo_people: np.ndarray
    photos: np.ndarray  # colour templates, for strangers' scores

    @property
    def night(self) -> str:
        return "simulated night" if any(shot.simulated for shot in self.check) else "real NIR"


def gather(
    models: Models, calibration: Path | None, check: Path | None, fold: Fold | None
) -> Evidence:
    """The user's frames; else a run's training and validation people; else the sample portraits."""
    if calibration:
        calibrating = read_shots(calibration)
    else:
        calibrating = shots_of(fold.train if fold else _sample_night(0), models.detector)
    if check:
        checking = read_shots(check)
    elif calibration:
        calibrating, checking = set_apart(calibrating)
    elif fold and len(fold.validation.probes) >= _SAMPLE_SEEDS:
        checking = shots_of(fold.validation.probes, models.detector)
    else:
        checking = shots_of(_sample_night(_SAMPLE_SEEDS), models.detector)
    used = {hash(shot.grey.tobytes()) for shot in calibrating}
    if check and (both := [s.source for s in checking if hash(s.grey.tobytes()) in used]):
        raise NightgateError(f"{both[0]} is in both --calibration and --check. Keep them apart.")

    people, vectors = [], []
    for photo in _SAMPLE_PHOTOS + spread(fold.validation.gallery if fold else [], _MAX_PHOTOS):
        try:
            picture = read_photo(photo.path)
        except UnreadableImage:
            continue
        for face in models.detector.detect(picture)[:1]:
            people.append(photo.person)
            vectors.append(models.embed(picture, face, colour=True))
    return Evidence(calibrating, checking, np.array(people), np.stack(vectors))


def _sample_night(first_seed: int) -> list[Sample]:
    seeds = range(first_seed, first_seed + _SAMPLE_SEEDS)
    return [Sample(x.path, x.person, True, seed) for x in _SAMPLE_PHOTOS for seed in seeds]
