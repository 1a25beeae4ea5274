"""Identification and verification metrics, on arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibration.tally import Table, Tally

FALSE_ACCEPT_RATES = {"tar_1%": 1e-2, "tar_0.1%": 1e-3, "tar_0.01%": 1e-4}
FPIR = 0.01
RESAMPLES = 500


@dataclass(frozen=True)
class Scores:
    """A probe or a gallery person that could not be acquired scores minus infinity."""

    matrix: Table  # (probes, gallery people)
    mates: np.ndarray  # each probe's own column
    rows: np.ndarray | None = None  # each probe's row, if not all of them in order

    @cached_property
    def tally(self) -> Tally:
        return Tally(self.matrix, self._rows, self.mates)

    @property
    def genuine(self) -> np.ndarray:
        return self.tally.genuine

    @property
    def comparisons(self) -> int:
        """With other people, of those that could be made."""
        return int(self.tally.comparisons.sum())

    def of(self, probes: np.ndarray) -> "Scores":
        return Scores(self.matrix, self.mates[probes], self._rows[probes])

    def cmc(self, ranks: int = 20) -> np.ndarray:
        last = min(ranks, self.matrix.shape[1])
        return np.array([np.mean(self.tally.ranks <= rank) for rank in range(1, last + 1)])

    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """False and true accept rates, with each genuine score in turn as the threshold."""
        tally, thresholds = self.tally, self.tally.thresholds
        true = (len(thresholds) - np.searchsorted(thresholds, thresholds)) / len(self.mates)
        return tally.false_accepts / max(self.comparisons, 1), true

    def equal_error_rate(self) -> float:
        """The least rate that false accepts and false rejections can both stay under."""
        false, true = self.roc()
        return float(np.maximum(false, 1 - true).min(initial=1))

    def separation(self) -> float:
        same, tally = self.tally.thresholds, self.tally
        if not len(same) or not self.comparisons:
            return 0
        mean = tally.total / self.comparisons
        return _d_prime(same.mean() - mean, same.var(), tally.squares / self.comparisons - mean**2)

    def rates(self, fpir: float = FPIR, counts: np.ndarray | None = None) -> dict[str, float]:
        """`counts` takes each person, in the order of their columns, that many times."""
        tally = self.tally
        weights = np.ones(len(self.mates)) if counts is None else counts[tally.person_of]
        thresholds, false = tally.thresholds, tally.false_accepts
        if counts is not None:
            thresholds, false = tally.some_thresholds, counts @ tally.false_accepts_by_person
        first, made = tally.ranks == 1, float(weights @ tally.comparisons)
        accepted = {"rank1": first}
        for name, rate in FALSE_ACCEPT_RATES.items():
            safe = thresholds[false <= rate * made + 1e-9] if made else thresholds[:0]
            accepted[name] = self.genuine >= safe.min(initial=np.inf)
        # Open set: with its own person left out of the gallery, each probe is a stranger.
        allowed, falling = fpir * (weights @ (tally.comparisons > 0)), self._by_rival
        index = np.searchsorted(np.cumsum(weights[falling]), allowed + 1e-9, side="right")
        bar = tally.rivals[falling[min(int(index), len(falling) - 1)]]
        rates = {name: float(weights @ each / weights.sum()) for name, each in accepted.items()}
        return rates | {"fnir": 1 - float(weights @ (first & (self.genuine > bar)) / weights.sum())}

    def resampled(self, fpir: float = FPIR) -> Iterator[dict[str, float]]:
        """Rates with whole people redrawn. The draws are the same for the same probes."""
        people, rng = len(self.tally.false_accepts_by_person), np.random.default_rng(0)
        for _ in range(RESAMPLES):
            yield self.rates(fpir, rng.multinomial(people, np.full(people, 1 / people)) * 1.0)

    @property
    def _rows(self) -> np.ndarray:
        return np.arange(len(self.mates)) if self.rows is None else self.rows

    @cached_property
    def _by_rival(self) -> np.ndarray:
        return np.argsort(-self.tally.rivals)


def separation(same: np.ndarray, different: np.ndarray) -> float:
    """The gap between two sets of scores, in pooled deviations (d')."""
    if not len(same) or not len(different):
        return 0
    return _d_prime(same.mean() - different.mean(), same.var(), different.var())


def _d_prime(gap: float, first_variance: float, second_variance: float) -> float:
    return float(gap / np.sqrt(max((first_variance + second_variance) / 2, 1e-12)))


def interval(values: list[float] | np.ndarray) -> tuple[float, float]:
    """The central 95%."""
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)


def fnir_change(before: Scores, after: Scores, fpir: float = FPIR) -> tuple[float, float]:
    """The paired interval of the change in FNIR, on the same probes."""
    pairs = zip(before.resampled(fpir), after.resampled(fpir), strict=True)
    return interval([new["fnir"] - old["fnir"] for old, new in pairs])
