"""Carries a bundle's impostor statistics over to a changed night encoder."""

from statistics import NormalDist

import numpy as np

from edge_runtime.bundle.manifest import Impostors

_FLOOR_DEVIATIONS = -NormalDist().inv_cdf(1e-4)  # about where the default floors lie


def carried_over(known: Impostors, before: np.ndarray, after: np.ndarray, on: str) -> Impostors:
    """Given the same strangers' scores through the old encoder and the new.

    A small sample shows a change better than it shows a tail, so the known statistics move by the
    change. They never move down.
    """
    mean = known.mean + max(float(after.mean() - before.mean()), 0)
    std = known.std * max(float(after.std() / max(before.std(), 1e-6)), 1)
    rise = mean - known.mean + _FLOOR_DEVIATIONS * (std - known.std)
    return Impostors(
        mean=min(mean, 0.99),
        std=min(std, 0.99),
        floor=min(known.floor + rise, 0.99),
        measured_on=f"{known.measured_on}; checked on {on}",
    )
