"""Fits a threshold to strangers' scores, and stores it in the site."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from edge_runtime import Site
from edge_runtime.access.attempt import TRIES
from edge_runtime.base.words import counted
from edge_runtime.bundle.manifest import Impostors
from edge_runtime.gallery.learning.raising import SPECTRA_TEXTS
from edge_runtime.gallery.threshold import Spectra, calibration_fact, tail_score, threshold
from edge_runtime.store import audit

FROM_FRAMES = "this site"  # how the origin of a fit to real frames begins
_MIN_PAIRS = 30
_MIN_PAIRS_ALONE = 1000  # where the bundle has no statistics to fall back on
_ENOUGH_ERRORS = 3  # a rate is shown by data that would hold this many errors at it
_OUTGROWN = 0.2
_FLOOR_RATE = 1e-4


@dataclass(frozen=True)
class Fit:
    spectra: Spectra
    pairs: int  # of different people; frames of one pair are not independent trials
    pairs_needed: int
    impostors: Impostors | None  # None if there is too little to fit
    threshold: float | None
    rejected: float | None  # the share of enrolled people's frames under the threshold
    threshold_at_10x: float | None
    rejected_at_10x: float | None
    notes: list[str]

    def text(self, before: float) -> str:
        """`before` is the threshold that was in force, which is infinite if there was none."""
        subject = f"The threshold {SPECTRA_TEXTS[self.spectra]}"
        if self.threshold is None:
            return " ".join([f"{subject} stays as it is.", *self.notes])
        earlier = f"{before:.3f}" if math.isfinite(before) else "none"
        sentences = [
            f"{subject} fits at {self.threshold:.3f} (before: {earlier}), and at "
            f"{self.threshold_at_10x:.3f} for ten times the gallery."
        ]
        if self.rejected is not None:
            sentences.append(
                f"Those refuse {self.rejected:.1%} and {self.rejected_at_10x:.1%} of true matches."
            )
        return " ".join(sentences + self.notes)


def fit_tail(scores: np.ndarray, pairs: int) -> tuple[float, float]:
    """A Gaussian's mean and deviation, at their upper 95% bounds and wide enough for the tail."""
    mean = float(scores.mean())
    normal = NormalDist()
    shares = [share for share in (0.05, 0.01, 0.001, 0.0001) if share * pairs >= 1]
    by_tail = [(np.quantile(scores, 1 - share) - mean) / -normal.inv_cdf(share) for share in shares]
    std = float(max(scores.std(), *by_tail, 1e-3))
    return mean + 1.645 * std / math.sqrt(pairs), std * (1 + 1.645 / math.sqrt(2 * pairs))


def fit(
    spectra: Spectra,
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
        found = counted(pairs, "pair")
        notes.append(f"Too little data to fit: {found} of people, and it takes {least}.")
        return Fit(spectra, pairs, needed, None, None, None, None, None, notes)
    mean, std = fit_tail(strangers, trials or pairs)
    if pairs < needed:
        notes.append(
            f"Too little data to show an FPIR of {fpir:g}: {pairs} pairs of people, and it takes "
            f"{needed}. The tail is extrapolated"
            + (", and cannot go under the bundle's." if known else ".")
        )
        if known:
            mean, std = max(mean, known.mean), max(std, known.std)
    fitted = Impostors(mean=mean, std=std, floor=0.5, measured_on=f"{FROM_FRAMES}, {pairs} pairs")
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


def store_fits(site: Site, fits: list[Fit]) -> None:
    name = calibration_fact(site.models.manifest)
    fitted = {each.spectra: each.impostors.model_dump() for each in fits if each.impostors}
    with site.database.transaction():
        site.database.set_fact(name, (site.database.fact(name) or {}) | fitted)
        audit.record(site.database, site.store.author, "threshold_calibrated", ", ".join(fitted))
