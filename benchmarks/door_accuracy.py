"""Whole attempts at a door with 72 people enrolled, and strangers frame by frame."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.data import (
    TEST,
    enrol_portraits,
    nir_frames,
    pictures_of,
    play,
    portrait_folders,
    talking_clips,
)
from calibration.simulator import FPS, head_clip
from edge_runtime import Site
from edge_runtime.faces.photos import read_photo
from scripts.scratch import load_portrait, scratch_site

_SEEDS = 4
_FIRST_SEED = 100_000  # clear of the seeds that settings were chosen on


def strangers(site: Site, title: str, frames: Iterable[np.ndarray]) -> None:
    found = [site.identify(frame) for frame in frames]
    faces = [face for each in found for face in each]
    print(
        f"{title}: a face in {sum(map(bool, found))} of {len(found)} frames, "
        f"{dict(Counter(str(face.reason) for face in faces))}, "
        f"best score {max(face.score or 0 for face in faces):.3f}"
    )


def attempts(site: Site, people: list[Path], view: str, seeds: int) -> None:
    outcomes: dict[str, list[str]] = {}
    waits_sec = []
    for index, person in enumerate(people):
        try:
            portrait = load_portrait(person / f"{view}.jpg", site.models.detector)
        except IndexError:
            outcomes[person.name] = ["no face in the portrait"] * seeds
            continue
        for seed in range(seeds):
            clip = head_clip(portrait, _FIRST_SEED + _SEEDS * index + seed, size_wh=(320, 320))
            made = next(play(site, clip), None)
            outcome = "no attempt" if made is None else str(made.reason)
            if made and made.granted:
                outcome = "granted" if made.person == person.name else "WRONG GRANT"
                waits_sec.append(made.frame / FPS)
            outcomes.setdefault(person.name, []).append(outcome)
    counts = Counter(outcome for each in outcomes.values() for outcome in each)
    print(f"Simulated night, {view}: {dict(counts)}", flush=True)
    if waits_sec:
        print(f"  median time to a grant {np.median(waits_sec):.2f} s")


if __name__ == "__main__":
    with scratch_site() as site:
        people = portrait_folders()
        enrol_portraits(site, people)
        strangers(site, "Real NIR strangers", (read_photo(file).rgb() for file in nir_frames()))
        talking = (picture.grey for clip in talking_clips() for picture in pictures_of(clip))
        strangers(site, "Talking strangers, in grey", talking)
        attempts(site, people[TEST], "smiling_front", _SEEDS)
        profiles = [file for person in people for file in person.glob("*profile.jpg")]
        strangers(site, "Profiles, in grey", (read_photo(file).grey for file in profiles))
