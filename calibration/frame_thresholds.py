"""Fits strangers' scores on a site's own labelled frames."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from calibration.datasets.plain import read_people
from calibration.datasets.protocol import Sample
from calibration.frames import spread
from calibration.progress import progress
from calibration.thresholds import Fit, fit
from edge_runtime import Site
from edge_runtime.access.attempt import TRIES
from edge_runtime.base.errors import NightgateError
from edge_runtime.faces.models import Models
from edge_runtime.faces.photos import UnreadableImage, read_photo
from edge_runtime.faces.quality import flaw, in_colour
from edge_runtime.gallery.threshold import Spectra, threshold

log = logging.getLogger(__name__)

_FRAMES_A_PERSON = 30
_ENROLLED_PHOTO = 0.95  # a score this high is of the template's own photo, and no trial


@dataclass(frozen=True)
class _FrameScores:
    subfolder: str
    others: np.ndarray  # against everyone else's templates
    own: np.ndarray  # empty if the person is not enrolled


def fit_to_frames(site: Site, folder: Path) -> list[Fit]:
    """`folder` has a subfolder per person, named as enrolled; anyone else in it is a stranger."""
    if not folder.is_dir():
        raise NightgateError(f"There is no folder at {folder}.")
    if not len(site.index):
        raise NightgateError("Enrol people first: the frames are scored against their templates.")
    owners = np.array([site.index.owner_id(row) for row in range(len(site.index))])
    scored: dict[Spectra, list[_FrameScores]] = defaultdict(list)
    for name, samples in progress(list(read_people(folder, nir=True).items()), "Scoring"):
        own_rows = np.isin(owners, [person.id for person in site.people.named(name)])
        for spectra, frame in _score_person(site, name, samples, own_rows):
            scored[spectra].append(frame)

    fits = []
    for spectra, frames in scored.items():
        strangers = np.concatenate([frame.others for frame in frames])
        genuine = np.array([frame.own.max() for frame in frames if len(frame.own)])
        other_templates = {frame.subfolder: len(frame.others) for frame in frames}
        pairs = sum(other_templates.values()) * len(set(owners)) // len(owners)
        if len(strangers) or len(genuine):
            known = getattr(site.models.manifest.impostors, spectra)
            fpir = site.config.access.fpir
            fits.append(fit(spectra, strangers, pairs, genuine, known, len(owners), fpir))
    if not fits:
        raise NightgateError(f"{folder} holds no usable frame of a face.")
    return fits


def _score_person(
    site: Site, name: str, samples: list[Sample], own_rows: np.ndarray
) -> Iterator[tuple[Spectra, _FrameScores]]:
    index = site.index
    taken_for: set[str] = set()
    for embedding, colour in _embeddings(site.models, samples):
        scores = index.scores(embedding)
        if scores[own_rows].max(initial=0) >= _ENROLLED_PHOTO:
            continue
        templates: dict[Spectra, np.ndarray] = {"night": index.colour, "mono": ~index.colour}
        if colour:
            templates = {"day": np.ones(len(scores), bool)}
        for spectra, rows in templates.items():
            matching = rows & ~own_rows & (scores >= _unfitted_threshold(site, spectra))
            taken_for |= {index.owner(int(row)).name for row in np.flatnonzero(matching)}
            yield spectra, _FrameScores(name, scores[rows & ~own_rows], scores[rows & own_rows])
    for other in sorted(taken_for):
        log.warning(
            "Frames in the subfolder %r match %s, which raises the threshold above them. If they "
            "do show that person, move them to a subfolder of that name, and fit again.",
            name,
            other,
        )


def _unfitted_threshold(site: Site, spectra: Spectra) -> float:
    """The bundle's own, since an earlier fit to the same frames has risen above them."""
    known = getattr(site.models.manifest.impostors, spectra)
    if known is None:
        return math.inf
    return threshold(known, site.config.access.fpir, len(site.index) * TRIES)


def _embeddings(models: Models, samples: list[Sample]) -> Iterator[tuple[np.ndarray, bool]]:
    """Of each usable face, with whether it is in colour."""
    by_day = spread([sample for sample in samples if not sample.nir], _FRAMES_A_PERSON)
    at_night = spread([sample for sample in samples if sample.nir], _FRAMES_A_PERSON)
    for sample in [*by_day, *at_night]:
        try:
            picture = read_photo(sample.path)
        except UnreadableImage as error:
            raise NightgateError(f"Cannot read {sample.path}: {error}.") from error
        faces = models.detector.detect(picture)
        if faces and not flaw(picture, faces[0]):
            colour = in_colour(picture, faces[0])
            yield models.embed(picture, faces[0], colour), colour
