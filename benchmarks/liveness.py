"""Prints, and live faces, at a door where the person is enrolled."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from benchmarks.data import (
    TEST,
    enrol_portraits,
    pictures_of,
    play,
    portrait_folders,
    talking_clips,
)
from calibration.simulator import FPS, Portrait, Print, head_clip, print_clip
from edge_runtime import Site
from scripts.scratch import load_portrait, scratch_site

_SIZE_WH = (320, 352)
_SEEDS, _FIRST_SEED = 4, 200_000  # clear of the seeds that settings were chosen on
_KINDS: dict[str, Callable[[np.random.Generator], Print]] = {
    "still": lambda rng: Print(turn_deg=0),
    "moved": lambda rng: Print(rng.uniform(10, 40)),
    "bent and turned": lambda rng: Print(
        rng.uniform(20, 40), rng.uniform(10, 30) * rng.choice([1, 1, -1])
    ),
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


def speakers(site: Site) -> None:
    for clip in talking_clips():
        pictures = pictures_of(clip)
        site.enroll(clip.stem, pictures[0].rgb())
        for made in play(site, (picture.grey for picture in pictures)):
            print(f"Real video, {clip.stem}: {made.reason}, {made.frame / FPS} s, {made.liveness}")


if __name__ == "__main__":
    with scratch_site() as site:
        speakers(site)
        prints(site)
