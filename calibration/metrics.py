"""Identification and verification metrics, on arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibration.tally import Table, Tally

FALSE_ACCEPT_RATES = {"tar_1%": 1e-2, "tar_0.1%": 1e-3, "tar_0.01%": 1e-4}
FPIR = 0.01
RESAMPLES = 500
_SHARES = 500
# The rule of three: seeing no error in n trials only shows a rate below 3/n, at 95%.
ERRORS_TO_SHOW_A_RATE = 3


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

    @property
    def searches(self) -> int:
        """The probes that could be searched for as strangers."""
        return int(np.count_nonzero(self.tally.comparisons))

    @property
    def people(self) -> int:
        """Those who have probes."""
        return len(self.tally.false_accepts_by_person)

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
        weights = np.ones(len(self.mates)) if counts is None else counts[self.tally.person_of]
        return {
            name: float(weights @ outcomes / weights.sum())
            for name, outcomes in self.outcomes(fpir, counts).items()
        }

    def outcomes(self, fpir: float, counts: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """For each rate, whether each probe counts towards it."""
        tally = self.tally
        if counts is None:
            weights = np.ones(len(self.mates))
            thresholds = tally.thresholds
            false_accepts = tally.false_accepts
        else:
            weights = counts[tally.person_of]
            thresholds = tally.some_thresholds
            false_accepts = counts @ tally.false_accepts_by_person
        comparisons = float(weights @ tally.comparisons)
        outcomes = {"rank1": tally.ranks == 1}
        for name, rate in FALSE_ACCEPT_RATES.items():
            is_safe = (false_accepts <= rate * comparisons + 1e-9) & (comparisons > 0)
            outcomes[name] = self.genuine >= thresholds[is_safe].min(initial=np.inf)

        # Open set: with its own person left out of the gallery, each probe is a stranger.
        allowed = fpir * (weights @ (tally.comparisons > 0))
        falling = self._by_rival
        index = np.searchsorted(np.cumsum(weights[falling]), allowed + 1e-9, side="right")
        threshold = tally.rivals[falling[min(int(index), len(falling) - 1)]]
        outcomes["fnir"] = ~(outcomes["rank1"] & (self.genuine > threshold))
        return outcomes

    def measurable_rates(self, fpir: float = FPIR) -> dict[str, float | None]:
        """The rates to report: None where there are too few trials to show the false rate."""
        expected_errors = {
            name: rate * self.comparisons for name, rate in FALSE_ACCEPT_RATES.items()
        }
        expected_errors["fnir"] = fpir * self.searches
        too_few = [name for name, x in expected_errors.items() if x < ERRORS_TO_SHOW_A_RATE - 1e-9]
        return {name: None if name in too_few else x for name, x in self.rates(fpir).items()}

    def resampled(self, fpir: float = FPIR) -> Iterator[dict[str, float]]:
        """Rates with whole people redrawn. The draws are the same for the same probes."""
        rng = np.random.default_rng(0)
        chances = np.full(self.people, 1 / self.people)
        for _ in range(RESAMPLES):
            yield self.rates(fpir, rng.multinomial(self.people, chances).astype(float))

    def intervals(self, fpir: float = FPIR) -> dict[str, tuple[float, float]]:
        """The 95% interval of each measurable rate."""
        resamples = list(self.resampled(fpir))
        return {
            name: interval([each[name] for each in resamples], self.people, unseen=(0, 1))
            for name, rate in self.measurable_rates(fpir).items()
            if rate is not None
        }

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


def interval(
    resamples: Sequence[float], people: int, unseen: tuple[float, float]
) -> tuple[float, float]:
    """The central 95% of a resampled mean, allowing for a kind of person whom the test lacks.

    Resampling alone knows only the people who were tested, so if all succeed it gives 100% to
    100%. Here one more person joins each resample, with the lower of the `unseen` values for the
    lower end and the higher for the upper end. That person's share is Beta(1, people), as in a
    Bayesian bootstrap, so people who all succeed get the Clopper-Pearson interval.
    """
    quantiles = (np.arange(_SHARES) + 0.5) / _SHARES
    shares = 1 - quantiles[:, None] ** (1 / people)
    known = (1 - shares) * np.asarray(resamples)
    low = np.percentile(known + shares * unseen[0], 2.5)
    high = np.percentile(known + shares * unseen[1], 97.5)
    return float(low), float(high)


def fnir_change(before: Scores, after: Scores, fpir: float = FPIR) -> tuple[float, float]:
    """The paired interval of the change in FNIR, on the same probes.

    The unseen person changes as much as the others typically do, for better or for worse. As in a
    sign test, it then takes at least six people who gain to put the whole interval below zero.
    """
    pairs = zip(before.resampled(fpir), after.resampled(fpir), strict=True)
    changes = [new["fnir"] - old["fnir"] for old, new in pairs]
    by_probe = after.outcomes(fpir)["fnir"].astype(float) - before.outcomes(fpir)["fnir"]
    person_of = before.tally.person_of
    by_person = np.bincount(person_of, by_probe) / np.bincount(person_of)
    changed = by_person[by_person != 0]
    typical = float(np.abs(changed).mean()) if len(changed) else 1
    return interval(changes, before.people, unseen=(-typical, typical))
