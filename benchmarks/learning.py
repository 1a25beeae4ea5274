"""A month at a simulated site: what night templates and `adapt` gain, and what they risk.

All 72 people enrol from their neutral frontal photo, and come once a night. Half the entries use a
card. Their nights are made from three other photos, and are judged on two more, which nothing
learns from. `adapt` sees the 48 tuning people alone; every figure is of the 24 test people.
"""

import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from statistics import NormalDist
from unittest import mock

import numpy as np

from benchmarks.data import (
    NIR_CALIBRATION,
    NIR_TEST,
    TEST,
    TUNING,
    enrol_portraits,
    nir_frames,
    portrait_folders,
)
from benchmarks.site_camera import Look, SiteCamera
from calibration.progress import progress
from edge_runtime import Site
from edge_runtime.access.attempt import TRIES
from edge_runtime.console.site_report import one_in, site_report
from edge_runtime.door.learner import Learner
from edge_runtime.faces.photos import read_photo
from edge_runtime.gallery.learning import rates
from edge_runtime.gallery.learning.entry_scores import fit_strangers
from edge_runtime.gallery.learning.night_template import forget_views
from edge_runtime.gallery.learning.raising import start_afresh
from edge_runtime.install.activate import activate
from scripts.entries import enter
from scripts.scratch import scratch_site

_ENTRY_PHOTOS = ("smiling_front", "smiling_left_3quarter", "neutral_right_3quarter")
_PROBE_PHOTOS = ("smiling_right_3quarter", "neutral_left_3quarter")
_NIGHTS = 30
_PROBES_A_PHOTO = 20
_TRIES = 1000
_DAY_SEC = 86400
_FPIR = 0.01  # the least that this many probes can show


def looks_of(
    camera: SiteCamera, people: Iterable[Path], photos: tuple[str, ...], count: int
) -> list[list[Look | None]]:
    return [
        [camera.look(person / f"{photos[n % len(photos)]}.jpg", n) for n in range(count)]
        for person in progress(list(people), "Simulating")
    ]


def agree(site: Site, people: Iterable[Path]) -> None:
    for person in people:
        site.people.update(
            site.people.find(person.name).id, {"learning_consent_date": "2025-01-01"}
        )


def play_month(site: Site, months: list[list[Look | None]]) -> None:
    rng = np.random.default_rng(0)
    with closing(Learner(site.store, site.recogniser)) as learner:
        for night, looks in enumerate(zip(*months, strict=True)):
            clock = mock.Mock(time=mock.Mock(return_value=time.time() + night * _DAY_SEC))
            with mock.patch("edge_runtime.door.learner.time", clock):
                for look in filter(None, looks):
                    card = look.person if rng.random() < 0.5 else None
                    enter(site, learner, look.picture, look.face, card)


def best_scores(site: Site, probes: list[Look], learnt: bool) -> tuple[np.ndarray, np.ndarray]:
    """Over the threshold: each probe's score for its own person, and those for everyone else."""
    site.index.refresh()
    matcher = site.matcher
    levels = matcher.thresholds(colour=False, tries=TRIES)
    if not learnt:
        levels[:] = matcher.site_thresholds.level("night", len(site.index) * TRIES)
    own, others = [], []
    for look in probes:
        embedding = site.models.embed(look.picture, look.face, colour=False)
        excess = site.index.scores(embedding, night=learnt) - levels
        [row] = site.index.rows(site.people.find(look.person))
        passed = not learnt or matcher.anchored(embedding, False, row)
        own.append(excess[row] if passed else -1)
        others.append(np.delete(excess, row))
    return np.array(own), np.array(others)


def show_errors(label: str, site: Site, probes: list[Look], learnt: bool) -> None:
    own, others = best_scores(site, probes, learnt)
    best = others.max(axis=1)
    counted = np.quantile(best, 1 - _FPIR)
    rate = site.config.access.fpir / (len(site.index) * TRIES)
    extrapolated = others.mean() - NormalDist().inv_cdf(rate) * others.std()
    print(
        f"{label}: refused {(own <= counted).mean():.1%} at a counted FPIR of {_FPIR:.0%}, "
        f"{(own < extrapolated).mean():.1%} at the door's FPIR by a fitted tail, and "
        f"{(own < 0).mean():.1%} at the thresholds in force, where {(best >= 0).sum()} of "
        f"{len(best)} were taken for someone else",
        flush=True,
    )


def show_coverage(site: Site, probes: list[Look]) -> None:
    """At thresholds low enough for the true rate to be counted, and then at the door's own."""
    thresholds = site.matcher.site_thresholds
    fit = fit_strangers(site.database, thresholds.encoders, "night")
    assert fit, "too few people entered"
    at_door = thresholds.level("night", len(site.index) * TRIES)
    best = best_scores(site, probes, learnt=False)[1].max(axis=1) + at_door
    for level in (0.35, 0.40, 0.45, at_door):
        group = rates.TemplateGroup(fit, len(site.index) - 1, level)
        rate = rates.false_positive_rate([group], TRIES)
        print(
            f"At {level:.2f}: self-measured {one_in(rate.estimate)} ({one_in(rate.low)} to "
            f"{one_in(rate.high)}); counted {(best >= level).sum()} of {len(best)}"
        )
    print(*site_report(site.store).sentences(), sep="\n")


