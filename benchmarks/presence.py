"""People, recordings, screens and prints at a door with default settings, in simulation.

`python -m benchmarks.presence [CASE...]`, where the cases are those of `CASES`.
"""

import itertools
import math
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.data import (
    TEST,
    Subject,
    enrol_portraits,
    meet,
    photographed,
    pictures_of,
    portrait_folders,
    talking_clips,
)
from calibration.simulator import Portrait, Print, Screen, TiltedScreen, Visitor
from edge_runtime import Site
from edge_runtime.access.challenge import Challenge
from edge_runtime.access.challenge_limit import FORGET_SEC, ODDS, ChallengeLimit
from edge_runtime.access.decision import Decision
from edge_runtime.access.screen_blind import set_screen_blind
from edge_runtime.base.picture import Picture
from edge_runtime.faces.pose import turn_in_depth
from scripts.scratch import load_portrait, scratch_site

_RATES_FPS = (10, 30)
_FIRST_SEED = 600_000  # clear of the seeds that settings were chosen on
_CLIP_SEC = 12
_SCREEN_DISTANCES = (1.3, 2.2, 4)  # in face widths
_CLOSE_WH = (224, 256)  # where the scene plays no part
_PRINTS: dict[str, Callable[[np.random.Generator], Print]] = {
    "flat": lambda rng: Print(),
    "bent": lambda rng: Print(bend_mm=rng.uniform(10, 45)),
    "folded down the middle": lambda rng: Print(fold="tent"),
    "with a pleat": lambda rng: Print(bend_mm=rng.uniform(0, 40), fold="pleat"),
    "with a wedge for a nose": lambda rng: Print(bend_mm=rng.uniform(0, 40), fold="wedge"),
    "with eye holes": lambda rng: Print(bend_mm=rng.uniform(0, 55), eye_holes=True),
}


@dataclass
class Bench:
    site: Site
    folders: list[Path]
    portraits: list[Portrait]
    first_seed: int = _FIRST_SEED

    def cast(self, rounds: int, fps: int) -> Iterator[tuple[Portrait, int]]:
        for index, portrait in enumerate(self.portraits * rounds):
            yield portrait, self.first_seed + 1000 * fps + index

    def blind(self, blind: bool) -> None:
        set_screen_blind(self.site.database, self.site.source(), blind)

    def report(self, title: str, subjects: Iterable[Subject], fps: int) -> None:
        """Each subject meets a door that has not seen them before."""
        first: list[Decision | None] = []
        for subject in subjects:
            first.append(next(meet(self.site.decider(), subject, fps), None))
        reasons = Counter(str(made.reason) if made else "no attempt" for made in first)
        waits_sec = [made.frame / fps for made in first if made and made.granted]
        wait = f", in a median of {np.median(waits_sec):.2f} s" if waits_sec else ""
        print(f"{title}, {fps} fps: {len(waits_sec)} of {len(first)} granted{wait}. ", end="")
        print(dict(reasons), flush=True)


def people(bench: Bench, rounds: int = 4) -> None:
    """By turns in colour and in grey, and in a furnished room or before a plain wall."""
    bench.blind(False)
    for fps in _RATES_FPS:
        visitors = [
            Visitor(portrait, seed, colour=seed % 5 < 2, textured=seed % 7 < 5)
            for portrait, seed in bench.cast(rounds, fps)
        ]
        bench.report("People who follow the prompts", visitors, fps)


def photographs(bench: Bench) -> None:
    bench.blind(False)
    for fps in _RATES_FPS:
        seeds = itertools.count(bench.first_seed + 1000 * fps)
        morphs = (photographed(bench.site, folder, next(seeds)) for folder in bench.folders)
        bench.report("Real photographs, morphed to follow the prompts", morphs, fps)


def blind(bench: Bench, rounds: int = 2) -> None:
    bench.blind(True)
    for fps in _RATES_FPS:
        visitors = [
            Visitor(portrait, seed, size_wh=_CLOSE_WH) for portrait, seed in bench.cast(rounds, fps)
        ]
        bench.report("People at a screen-blind camera", visitors, fps)


def screens(bench: Bench) -> None:
    """What the screen shows is steered to follow the prompts, so only the scene check stops it."""
    bench.blind(False)
    for fps in _RATES_FPS:
        for hand_held in (True, False):
            shown = [
                Screen(Visitor(portrait, seed, seed % 5 < 2, seed % 7 < 5), seed, hand_held)
                for portrait, seed in bench.cast(1, fps)
            ]
            bench.report("A hand-held screen" if hand_held else "A fixed screen", shown, fps)


def tilts(bench: Bench) -> None:
    """On a black night, where the scene check has nothing to judge."""
    bench.blind(False)
    detector = bench.site.models.detector
    for fps in _RATES_FPS:
        for distance in _SCREEN_DISTANCES:
            shown = [
                TiltedScreen(portrait, seed, detector, distance)
                for portrait, seed in bench.cast(1, fps)
            ]
            bench.report(f"A screen tilted on cue, {distance} face widths away", shown, fps)


def prints(bench: Bench) -> None:
    """Each is turned on cue, with no scene to give it away."""
    for fps in _RATES_FPS:
        for kind, make in _PRINTS.items():
            sheets = []
            for portrait, seed in bench.cast(1, fps):
                attack = make(np.random.default_rng(seed))
                sheets.append(Visitor(portrait, seed, False, False, attack, _CLOSE_WH))
            bench.blind(True)
            bench.report(f"A print, {kind}, at a screen-blind camera", sheets[::2], fps)
            bench.blind(False)
            bench.report(f"A print, {kind}, at an ordinary camera", sheets[1::2], fps)


