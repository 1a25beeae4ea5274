"""Identification and verification metrics, on arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

FALSE_ACCEPT_RATES = {"tar_1%": 1e-2, "tar_0.1%": 1e-3, "tar_0.01%": 1e-4}
FPIR = 0.01
RESAMPLES = 500
_TAIL = 0.1  # the share of impostor scores that any resample's thresholds can reach


@dataclass(frozen=True)
class Scores:
    """A probe or a gallery person that could not be acquired scores minus infinity."""

    matrix: np.ndarray  # (probes, gallery people)
    mates: np.ndarray  # each probe's own column

    @cached_property
    def genuine(self) -> np.ndarray:
        return self.matrix[np.arange(len(self.mates)), self.mates]

    @cached_property
    def _others(self) -> np.ndarray:
        others = self.matrix.copy()
        others[np.arange(len(self.mates)), self.mates] = -np.inf
        return others

    @cached_property
    def impostor(self) -> np.ndarray:
        """Comparisons that were made, in rising order."""
        return np.sort(self._others[np.isfinite(self._others)])

    @cached_property
    def ranks(self) -> np.ndarray:
        """From 1. A tie counts against the probe, and a failure has no rank."""
        ranks = 1 + (self._others >= self.genuine[:, None]).sum(1)
        return np.where(np.isfinite(self.genuine), ranks, np.inf)

    def of(self, probes: np.ndarray) -> "Scores":
        return Scores(self.matrix[probes], self.mates[probes])

    def cmc(self, ranks: int = 20) -> np.ndarray:
        return (self.ranks[:, None] <= np.arange(1, min(ranks, self.matrix.shape[1]) + 1)).mean(0)

    def roc(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """False and true accept rates, accepting what reaches each threshold."""
        false, true = (
            1 - np.searchsorted(scores, thresholds) / max(len(scores), 1)
            for scores in (self.impostor, np.sort(self.genuine))
        )
        return false, true

    def equal_error_rate(self) -> float:
        """The least rate that false accepts and false rejections can both stay under."""
        false, true = self.roc(self.genuine[np.isfinite(self.genuine)])
        return float(np.maximum(false, 1 - true).min(initial=1))

    def separation(self) -> float:
        return separation(self.genuine[np.isfinite(self.genuine)], self.impostor)

    def rates(self, fpir: float = FPIR, weights: np.ndarray | None = None) -> dict[str, float]:
        """`weights` counts each probe that many times."""
        weights = np.ones(len(self.mates)) if weights is None else weights
        rates = {"rank1": np.average(self.ranks == 1, weights=weights)}
        tail, tail_probes, comparisons, rivals = self._tails
        for name, rate in FALSE_ACCEPT_RATES.items():
            bar = _exceeded_by(tail, weights[tail_probes], rate * float(weights @ comparisons))
            rates[name] = np.average(self.genuine > bar, weights=weights)
        # Open set: with its own person left out of the gallery, each probe is a stranger.
        order = np.argsort(-rivals)
        bar = _exceeded_by(rivals[order], weights[order], fpir * weights[comparisons > 0].sum())
        rates["fnir"] = 1 - np.average((self.ranks == 1) & (self.genuine > bar), weights=weights)
        return {name: float(rate) for name, rate in rates.items()}

    def resampled(self, fpir: float = FPIR) -> Iterator[dict[str, float]]:
        """Rates with whole people redrawn. The draws are the same for the same probes."""
        people, person_of = np.unique(self.mates, return_inverse=True)
        rng = np.random.default_rng(0)
        for _ in range(RESAMPLES):
            counts = rng.multinomial(len(people), np.full(len(people), 1 / len(people)))
            yield self.rates(fpir, counts[person_of].astype(float))

    @cached_property
    def _tails(self) -> tuple[np.ndarray, ...]:
        """The top impostor scores, falling, and their probes; each probe's count and best."""
        cut = (
            self.impostor[int((1 - _TAIL) * len(self.impostor))]
            if len(self.impostor) > 10**5
            else -2
        )
        probes, columns = np.nonzero(self._others >= cut)
        tail = self._others[probes, columns]
        order = np.argsort(-tail)
        return tail[order], probes[order], np.isfinite(self._others).sum(1), self._others.max(1)


def _exceeded_by(falling: np.ndarray, weights: np.ndarray, allowed: float) -> float:
    """The lowest score that at most `allowed` weight exceeds."""
    index = int(np.searchsorted(np.cumsum(weights), allowed + 1e-9, side="right"))
    return float(falling[min(index, len(falling) - 1)]) if len(falling) else np.inf


def separation(same: np.ndarray, different: np.ndarray) -> float:
    """The gap between two sets of scores, in pooled deviations (d')."""
    if not len(same) or not len(different):
        return 0
    spread = np.sqrt((same.var() + different.var()) / 2)
    return float((same.mean() - different.mean()) / max(spread, 1e-6))


def interval(values: list[float] | np.ndarray) -> tuple[float, float]:
    """The central 95%."""
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)


def fnir_change(before: Scores, after: Scores, fpir: float = FPIR) -> tuple[float, float]:
    """The paired interval of the change in FNIR, on the same probes."""
    pairs = zip(before.resampled(fpir), after.resampled(fpir), strict=True)
    return interval([new["fnir"] - old["fnir"] for old, new in pairs])
