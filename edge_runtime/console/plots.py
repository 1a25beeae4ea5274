"""The geometry of a line plot, which a template draws as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 360, 120


@dataclass(frozen=True)
class Plot:
    top: float  # the value at the upper edge; the lower is 0
    lines: dict[str, str]  # SVG points, by label
    latest: dict[str, float]


def plot(times: Sequence[float], series: Mapping[str, Sequence[float]]) -> Plot:
    highest = min(max(1, *(max(values) for values in series.values())), 1e9)
    step = 10 ** math.floor(math.log10(highest))
    top, span = step * (highest // step + 1), (times[-1] - times[0]) or 1
    lines = {
        label: " ".join(
            f"{WIDTH * (time - times[0]) / span:.1f},{HEIGHT * (1 - value / top):.1f}"
            for time, value in zip(times, values, strict=True)
        )
        for label, values in series.items()
    }
    return Plot(top, lines, {label: values[-1] for label, values in series.items()})
