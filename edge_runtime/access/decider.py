"""One camera's frames in, logged decisions out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from edge_runtime.access.attempt import Observation
from edge_runtime.access.decision import Alarm, Decision, Evidence, Sighting
from edge_runtime.access.prompts import Prompt
from edge_runtime.access.rules import Rules
from edge_runtime.access.visit import FaceChanged, Visit
from edge_runtime.base.reasons import Reason
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.sources import Source
from edge_runtime.capture.strobe import Strobe
from edge_runtime.faces.scheduler import DetectionScheduler
from edge_runtime.faces.track import Tracker
from edge_runtime.gallery.match import Match
from edge_runtime.gallery.recogniser import Recogniser
from edge_runtime.store.events import EventLog


class Decider:
    def __init__(
        self,
        recogniser: Recogniser,
        events: EventLog,
        rules: Rules,
        shadow: bool = False,
        sources: Sequence[Source] = (),
    ) -> None:
        """`shadow` only marks the events: a door decides, and its caller drives the outputs."""
        self.sightings: list[Sighting] = []
        self.lit_frame: Frame | None = None  # that the sightings are from
        self._models = recogniser.models
        self._matcher = recogniser.matcher
        self._events = events
        self.rules = rules
        self._shadow = shadow
        self._strobe, self._scheduler = Strobe(), DetectionScheduler(self._models.detector)
        self._tracker = Tracker()
        self._visits: dict[int, Visit] = {}
        self._frame: Frame | None = None
        self._sources = sources
        self.checking_pin = False
        self.wrong_pins = 0
        self._pin: str | None = None
        self._card: str | None = None
        self._alarms: list[Alarm] = []
        self._evidence: dict[int, Evidence] = {}

    @property
    def prompt(self) -> Prompt | None:
        return next((each.prompt for each in self.sightings if each.prompt), None)

    def enter_pin(self, pin: str) -> None:
        self._pin = pin

    def present_card(self, person_id: str) -> None:
        self._card = person_id

    def take_alarms(self) -> list[Alarm]:
        alarms, self._alarms = self._alarms, []
        return alarms

    def evidence(self, decision: Decision) -> Evidence | None:
        return self._evidence.get(decision.event)

    def step(self, frame: Frame) -> list[Decision]:
        """The decisions that this frame settles. Each is in the log already."""
        self._frame = frame
        decisions = self._end(self._tracker.expire(frame.time_sec))
        for visit in self._visits.values():
            visit.watch_light(frame)
        if (lit := self._strobe.lit(frame)) is None:
            return decisions
        self.lit_frame = frame = lit
        faces = self._scheduler.faces(frame, all(each.verdict for each in self._visits.values()))
        self.sightings = []
        for key, face in zip(self._tracker.assign(faces, frame.time_sec), faces, strict=True):
            try:
                seen = self._visit(key).see(frame, face)
            except FaceChanged:
                decisions += self._end([key])
                seen = self._visit(key).see(frame, face)
            visit = self._visit(key)
            # Checked after the work, which may itself have been what took too long.
            if seen and frame.stale():
                seen = Observation(frame.time_sec, Reason.STALE)
            if seen and (verdict := visit.attempt.observe(seen)):
                decisions.append(self._decide(visit, verdict))
            self.sightings.append(Sighting(face, visit.verdict, self._prompt(visit)))
        return decisions

    @property
    def awaits_light(self) -> bool:
        """Whether the illuminator should play its pattern."""
        return any(not (v.verdict or v.answered_light) for v in self._visits.values())

    def end_attempts(self, camera: int | None = None) -> list[Decision]:
        """For when frames stop coming: denies whoever is still undecided."""
        self._tracker, self.sightings = Tracker(), []
        return self._end(list(self._visits))

    def _visit(self, key: int) -> Visit:
        if key not in self._visits:
            self._visits[key] = Visit(self._models, self._matcher, self.rules)
        return self._visits[key]

    def _end(self, keys: list[int]) -> list[Decision]:
        visits = [self._visits.pop(key) for key in keys if key in self._visits]
        return [
            self._decide(visit, verdict)
            for visit in visits
            if not visit.verdict and (verdict := visit.attempt.end())
        ]

    def _decide(self, visit: Visit, verdict: Match) -> Decision:
        frame, person = self._frame, verdict.person
        assert frame
        # Permission is judged under the write lock, since the wait for it can be long.
        with self.rules.database.transaction():
            if verdict.reason is Reason.MATCHED and person:
                refusal = (
                    Reason.STALE if frame.stale() else self.rules.refusal(person, frame.time_sec)
                )
                verdict = replace(verdict, reason=refusal or Reason.MATCHED)
            outcome: Literal["grant", "deny"] = (
                "grant" if verdict.reason is Reason.MATCHED else "deny"
            )
            details = {
                "frame": frame.index,
                "camera": frame.camera,
                "score": verdict.score,
                "threshold": verdict.threshold,
                "liveness": visit.cue,
                "light_response": visit.answered_light,
                "replay": frame.replay,
                "shadow": self._shadow,
            }
            person_id = person.id if person else None
            event = self._events.append(outcome, verdict.reason.value, person_id, details)
        visit.verdict = verdict
        self.rules.pace.note(verdict, frame.time_sec)
        return Decision(
            decision=outcome,
            person=person.name if person else None,
            person_id=person_id,
            reason=verdict.reason,
            frame=frame.index,
            score=verdict.score,
            threshold=verdict.threshold,
            liveness=visit.cue,
            event=event,
            camera=frame.camera,
        )

    def _prompt(self, visit: Visit) -> Prompt | None:
        if visit.verdict:
            return None
        if visit.flaw:
            return _ADVICE.get(visit.flaw)
        if visit.attempt.awaits_life and not visit.cue:
            return Prompt.TURN_HEAD
        return None


_ADVICE = {
    Reason.TOO_SMALL: Prompt.COME_CLOSER,
    Reason.CUT_OFF: Prompt.STEP_INTO_VIEW,
    Reason.POSE: Prompt.LOOK_AHEAD,
    Reason.BLURRED: Prompt.HOLD_STILL,
    Reason.SLOWED: Prompt.WAIT,
}
