"""Times contenders on the same inputs, in alternating rounds."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

Contender = tuple[Callable[[Any], str | None], Sequence[Any]]  # a function, and its inputs


def race(
    title: str, contenders: Mapping[str, Contender], names: Sequence[str], rounds: int
) -> None:
    """Ratios are to the first contender. `names` is who each input shows."""
    spent: dict[str, list[float]] = {name: [] for name in contenders}
    right = dict.fromkeys(contenders, 0)
    for _ in range(rounds):
        for name, (identify, inputs) in contenders.items():
            for person, each in zip(names, inputs, strict=True):
                start = time.perf_counter()
                right[name] += identify(each) == person
                spent[name].append(1000 * (time.perf_counter() - start))
    first = np.median(next(iter(spent.values())))
    for name, times in spent.items():
        print(
            f"{title}, {name:34}{np.median(times):7.2f} ms {np.median(times) / first:5.2f}x, "
            f"named {right[name] // rounds} of {len(names)}",
            flush=True,
        )


def first_person(site: Any) -> Callable[[Any], str | None]:
    return lambda image: site.identify(image)[0].person
