"""What learning costs the door's loop: before the relay in a look, and after it once a grant."""

import statistics
import time
from collections.abc import Callable
from contextlib import closing
from unittest import mock

from edge_runtime import Site
from edge_runtime.access.attempt import TRIES
from edge_runtime.base.picture import Picture
from edge_runtime.base.samples import COLLINS
from edge_runtime.door.learner import Learner
from edge_runtime.faces.photos import read_photo
from scripts.entries import enter
from scripts.scratch import add_crowd, scratch_site

_REPEATS = 30


def median_ms(work: Callable[[], object]) -> float:
    spent = []
    for _ in range(_REPEATS):
        started = time.perf_counter()
        work()
        spent.append(1000 * (time.perf_counter() - started))
    return statistics.median(spent)


def measure(site: Site) -> str:
    site.enroll("Collins", COLLINS)
    picture = Picture(read_photo(COLLINS).grey)
    face = site.models.detector.detect(picture)[0]
    embedding = site.models.embed(picture, face, colour=False)
    before_ms = median_ms(lambda: site.matcher.match(embedding, False, TRIES))

    site.people.update(site.people.find("Collins").id, {"learning_consent_date": "2025-01-01"})
    with closing(Learner(site.store, site.recogniser)) as learner:
        with mock.patch.object(learner, "observe", wraps=learner.observe) as observe:
            enter(site, learner, picture, face, card="Collins")
        assert site.index.learnt.any()
        with mock.patch.object(learner, "_later"):  # the worker's share is not the loop's
            observe_ms = median_ms(lambda: learner.observe(*observe.call_args.args))
    after_ms = median_ms(lambda: site.matcher.match(embedding, False, TRIES))
    return (
        f"a look takes {before_ms:.2f} ms, and {after_ms:.2f} with a night template; "
        f"learning takes {observe_ms:.2f} ms after the relay"
    )


if __name__ == "__main__":
    for people in (100, 100_000):
        with scratch_site() as opened:
            add_crowd(opened, people - 1)
            print(f"{people:,} people: {measure(opened)}", flush=True)
