"""Raises a threshold when this site's strangers score higher than the bundle assumed."""

import logging

from edge_runtime.bundle.manifest import Impostors
from edge_runtime.gallery.learning.entry_scores import fit_strangers
from edge_runtime.gallery.threshold import Spectra, Thresholds, raised_fact, tail_score
from edge_runtime.store import audit
from edge_runtime.store.database import Database

log = logging.getLogger(__name__)

SPECTRA_TEXTS: dict[Spectra, str] = {
    "day": "by day",
    "night": "at night",
    "mono": "at night, for grey photos",
    "learnt": "at night, for night templates",
}


def raise_if_needed(
    database: Database, thresholds: Thresholds, spectra: Spectra, comparisons: float
) -> bool:
    """Whether it rose. It takes a sure sign, or chance alone would ratchet the threshold up."""
    fit = fit_strangers(database, thresholds.encoders, spectra)
    expected = thresholds.expected(spectra)
    if fit is None or expected is None:
        return False
    measured = Impostors(
        mean=fit.mean,
        std=fit.std,
        floor=expected.floor,
        measured_on=f"this site's entries, {fit.people} people",
    )
    before = thresholds.level(spectra, comparisons)
    needed = tail_score(measured, thresholds.fpir / comparisons)
    if needed - fit.doubt(needed) <= before:
        return False

    # Neither part falls, so the threshold does not fall at any size of gallery.
    if earlier := thresholds.raised.get(spectra):
        larger = {"mean": max(earlier.mean, fit.mean), "std": max(earlier.std, fit.std)}
        measured = measured.model_copy(update=larger)
    thresholds.raised = thresholds.raised | {spectra: measured}
    after = thresholds.level(spectra, comparisons)
    change = f"The threshold {SPECTRA_TEXTS[spectra]} rose from {before:.3f} to {after:.3f}"
    with database.transaction():
        name = raised_fact(thresholds.encoders)
        database.set_fact(name, (database.fact(name) or {}) | {spectra: measured.model_dump()})
        audit.record(database, "the door", "threshold_raised", change)
    log.warning("%s, since strangers score higher here than the bundle assumed.", change)
    return True


def start_afresh(database: Database, author: str) -> None:
    """On an operator's word, after a change of camera: forgets the scores, and what they raised."""
    with database.transaction():
        database.execute("DELETE FROM entry_scores")
        for (name,) in database.execute("SELECT name FROM facts WHERE name LIKE 'raised %'"):
            database.set_fact(name, None)
        audit.record(database, author, "measurements_reset", "this door")
