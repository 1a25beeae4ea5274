"""Runs a shadow trial's candidate on the view that each attempt was decided on."""

import copy

from edge_runtime.access.attempt import TRIES
from edge_runtime.access.decision import Evidence
from edge_runtime.gallery.learning import trial
from edge_runtime.gallery.recogniser import Recogniser
from edge_runtime.gallery.site_store import SiteStore


class TrialScorer:
    def __init__(self, store: SiteStore) -> None:
        # One thread, so that the candidate leaves the other cores to the door.
        inference = store.config.inference.model_copy(update={"threads": 1})
        self._store = copy.copy(store)
        self._store.config = store.config.model_copy(update={"inference": inference})
        self._candidate = Recogniser(self._store, store.folder / trial.TRIAL)
        self._started: float | None = None

    def score(self, time: float, evidence: Evidence, active: trial.Answer) -> None:
        database = self._store.database
        started = database.fact(trial.STARTED_FACT)
        if started != self._started:
            self._candidate.close()
            self._started = started
        if started is None:
            return
        embedding = self._candidate.models.embed(evidence.picture, evidence.face, evidence.colour)
        match = self._candidate.matcher.match(embedding, evidence.colour, TRIES)
        with database.transaction():
            if database.fact(trial.STARTED_FACT) == started:
                trial.record(database, time, evidence.colour, active, trial.Answer.of(match))

    def close(self) -> None:
        self._candidate.close()
