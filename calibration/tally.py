"""All that the metrics need of a score matrix, counted by blocks: it is never held whole."""

from typing import Any, Protocol

import numpy as np

HISTOGRAM_EDGES = np.linspace(-0.4, 1, 71)
_BLOCK_SCORES = 4_000_000
_MAX_THRESHOLDS = 2048  # for resamples, whose rates then move in steps of 0.05%


class Table(Protocol):
    @property
    def shape(self) -> Any: ...

    def __getitem__(self, rows: np.ndarray, /) -> np.ndarray:
        """A fresh copy of those rows."""


class Cosines:
    """Probes against people, for the rows that are asked for. A person's best template counts."""

    def __init__(self, probes: np.ndarray, templates: np.ndarray, starts: np.ndarray) -> None:
        """`starts` is each person's first row of `templates`. A failure to acquire is NaN."""
        self._probes, self._templates, self._starts = probes, templates, starts
        self.shape = len(probes), len(starts)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        cosines = np.fmax(self._probes[rows] @ self._templates.T, -np.inf)
        several = len(self._starts) < len(self._templates)
        return np.maximum.reduceat(cosines, self._starts, axis=1) if several else cosines


class Tally:
    def __init__(self, matrix: Table, rows: np.ndarray, mates: np.ndarray) -> None:
        people, self.person_of = np.unique(mates, return_inverse=True)
        parts = len(mates) * matrix.shape[1] // _BLOCK_SCORES + 1
        blocks = np.array_split(np.argsort(mates, kind="stable"), parts)
        self.genuine = np.empty(len(mates), matrix[rows[:0]].dtype)
        for block in blocks:
            self.genuine[block] = matrix[rows[block]][np.arange(len(block)), mates[block]]

        # A rate only changes at a genuine score, so counting false accepts at those is exact.
        self.thresholds = np.sort(self.genuine[np.isfinite(self.genuine)])
        self.some_thresholds = self.thresholds[:: len(self.thresholds) // _MAX_THRESHOLDS + 1]
        self.false_accepts = np.zeros(len(self.thresholds))
        self.false_accepts_by_person = np.zeros((len(people), len(self.some_thresholds)))
        # Per probe. Ranks start at 1; a tie counts against the probe, and a failure has none.
        self.ranks, self.rivals, self.comparisons = np.empty((3, len(mates)))
        # Of every score against another person.
        self.histogram, self.total, self.squares = np.zeros(len(HISTOGRAM_EDGES) - 1), 0.0, 0.0
        for block in blocks:
            others = matrix[rows[block]]
            others[np.arange(len(block)), mates[block]] = -np.inf
            self._add(block, others)
        self.ranks[np.isinf(self.genuine)] = np.inf

    def _add(self, block: np.ndarray, others: np.ndarray) -> None:
        self.ranks[block] = 1 + (others >= self.genuine[block, None]).sum(1)
        self.rivals[block], self.comparisons[block] = others.max(1), np.isfinite(others).sum(1)
        people, starts = np.unique(self.person_of[block], return_index=True)
        for person, own in zip(people, np.split(others, starts[1:]), strict=True):
            rising = np.sort(own, axis=None)
            self.false_accepts_by_person[person] += _reaching(rising, self.some_thresholds)
        rising = np.sort(others, axis=None)[others.size - int(self.comparisons[block].sum()) :]
        self.false_accepts += _reaching(rising, self.thresholds)
        self.histogram -= np.diff(_reaching(rising, HISTOGRAM_EDGES.astype(rising.dtype)))
        self.total += float(rising.sum())
        self.squares += float(np.square(rising).sum())


def _reaching(rising: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return len(rising) - np.searchsorted(rising, thresholds)
