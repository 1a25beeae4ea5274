"""Real strangers' scores, with no image kept: each entry scores one person against all the others.

A person has one row of running means for each kind of comparison. So the statistics are bounded,
and someone who enters ten times a day weighs no more than someone who came once.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from edge_runtime.gallery.index import Index
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.threshold import Spectra
from edge_runtime.store.database import Database

MIN_PEOPLE = 8
_MIN_PAIRS = 100
_REMEMBERED_ENTRIES = 20  # older ones fade, so that a change of lens or lamp shows
_MAX_SAMPLE = 2000  # of templates for one entry, and of people for one fit


@dataclass(frozen=True)
class EntryScores:
    """One entry's scores against one kind of template."""

    spectra: Spectra
    others: int
    mean: float
    mean_square: float
    own: float | None


@dataclass(frozen=True)
class StrangerFit:
    """A Gaussian fitted to strangers' scores, with each person who entered as one trial."""

    means: np.ndarray  # (people,)
    mean_squares: np.ndarray  # (people,)
    templates: int
    own_scores: np.ndarray

    @property
    def people(self) -> int:
        return len(self.means)

    @property
    def mean(self) -> float:
        return float(self.means.mean())

    @property
    def std(self) -> float:
        return math.sqrt(max(float(self.mean_squares.mean()) - self.mean**2, 1e-6))

    def doubt(self, score: float) -> float:
        """Half the 95% interval of the point in the tail that is now put at `score`."""
        deviations = (score - self.mean) / self.std
        variances = self.mean_squares - 2 * self.mean * self.means + self.mean**2
        # How far each person pulls mean + deviations * std: the delta method.
        pulls = self.means + deviations * variances / (2 * self.std)
        students_t = 1.96 + 2.7 / (self.people - 1)  # close to its 97.5% point from 8 people up
        return students_t * float(pulls.std(ddof=1)) / math.sqrt(self.people)

    def share_above(self, score: float) -> float:
        return NormalDist().cdf((self.mean - score) / self.std)


def score_entry(
    index: Index, person: Person, embedding: np.ndarray, colour: bool
) -> list[EntryScores]:
    is_own = np.zeros(len(index), bool)
    is_own[index.rows(person)] = True
    kinds: dict[Spectra, np.ndarray]
    if colour:
        kinds = {"day": np.ones(len(index), bool)}
    else:
        kinds = {"night": index.colour, "mono": ~index.colour, "learnt": index.learnt}

    entry = []
    for spectra, of_kind in kinds.items():
        others = np.flatnonzero(of_kind & ~is_own)
        if not len(others):
            continue
        sample = others[:: math.ceil(len(others) / _MAX_SAMPLE)]
        own_rows = np.flatnonzero(of_kind & is_own)
        scores = index.scores(embedding, spectra == "learnt", [*sample, *own_rows])
        strangers = scores[: len(sample)]
        own = float(scores[len(sample) :].max()) if len(own_rows) else None
        mean_square = float(np.square(strangers).mean())
        entry.append(EntryScores(spectra, len(others), float(strangers.mean()), mean_square, own))
    return entry


def add_entry(database: Database, encoders: str, person_id: str, entry: list[EntryScores]) -> None:
    for scores in entry:
        database.execute(
            "INSERT INTO entry_scores SELECT ?1, ?2, id, 1, ?4, ?5, ?6, ?7 FROM people "
            "WHERE id = ?3 ON CONFLICT DO UPDATE SET entries = entries + 1, others = ?4, "
            "mean = mean + (?5 - mean) / min(entries + 1, ?8), "
            "mean_square = mean_square + (?6 - mean_square) / min(entries + 1, ?8), "
            "own = coalesce(own + (?7 - own) / min(entries + 1, ?8), ?7)",
            (
                encoders,
                scores.spectra,
                person_id,
                scores.others,
                scores.mean,
                scores.mean_square,
                scores.own,
                _REMEMBERED_ENTRIES,
            ),
        )


def fit_strangers(database: Database, encoders: str, spectra: Spectra) -> StrangerFit | None:
    """None while too few people have entered."""
    # Ids are random, so the first rows are a fair sample.
    rows = database.execute(
        "SELECT others, mean, mean_square, own FROM entry_scores "
        "WHERE encoders = ? AND spectra = ? ORDER BY person LIMIT ?",
        (encoders, spectra, _MAX_SAMPLE),
    )
    if len(rows) < MIN_PEOPLE:
        return None
    others, means, mean_squares, own = np.array(rows, float).T
    if others.sum() < _MIN_PAIRS:
        return None
    return StrangerFit(means, mean_squares, int(others.max()) + 1, own[~np.isnan(own)])
