"""Learns from each attempt, after its outputs have fired. See docs/learning.md.

Scoring happens in the loop's thread, which owns the index. Whatever writes to the disk, or runs
another bundle, happens in one worker with a connection of its own.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from edge_runtime.access.attempt import TRIES
from edge_runtime.access.decision import Decision, Evidence
from edge_runtime.base.errors import NightgateError
from edge_runtime.door.trial_scorer import TrialScorer
from edge_runtime.gallery.learning.entry_scores import EntryScores, add_entry, score_entry
from edge_runtime.gallery.learning.night_template import add_to_template, close_to_others, objection
from edge_runtime.gallery.learning.raising import raise_if_needed
from edge_runtime.gallery.learning.trial import Answer, candidate_folder
from edge_runtime.gallery.learning.views import DoorViews, OfferedView, offer
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.recogniser import Recogniser
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store.lease import MEMBER_FACT

log = logging.getLogger(__name__)

_MAX_WAITING = 16  # jobs; past that an attempt teaches nothing, and the door goes on
_VIEWS_A_MESSAGE = 4
_TEMPLATE_GAP_SEC = 12 * 3600  # views of one evening are too alike to be worth two places


class Learner:
    def __init__(self, store: SiteStore, recogniser: Recogniser) -> None:
        self._matcher = recogniser.matcher
        self._store = SiteStore(store.folder)
        self._trial = TrialScorer(self._store)
        self._worker = ThreadPoolExecutor(1, "learner")
        self._room = threading.Semaphore(_MAX_WAITING)
        self._for_hub: deque[OfferedView] = deque(maxlen=_MAX_WAITING)

    def observe(self, decision: Decision, evidence: Evidence | None) -> None:
        if evidence is None:
            return
        matcher = self._matcher
        now = time.time()
        if candidate_folder(self._store.folder):
            active = Answer.of(matcher.match(evidence.embedding, evidence.colour, TRIES))
            self._later(partial(self._trial.score, now, evidence, active))

        rows = matcher.index.rows_of(decision.person_id or "")
        if not (decision.granted and rows):
            return
        # With a card, a face can pass that is more like someone else. It teaches nothing true.
        if matcher.index.scores(evidence.embedding).argmax() not in rows:
            return
        person = matcher.index.owner(rows[0])
        entry = score_entry(matcher.index, person, evidence.embedding, evidence.colour)
        self._later(partial(self._measure, person, entry, len(matcher.index) * TRIES))

        if person.profile.learning_consent_date is None or not evidence.alone:
            return
        if close_to_others(matcher, person, evidence.embedding, evidence.colour):
            return
        joins_template = (
            evidence.second_factor
            and not evidence.colour
            and objection(matcher, person, evidence.embedding) is None
        )
        self._later(partial(self._keep_view, person, evidence, now, joins_template))

    def take_views(self) -> list[OfferedView]:
        """At a door that has joined a hub, which is where views are kept."""
        count = min(len(self._for_hub), _VIEWS_A_MESSAGE)
        return [self._for_hub.popleft() for _ in range(count)]

    def finish(self) -> None:
        """Waits until all that was observed is stored."""
        self._worker.submit(lambda: None).result()

    def close(self) -> None:
        self._worker.shutdown()
        self._trial.close()
        self._store.close()

    def _later(self, job: Callable[[], None]) -> None:
        if self._room.acquire(blocking=False):
            self._worker.submit(self._run, job)

    def _run(self, job: Callable[[], None]) -> None:
        try:
            job()
        except (NightgateError, OSError) as error:
            log.warning("The door could not learn from an attempt: %s", error)
        except Exception:
            log.exception("The door could not learn from an attempt.")
        finally:
            self._room.release()

    def _measure(self, person: Person, entry: list[EntryScores], comparisons: float) -> None:
        database = self._store.database
        thresholds = self._matcher.site_thresholds
        with database.transaction():
            add_entry(database, thresholds.encoders, person.id, entry)
        for scores in entry:
            raise_if_needed(database, thresholds, scores.spectra, comparisons)

    def _keep_view(
        self, person: Person, evidence: Evidence, now: float, joins_template: bool
    ) -> None:
        if not self._store.people.may_learn(person):  # the day of their consent is yet to come
            return
        space = self._matcher.index.space
        offered = offer(
            person.id,
            now,
            space,
            evidence.picture,
            evidence.face,
            evidence.embedding,
            evidence.colour,
        )
        if self._store.database.fact(MEMBER_FACT):
            self._for_hub.append(offered)
            return
        people = self._store.acting_for("the door").people
        views = DoorViews(people)
        with people.database.transaction():
            held = [view.time for view in views.of(person.id) if view.in_template]
            view = views.keep(offered)
            if view and joins_template and abs(now - max(held, default=0)) > _TEMPLATE_GAP_SEC:
                add_to_template(people, view)
