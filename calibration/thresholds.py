"""Fits strangers' scores on a site's own labelled frames."""

import math
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist

import numpy as np

from calibration.datasets.plain import read_people
from calibration.frames import spread
from calibration.progress import progress
from edge_runtime import Site
from edge_runtime.access.attempt import TRIES
from edge_runtime.base.errors import NightgateError
from edge_runtime.bundle.manifest import Impostors
from edge_runtime.faces.photos import UnreadableImage, read_photo
from edge_runtime.faces.quality import flaw, in_colour
from edge_runtime.gallery.threshold import calibration_fact, tail_score, threshold
from edge_runtime.store import audit

_FRAMES_A_PERSON = 30
_MIN_PAIRS = 30
_MIN_PAIRS_ALONE = 1000  # where the bundle has no statistics to fall back on
_ENOUGH_ERRORS = 3  # a rate is shown by data that would hold this many errors at it
_OUTGROWN = 0.2
_ENROLLED_PHOTO = 0.95  # a score this high is of the template's own photo, and no trial
_FLOOR_RATE = 1e-4


@dataclass(frozen=True)
class Fit:
    spectra: str
    pairs: int  # of different people; frames of one pair are not independent trials
    pairs_needed: int
    impostors: Impostors | None  # None if there is too little to fit
    threshold: float | None
    rejected: float | None  # the share of enrolled people's frames under the threshold
    threshold_at_10x: float | None
    rejected_at_10x: float | None
    notes: list[str]


def fit_tail(scores: np.ndarray, pairs: int) -> tuple[float, float]:
    """A Gaussian's mean and deviation, at their upper 95% bounds and wide enough for the tail."""
    mean, normal = float(scores.mean()), NormalDist()
    shares = [share for share in (0.05, 0.01, 0.001, 0.0001) if share * pairs >= 1]
    by_tail = [(np.quantile(scores, 1 - share) - mean) / -normal.inv_cdf(share) for share in shares]
    std = float(max(scores.std(), *by_tail, 1e-3))
    return mean + 1.645 * std / math.sqrt(pairs), std * (1 + 1.645 / math.sqrt(2 * pairs))


def fit(
    spectra: str,
    strangers: np.ndarray,
    pairs: int,
    genuine: np.ndarray,
    known: Impostors | None,
    templates: int,
    fpir: float,
    trials: int | None = None,
) -> Fit:
    """`trials` counts the pairs as that few independent ones, which makes the fit cautious."""
    comparisons = templates * TRIES
    notes = []
    needed = math.ceil(_ENOUGH_ERRORS * comparisons / fpir)
    least = _MIN_PAIRS if known or trials else _MIN_PAIRS_ALONE
    if pairs < least:
        notes.append(f"Too little data to fit: {pairs} pairs of people, and it takes {least}.")
        return Fit(spectra, pairs, needed, None, None, None, None, None, notes)
    mean, std = fit_tail(strangers, trials or pairs)
    if pairs < needed:
        notes.append(
            f"Too little data to show an FPIR of {fpir:g}: {pairs} pairs of people, and it takes "
            f"{needed}. The tail is extrapolated"
            + (", and may only raise the threshold." if known else ".")
        )
        if known:
            mean, std = max(mean, known.mean), max(std, known.std)
    fitted = Impostors(mean=mean, std=std, floor=0.5, measured_on=f"this site, {pairs} pairs")
    # No stranger who was seen may match, whatever the curve says.
    floor = max(
        known.floor if known else tail_score(fitted, _FLOOR_RATE), float(strangers.max()) + 0.02
    )
    fitted = fitted.model_copy(update={"floor": min(floor, 0.99)})
    now, later = (threshold(fitted, fpir, comparisons * times) for times in (1, 10))
    cost, later_cost = (float((genuine < x).mean()) if len(genuine) else None for x in (now, later))
    if cost is None:
        notes.append(
            "No enrolled person is among these frames, so the cost in rejections is unknown."
        )
    elif cost > _OUTGROWN:
        notes.append(
            f"The gallery has outgrown this recogniser: {cost:.0%} of true matches fall short. "
            "Use better photos, `enroll --camera`, or a stronger recogniser."
        )
    return Fit(spectra, pairs, needed, fitted, now, cost, later, later_cost, notes)


def fit_to_frames(site: Site, folder: Path) -> list[Fit]:
    """`folder` has a subfolder per person, named as enrolled; anyone else in it is a stranger."""
    models, index = site.models, site.index
    if not len(index):
        raise NightgateError("Enrol people first: the frames are scored against their templates.")
    owners = np.array([index.owner_id(row) for row in range(len(index))])
    found: dict[str, dict[str, list[tuple[np.ndarray, np.ndarray]]]] = {}  # by spectra, then person
    for name, samples in progress(list(read_people(folder, nir=True).items()), "Scoring"):
        own = np.isin(owners, [person.id for person in site.people.named(name)])
        for sample in (
            s
            for nir in (0, 1)
            for s in spread([s for s in samples if s.nir == nir], _FRAMES_A_PERSON)
        ):
            try:
                picture = read_photo(sample.path)
            except UnreadableImage as error:
                raise NightgateError(f"Cannot read {sample.path}: {error}.") from error
            faces = models.detector.detect(picture)
            if not faces or flaw(picture, faces[0]):
                continue
            colour = in_colour(picture, faces[0])
            scores = index.scores(models.embed(picture, faces[0], colour))
            if scores[own].max(initial=0) < _ENROLLED_PHOTO:
                kinds = (
                    {"day": own | ~own}
                    if colour
                    else {"night": index.colour, "mono": ~index.colour}
                )
                for spectra, rows in kinds.items():
                    found.setdefault(spectra, {}).setdefault(name, []).append(
                        (scores[rows & ~own], scores[rows & own])
                    )

    fits = []
    for spectra, people in found.items():
        frames = [frame for each in people.values() for frame in each]
        strangers = np.concatenate([others for others, _ in frames])
        genuine = np.array([mine.max() for _, mine in frames if len(mine)])
        pairs = sum(len(each[0][0]) for each in people.values()) * len(set(owners)) // len(owners)
        if len(strangers) or len(genuine):
            known = getattr(models.manifest.impostors, spectra)
            fits.append(
                fit(spectra, strangers, pairs, genuine, known, len(index), site.config.access.fpir)
            )
    if not fits:
        raise NightgateError(f"{folder} holds no usable frame of a face.")
    return fits


def store_fits(site: Site, fits: list[Fit]) -> None:
    name = calibration_fact(site.models.manifest)
    fitted = {each.spectra: each.impostors.model_dump() for each in fits if each.impostors}
    with site.database.transaction():
        site.database.set_fact(name, (site.database.fact(name) or {}) | fitted)
        audit.record(site.database, site.store.author, "threshold_calibrated", ", ".join(fitted))