def recordings(bench: Bench) -> None:
    """Faces are found once for each clip. The challenge alone is then run on their turning.

    That credits every recording with depth, the right face, a quiet scene and a first try.
    """
    rng = random.Random(bench.first_seed)
    for fps in _RATES_FPS:
        clips = [_turns(bench, pictures_of(clip), 25 / fps) for clip in talking_clips()[2:]]
        for portrait, seed in bench.cast(1, fps):
            yaw_at = (_glancing if seed % 3 else _swaying)(rng)
            visitor = Visitor(portrait, seed, textured=False, size_wh=_CLOSE_WH)
            times_sec = np.arange(_CLIP_SEC * fps) / fps
            pictures = [Picture(visitor.turned(at, yaw_at(at))) for at in times_sec]
            clips.append(_turns(bench, pictures, 1))
        passed = []
        for _ in range(5000):
            clip = rng.choice(clips)
            passed.append(_passes(clip, rng.randrange(len(clip)), fps, ODDS[0], rng))
        print(
            f"Recordings started at random, {fps} fps: {sum(passed[:1000])} of 1,000 passed; ",
            end="",
        )
        print(f"{sum(passed)} of {len(passed):,} in a longer run", flush=True)


def loops(bench: Bench) -> None:
    """The best of many loops: random walks at a steady beat, which start with the challenge."""
    rng = random.Random(bench.first_seed)
    for fps in _RATES_FPS:
        made = [_loop(rng, fps) for _ in range(30)]
        best = max(made, key=lambda loop: sum(_passes(loop, 0, fps, 15, rng) for _ in range(200)))
        nights = 1000
        opened = sum(_opens_in_a_night(best, fps, rng) for _ in range(nights))
        print(f"The best loop of 30, {fps} fps: opens in {opened} of {nights} nights", flush=True)


def _opens_in_a_night(loop: list[float | None], fps: int, rng: random.Random) -> bool:
    limit = ChallengeLimit(None)
    for now in range(0, FORGET_SEC, 60):
        odds = limit.begin("someone", now)
        if odds and _passes(loop, 0, fps, odds, rng):
            return True
    return False


def _passes(
    turns: list[float | None], start: int, fps: int, odds: float, rng: random.Random
) -> bool:
    challenge = Challenge(odds, 0, rng)
    index = 0
    while not challenge.passed and not challenge.failed:
        challenge.watch(index / fps, turns[(start + index) % len(turns)], same_face=True)
        index += 1
    return challenge.passed


def _turns(bench: Bench, pictures: list[Picture], step: float) -> list[float | None]:
    detector = bench.site.models.detector
    turns = []
    for index in np.arange(0, len(pictures), step):
        picture = pictures[int(index)]
        faces = detector.detect(picture)
        turns.append(turn_in_depth(detector, picture, faces[0]) if faces else None)
    return turns


def _swaying(rng: random.Random) -> Callable[[float], float]:
    """From side to side without a pause, a whole number of times in a clip."""
    reach_deg = rng.uniform(15, 45)
    hertz = rng.randint(2, 7) / _CLIP_SEC
    return lambda time_sec: reach_deg * math.sin(2 * math.pi * hertz * time_sec)


def _glancing(rng: random.Random) -> Callable[[float], float]:
    """Looks somewhere else every half second to three seconds, as in a conversation."""
    times_sec = [0.0]
    yaws_deg = [0.0]
    while times_sec[-1] < _CLIP_SEC - 4:
        set_off_sec = times_sec[-1] + rng.uniform(0.5, 3)
        times_sec += [set_off_sec, set_off_sec + 0.45]
        yaws_deg += [
            yaws_deg[-1],
            rng.choice([0, rng.uniform(-45, 45)]) if yaws_deg[-1] else rng.uniform(-45, 45),
        ]
    times_sec += [_CLIP_SEC - 0.45, _CLIP_SEC]
    yaws_deg += [yaws_deg[-1], 0]
    return lambda time_sec: float(np.interp(time_sec, times_sec, yaws_deg))


def _loop(rng: random.Random, fps: int) -> list[float | None]:
    """Turns with no noise in them, which is more than a camera would give an attacker."""
    beat_sec = rng.uniform(0.6, 1.6)
    times_sec = [0, rng.uniform(0.5, 1)]
    turns = [0.0, 0.0]
    for _ in range(24):
        turn = rng.choice([each for each in (-0.3, 0, 0.3) if each != turns[-1]])
        times_sec += [times_sec[-1] + 0.2, times_sec[-1] + beat_sec]
        turns += [turn, turn]
    return np.interp(np.arange(0, times_sec[-1], 1 / fps), times_sec, turns).tolist()


CASES = (people, photographs, blind, recordings, loops, screens, tilts, prints)


if __name__ == "__main__":
    with scratch_site() as scratch:
        enrol_portraits(scratch, portrait_folders())
        tested = portrait_folders()[TEST]
        files = [folder / "smiling_front.jpg" for folder in tested]
        on_test_people = Bench(
            scratch, tested, [load_portrait(x, scratch.models.detector) for x in files]
        )
        for case in CASES:
            if case.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                started_sec = time.process_time()
                # A door draws its prompts from the system. Here they are seeded, so runs are alike.
                with mock.patch("secrets.SystemRandom", return_value=random.Random(_FIRST_SEED)):
                    case(on_test_people)
                print(f"({time.process_time() - started_sec:.0f} CPU seconds)", flush=True)
