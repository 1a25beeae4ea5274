"""Turns a verdict into a logged decision. Permission is judged here, with the event."""

from dataclasses import replace
from typing import Literal

from edge_runtime.access.challenge_limit import ChallengeLimit
from edge_runtime.access.decision import Alarm, Decision, Evidence, Proof
from edge_runtime.access.rules import Rules
from edge_runtime.access.visit import Visit
from edge_runtime.base.reasons import Reason
from edge_runtime.capture.frame import Frame
from edge_runtime.gallery.match import Match
from edge_runtime.store.events import EventLog


class Recorder:
    def __init__(self, events: EventLog, rules: Rules, shadow: bool) -> None:
        self.alarms: list[Alarm] = []
        self.evidence: dict[int, Evidence] = {}  # by event
        self._events = events
        self._rules = rules
        self._shadow = shadow
        self._stored_limit = ChallengeLimit(rules.database)
        self._trial_limit = ChallengeLimit(None)

    def limit(self, frame: Frame) -> ChallengeLimit:
        """A replay or a shadow run neither spends nor restores the live door's tries."""
        return self._trial_limit if frame.replay or self._shadow else self._stored_limit

    def decide(self, visit: Visit, verdict: Match, frame: Frame) -> Decision:
        """The event is on the disk when this returns. If it cannot be written, this raises."""
        person = verdict.person
        person_id = person.id if person else None
        # Permission is judged under the write lock, since the wait for it can be long.
        with self._rules.database.transaction():
            verdict = self._with_permission(verdict, frame)
            granted = verdict.reason is Reason.MATCHED
            outcome: Literal["grant", "deny"] = "grant" if granted else "deny"
            proof = visit.attempt.proof if granted else None
            details = self._origin(frame) | {
                "score": verdict.score,
                "threshold": verdict.threshold,
                "liveness": visit.presence.cue,
                "light_response": visit.presence.light.answered,
                "proof": proof,
                "card": visit.card_owner is not None,
                "colour": bool(visit.identity.last_look and visit.identity.last_look.view.colour),
            }
            event = self._events.append(outcome, verdict.reason.value, person_id, details)
            if person_id and granted:
                self.limit(frame).forget(person_id)
            elif person_id and _failed_challenge(visit) and self.limit(frame).spent(person_id):
                self.alarm(Reason.TOO_MANY_TRIES, person_id, frame)
        visit.verdict = verdict
        self._rules.pace.note(verdict, frame.time_sec)
        self._keep_evidence(visit, event, proof)
        return Decision(
            decision=outcome,
            person=person.name if person else None,
            person_id=person_id,
            reason=verdict.reason,
            frame=frame.index,
            score=verdict.score,
            threshold=verdict.threshold,
            liveness=visit.presence.cue,
            event=event,
            camera=frame.camera,
            proof=proof,
        )

    def alarm(self, reason: Reason, person_id: str, frame: Frame) -> None:
        event = self._events.append("alarm", reason.value, person_id, self._origin(frame))
        self.alarms.append(Alarm(reason, person_id, event, frame.camera))

    def forget_evidence(self, camera: int | None = None) -> None:
        """Of one camera, or of all."""
        for event, evidence in list(self.evidence.items()):
            if camera in (None, evidence.frame.camera):
                del self.evidence[event]

    def _with_permission(self, verdict: Match, frame: Frame) -> Match:
        if verdict.reason is not Reason.MATCHED:
            return verdict
        assert verdict.person
        refusal = self._rules.refusal(verdict.person, frame.time_sec)
        if frame.stale():
            refusal = Reason.STALE
        return replace(verdict, reason=refusal) if refusal else verdict

    def _origin(self, frame: Frame) -> dict[str, object]:
        return {
            "frame": frame.index,
            "camera": frame.camera,
            "replay": frame.replay,
            "shadow": self._shadow,
        }

    def _keep_evidence(self, visit: Visit, event: int, proof: Proof | None) -> None:
        if look := visit.identity.last_look:
            self.evidence[event] = Evidence(
                frame=look.view.frame,
                picture=look.view.picture,
                face=look.view.face,
                embedding=look.embedding,
                colour=look.view.colour,
                second_factor=proof in (Proof.PIN, Proof.CARD),
                alone=visit.alone,
            )


def _failed_challenge(visit: Visit) -> bool:
    attempt = visit.attempt
    return attempt.challenge is not None and attempt.proof is None