def show_real_strangers(label: str, site: Site, people: Iterable[str]) -> None:
    found = [site.identify(file)[0] for file in nir_frames(people)]
    named = sum(each.person is not None for each in found)
    closest = max(each.score - each.threshold for each in found if each.score and each.threshold)
    print(f"{label}: {named} of {len(found)} real NIR frames identified; closest {closest:+.3f}")


def month(work: Path, settings: dict[str, str]) -> None:
    from export.adapt.command import adapt

    people = portrait_folders()
    with scratch_site() as site:
        enrol_portraits(site, people)
        camera = SiteCamera(site.models.detector)
        months = looks_of(camera, people, _ENTRY_PHOTOS, _NIGHTS)
        by_person = looks_of(camera, people[TEST], _PROBE_PHOTOS, 2 * _PROBES_A_PHOTO)
        probes = [look for looks in by_person for look in looks if look]
        print(f"Simulated night: {len(probes)} probes of {len(by_person)} test people.")
        show_errors("As installed", site, probes, learnt=False)

        agree(site, people[TUNING])
        play_month(site, months[TUNING])
        show_coverage(site, probes)
        outcome = adapt(site.folder, work, ["encoder"], settings)
        print(*outcome.sentences(), sep="\n")

        agree(site, people[TEST])
        play_month(site, months[TEST])
        show_errors("Night templates", site, probes, learnt=True)
        show_real_strangers("Night templates", site, NIR_CALIBRATION + NIR_TEST)
        if outcome.bundle:
            activate(site.folder, outcome.bundle)
            site.recogniser.close()
            show_errors("adapt", site, probes, learnt=False)
            for person in people[TEST]:  # they have their month again, at the adapted door
                forget_views(site.people, site.people.find(person.name).id)
            play_month(site, months[TEST])
            show_errors("Both", site, probes, learnt=True)
            show_real_strangers("Both", site, NIR_CALIBRATION + NIR_TEST)


def attacks() -> None:
    """Each try is taken for a grant with the victim's card, as if the door had been fooled."""
    people = portrait_folders()
    rng = np.random.default_rng(0)
    with scratch_site() as site, closing(Learner(site.store, site.recogniser)) as learner:
        enrol_portraits(site, people)
        photos = site.index.vectors().copy()
        likeness = photos[TUNING] @ photos[TEST].T
        twin, victim = np.unravel_index(likeness.argmax(), likeness.shape)
        for outsider in people[TUNING]:
            site.people.delete(site.people.find(outsider.name).id)
        agree(site, people[TEST])
        camera = SiteCamera(site.models.detector)

        def try_as(attacker: Path, card: Path, number: int) -> bool:
            look = camera.look(attacker / "neutral_front.jpg", number)
            if look:
                enter(site, learner, look.picture, look.face, card.name, force=True)
            return look is not None

        def someone_else(attacker: Path) -> Path:
            others = [each for each in people[TEST] if each != attacker]
            return others[rng.integers(len(others))]

        outsiders = [people[TUNING][n * 48 // _TRIES] for n in range(_TRIES)]
        insiders = [people[TEST][n * 24 // _TRIES] for n in range(_TRIES)]
        for label, pairs in {
            f"The closest look-alike (photos score {likeness.max():.2f})": _TRIES
            * [(people[TUNING][twin], people[TEST][victim])],
            "An enrolled tailgater": [(each, someone_else(each)) for each in insiders],
            "An outsider with a borrowed card": [(each, someone_else(each)) for each in outsiders],
        }.items():
            start_afresh(site.database, "benchmark")  # a raised threshold would make it too easy
            site.matcher.site_thresholds.raised = {}
            tries = sum(try_as(attacker, card, n) for n, (attacker, card) in enumerate(pairs))
            print(
                f"{label}: {tries} tries, {site.index.learnt.sum()} templates changed", flush=True
            )


def real_night_templates() -> None:
    """The worst case for real strangers: other people's real NIR views in every template."""
    with scratch_site() as site:
        people = portrait_folders()
        enrol_portraits(site, people)
        agree(site, people)
        means = []
        for name in NIR_CALIBRATION:
            pictures = [read_photo(file) for file in nir_frames([name])[:8]]
            faces = [site.models.detector.detect(picture)[0] for picture in pictures]
            views = [site.models.embed(*seen, False) for seen in zip(pictures, faces, strict=True)]
            means.append(np.mean(views, axis=0))
        for number, person in enumerate(site.people.all()):
            site.people.set_night_template(person.id, site.index.space, means[number % len(means)])
        show_real_strangers("Real NIR night templates", site, NIR_TEST)


if __name__ == "__main__":
    parts = sys.argv[1:] or ["month", "attacks"]
    if "month" in parts:
        with tempfile.TemporaryDirectory() as folder:
            month(Path(folder, "adapted"), {"kimg": "4", "mixed_precision": "true"})
    if "attacks" in parts:
        attacks()
        real_night_templates()
