"""Prints that are handled to fool the test for depth, at a screen-blind camera."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from benchmarks.data import (
    TEST,
    enrol_portraits,
    play,
    portrait_folders,
)
from calibration.simulator import Portrait, Print, head_clip, print_clip
from edge_runtime import Site
from scripts.scratch import load_portrait, scratch_site

_SIZE_WH = (256, 288)
_SEEDS = 1
_FIRST_SEED = 210_000  # clear of the seeds that settings were chosen on
_KINDS: dict[str, Callable[[np.random.Generator], Print]] = {
    "crossed by a finger": lambda rng: Print(rng.uniform(0, 30), rng.uniform(0, 20), finger=True),
    "with a finger that mimics speech": lambda rng: Print(
        rng.uniform(0, 10), finger=True, wiggle=True
    ),
    "dim and noisy": lambda rng: Print(rng.uniform(10, 30), rng.uniform(0, 20), dim=True),
    "under light steps": lambda rng: Print(
        rng.uniform(0, 30), rng.uniform(0, 20), light_steps=True
    ),
    "swapped in after a stranger": lambda rng: Print(rng.uniform(10, 30), rng.uniform(0, 20)),
}


def attack(kind: str, portrait: Portrait, stranger: Portrait, seed: int) -> Iterator[np.ndarray]:
    shown = print_clip(portrait, seed, _KINDS[kind](np.random.default_rng(seed)), 3, _SIZE_WH)
    # The same seed gives the same camera and place, so the track carries straight on.
    return chain(head_clip(stranger, seed, 1, _SIZE_WH), shown) if "swapped" in kind else shown


def prints(site: Site) -> None:
    people = portrait_folders()
    enrol_portraits(site, people[TEST])
    files = [person / "smiling_front.jpg" for person in (*people[TEST], people[0])]
    *portraits, stranger = (load_portrait(file, site.models.detector) for file in files)
    for number, kind in enumerate(_KINDS):
        counts: Counter[str] = Counter()
        for index, portrait in enumerate(portraits * _SEEDS):
            decisions = list(
                play(site, attack(kind, portrait, stranger, _FIRST_SEED + 1000 * number + index))
            )
            counts["tried"] += 1
            counts["passed quality and matching"] += any(made.person for made in decisions)
            counts["granted"] += any(made.granted for made in decisions)
        print(f"Simulated prints, {kind}: {dict(counts)}", flush=True)


if __name__ == "__main__":
    with scratch_site() as site:
        prints(site)
