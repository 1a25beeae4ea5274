"""The score that a match must reach."""

from statistics import NormalDist

from edge_runtime.bundle.manifest import Impostors


def threshold(impostors: Impostors, fpir: float, comparisons: float) -> float:
    """A stranger reaches it in any of `comparisons` tries with a probability of at most `fpir`.

    That is the union bound, which holds however the comparisons depend on each other.
    """
    return max(impostors.floor, tail_score(impostors, fpir / max(comparisons, 1)))


def tail_score(impostors: Impostors, rate: float) -> float:
    """The score that this share of single comparisons between strangers reaches."""
    return impostors.mean - NormalDist().inv_cdf(rate) * impostors.std
