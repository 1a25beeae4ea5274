"""Compares a face with the whole gallery, or with one person."""

from dataclasses import dataclass

import numpy as np

from edge_runtime.base.reasons import Reason
from edge_runtime.bundle.manifest import ImpostorsBySpectra
from edge_runtime.gallery.index import Index
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.threshold import Thresholds, tail_score

MARGIN = 0.08  # over the best template of anyone else
_VERIFY_FMR = 0.001
_ANCHOR_FMR = 0.01  # a stricter one would refuse the poor nights that the views are there for


@dataclass(frozen=True)
class Match:
    reason: Reason
    person: Person | None = None  # set when the reason is MATCHED or DISABLED
    score: float | None = None
    threshold: float | None = None
    # When the reason is AMBIGUOUS: the best person and the runner-up, if it passes too.
    candidates: tuple[Person, ...] = ()


class Matcher:
    def __init__(self, index: Index, site_thresholds: Thresholds) -> None:
        self.index = index
        self.site_thresholds = site_thresholds

    @property
    def impostors(self) -> ImpostorsBySpectra:
        return self.site_thresholds.impostors

    def scores(self, embedding: np.ndarray, colour: bool) -> np.ndarray:
        """Per row of the index. Night templates count only for a probe in grey."""
        return self.index.scores(embedding, night=not colour)

    def thresholds(self, colour: bool, tries: float = 1) -> np.ndarray:
        """What `scores` must reach in a search of the whole gallery."""
        return self.levels(colour, len(self.index) * tries)

    def levels(self, colour: bool, comparisons: float) -> np.ndarray:
        """Per row of the index. Infinite where strangers' scores were never measured."""
        if colour:
            return np.full(
                len(self.index), self.site_thresholds.level("day", comparisons), np.float32
            )
        levels = np.full(
            len(self.index), self.site_thresholds.level("night", comparisons), np.float32
        )
        levels[~self.index.colour] = self.site_thresholds.level("mono", comparisons)
        levels[self.index.learnt] = self.site_thresholds.level("learnt", comparisons)
        return levels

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
        scores = self.scores(embedding, colour)
        thresholds = self.thresholds(colour, tries)
        excess = scores - thresholds
        best = int(excess.argmax())
        found = self._judge(embedding, colour, best, float(scores[best]), float(thresholds[best]))
        if found.person is None:
            return found

        lead = float(excess[best])
        excess[self.index.rows(found.person)] = -np.inf
        runner_up = int(excess.argmax())
        if lead - excess[runner_up] >= MARGIN:
            return found
        candidates = [found.person]
        if excess[runner_up] >= 0 and self.anchored(embedding, colour, runner_up):
            candidates.append(self.index.owner(runner_up))
        return Match(Reason.AMBIGUOUS, None, found.score, found.threshold, tuple(candidates))

    def verify(
        self, embedding: np.ndarray, colour: bool, person_id: str, tries: float = 1
    ) -> Match:
        """Against the one person whom a card names, at the threshold of a gallery of one."""
        if not np.isfinite(embedding).all():
            return Match(Reason.ERROR)
        self.index.refresh()
        rows = self.index.rows_of(person_id)
        if not rows:
            return Match(Reason.UNKNOWN)
        scores = self.index.scores(embedding, not colour, rows)
        thresholds = self.levels(colour, len(rows) * tries)[rows]
        best = int((scores - thresholds).argmax())
        found = self._judge(
            embedding, colour, rows[best], float(scores[best]), float(thresholds[best])
        )
        # A look-alike who borrows the card passes that threshold, but is more like themselves.
        for other_id in found.person.look_alikes if found.person else ():
            other_scores = self.index.scores(embedding, rows=self.index.rows_of(other_id))
            if other_scores.max(initial=-1) > self.index.scores(embedding, rows=rows).max():
                return Match(Reason.AMBIGUOUS, None, found.score, found.threshold)
        return found

    def _judge(
        self, embedding: np.ndarray, colour: bool, row: int, score: float, needed: float
    ) -> Match:
        if needed == np.inf:
            return Match(Reason.UNCALIBRATED, score=score)
        if not (score >= needed and self.anchored(embedding, colour, row)):
            return Match(Reason.UNKNOWN, None, score, needed)
        person = self.index.owner(row)
        return Match(Reason.MATCHED if person.enabled else Reason.DISABLED, person, score, needed)

    def anchored(self, embedding: np.ndarray, colour: bool, row: int) -> bool:
        """Night views never carry a match alone: the face must resemble the photo as well."""
        if colour or not self.index.learnt[row]:
            return True
        night = self.impostors.night
        [photo_score] = self.index.scores(embedding, rows=[row])
        return night is not None and bool(photo_score >= tail_score(night, _ANCHOR_FMR))
