"""Compares a face with the whole gallery, or with one person."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edge_runtime.base.reasons import Reason
from edge_runtime.bundle.manifest import ImpostorsBySpectra
from edge_runtime.gallery.index import Index
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.threshold import tail_score, threshold

MARGIN = 0.08  # over the best template of anyone else
_VERIFY_FMR = 0.001


@dataclass(frozen=True)
class Match:
    reason: Reason
    person: Person | None = None  # set when the reason is MATCHED or DISABLED
    score: float | None = None
    threshold: float | None = None
    # When the reason is AMBIGUOUS: the best person and the runner-up, if it passes too.
    candidates: tuple[Person, ...] = ()


class Matcher:
    def __init__(self, index: Index, impostors: ImpostorsBySpectra, fpir: float) -> None:
        self.index = index
        self.impostors = impostors
        self._fpir = fpir
        self._thresholds = lru_cache(4)(self._work_out)

    def thresholds(self, colour: bool, tries: float = 1) -> np.ndarray:
        """Per row of the index, for a probe in colour or in grey. Infinite where unmeasured."""
        return self._thresholds(colour, tries, self.index.directory.sequence)

    def _work_out(self, colour: bool, tries: float, _as_of: int) -> np.ndarray:
        return self._levels(colour, self.index.colour, len(self.index) * tries)

    def _levels(self, colour: bool, colour_rows: np.ndarray, comparisons: float) -> np.ndarray:
        known = self.impostors
        pair = (known.day, known.day) if colour else (known.night, known.mono)
        levels = (np.float32(threshold(x, self._fpir, comparisons) if x else np.inf) for x in pair)
        return np.where(colour_rows, *levels)

    def verifies(self, score: float) -> bool:
        """Whether two photos that are said to be of one person score as if they were."""
        if self.impostors.day is None:
            return True
        return score >= tail_score(self.impostors.day, _VERIFY_FMR)

    def match(self, embedding: np.ndarray, colour: bool, tries: float = 1) -> Match:
        """`tries` is how many such searches a stranger gets within the one false-positive rate."""
        if not np.isfinite(embedding).all():
            return Match(Reason.ERROR)
        self.index.refresh()
        if not len(self.index):
            return Match(Reason.UNKNOWN)
        scores = self.index.scores(embedding)
        thresholds = self.thresholds(colour, tries)
        excess = scores - thresholds
        best = int(excess.argmax())
        found = self._judge(best, float(scores[best]), float(thresholds[best]))
        if found.person is None:
            return found

        lead = float(excess[best])
        excess[self.index.rows(found.person)] = -np.inf
        runner_up = int(excess.argmax())
        if lead - excess[runner_up] >= MARGIN:
            return found
        candidates = [found.person]
        if excess[runner_up] >= 0:
            candidates.append(self.index.owner(runner_up))
        return Match(Reason.AMBIGUOUS, None, found.score, found.threshold, tuple(candidates))

    def verify(
        self, embedding: np.ndarray, colour: bool, person_id: str, tries: float = 1
    ) -> Match:
        """Against the one person whom a card names, at the threshold of a gallery of one."""
        if not np.isfinite(embedding).all():
            return Match(Reason.ERROR)
        self.index.refresh()
        person = self.index.directory.by_id.get(person_id)
        rows = self.index.rows(person) if person else []
        if not rows:
            return Match(Reason.UNKNOWN)
        scores = self.index.scores(embedding)[rows]
        thresholds = self._levels(colour, self.index.colour[rows], len(rows) * tries)
        best = int((scores - thresholds).argmax())
        return self._judge(rows[best], float(scores[best]), float(thresholds[best]))

    def _judge(self, row: int, score: float, needed: float) -> Match:
        if needed == np.inf:
            return Match(Reason.UNCALIBRATED, score=score)
        if not score >= needed:
            return Match(Reason.UNKNOWN, None, score, needed)
        person = self.index.owner(row)
        return Match(Reason.MATCHED if person.enabled else Reason.DISABLED, person, score, needed)
