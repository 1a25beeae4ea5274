"""A door's frames in, logged decisions out.

Each frame goes one way. Its camera finds the faces, a visit observes each face, the visit's
attempt gives a verdict, and the recorder logs it as a decision. One decider serves all of a door's
cameras, because the door has one screen and one keypad, and so talks to one person at a time.
"""

import math
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace

from edge_runtime.access.camera_view import CameraView
from edge_runtime.access.decision import Alarm, Decision, Evidence, Sighting
from edge_runtime.access.identity import View
from edge_runtime.access.intent import Intent
from edge_runtime.access.keypad import Entry, PinAnswer, PinChecker
from edge_runtime.access.prompts import Prompt
from edge_runtime.access.recorder import Recorder
from edge_runtime.access.rules import Rules
from edge_runtime.access.tracked_face import TrackedFace
from edge_runtime.access.visit import Visit
from edge_runtime.base.reasons import Reason
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.sources import Source, parse_source
from edge_runtime.faces.liveness.light import LightCommands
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
        """`sources` are the site's own cameras unless given. The caller drives the outputs."""
        self.rules = rules
        self.wrong_pins = 0
        sources = sources or [parse_source(x.address, x) for x in rules.config.camera.each()]
        detector = recogniser.models.detector
        self._cameras = [CameraView(source, detector, rules.database) for source in sources]
        self._recogniser = recogniser
        recogniser.matcher.index.refresh()  # now, and not while the first person waits
        self._recorder = Recorder(events, rules, shadow)
        self._light_commands = LightCommands()
        self._tracks: dict[tuple[int, int], TrackedFace] = {}  # by camera and track id
        self._last_frames: dict[int, Frame] = {}
        self._card: Entry | None = None
        self._pin: Entry | None = None
        self._pin_checker = PinChecker(rules.store.people)
        self._pin_check: tuple[Visit, Future[PinAnswer]] | None = None

    # Inputs

    def step(self, frame: Frame) -> list[Decision]:
        """The decisions that this frame settles. Each is in the log already."""
        self._recorder.forget_evidence()
        self._last_frames[frame.camera] = frame
        self._expire_entries(frame)
        camera = self._cameras[frame.camera]
        lost = camera.tracker.expire(frame.time_sec)
        decisions = self._drop([(frame.camera, track_id) for track_id in lost])
        self._watch_light(frame)
        self._collect_pin_answer(frame)

        verdicts = [each.verdict for each in self._tracks.values() if each.camera == frame.camera]
        decided = bool(verdicts) and all(verdicts)
        faces = camera.faces(frame, settled=not self._open_visits(frame.camera), decided=decided)
        if not faces or not camera.frame:
            return decisions
        for track_id, face in faces.items():
            track = self._track(track_id, View(camera.frame, face))
            if decision := self._advance(track, alone=len(faces) == 1):
                decisions.append(decision)
        if decision := self._attend(frame):
            decisions.append(decision)
        return decisions

    def enter_pin(self, pin: str) -> None:
        """Returns at once. The PIN is tried on one recognised face, now or within 10 s."""
        self._pin = Entry(pin)
        self._restart([visit for visit in self._visits() if _denied(visit)])

    def present_card(self, person_id: str) -> None:
        """Faces at the door, now or within 10 s, are compared with this person alone."""
        if self._card and self._card.value == person_id:
            self._card = Entry(person_id)  # a card that is held to the reader is read many times
            return
        self._card = Entry(person_id)
        self._restart([visit for visit in self._visits() if _denied(visit) or not visit.verdict])

    def end_attempts(self, camera: int | None = None) -> list[Decision]:
        """For when frames stop coming, from one camera or all: denies whoever is undecided."""
        keys = [key for key, track in self._tracks.items() if camera in (None, track.camera)]
        self._recorder.forget_evidence(camera)
        return self._drop(keys)

    # Outputs

    @property
    def prompt(self) -> Prompt | None:
        track = self._foremost()
        return track.prompt if track else None

    @property
    def checking_pin(self) -> bool:
        return self._pin_check is not None

    @property
    def lit_frame(self) -> Frame | None:
        """The last frame searched, of the camera with the foremost face or else of the first."""
        track = self._foremost()
        return self._cameras[track.camera if track else 0].frame

    @property
    def sightings(self) -> list[Sighting]:
        """The faces in `lit_frame`, largest first."""
        frame = self.lit_frame
        shown = [track for track in self._tracks.values() if track.view.frame is frame]
        shown.sort(key=lambda track: -track.view.face.width_px)
        return [Sighting(track.view.face, track.verdict, track.prompt) for track in shown]

    @property
    def awaits_light(self) -> bool:
        """Whether the illuminator should play its pattern."""
        return any(visit.presence.light.pending for visit in self._open_visits())

    def take_alarms(self) -> list[Alarm]:
        """Those raised since the last call. Each is in the log already."""
        alarms = self._recorder.alarms
        self._recorder.alarms = []
        return alarms

    def evidence(self, decision: Decision) -> Evidence | None:
        """For a decision that had a look at the face. It is kept until the next frame."""
        return self._recorder.evidence.get(decision.event)

    # One face in one frame

    def _track(self, track_id: int, view: View) -> TrackedFace:
        camera = view.frame.camera
        if (camera, track_id) not in self._tracks:
            settings = self._cameras[camera].source.camera
            intent = Intent(settings, self.rules.config.access.min_face_size)
            self._tracks[camera, track_id] = TrackedFace(camera, view, intent)
        track = self._tracks[camera, track_id]
        track.view = view
        return track

    def _advance(self, track: TrackedFace, alone: bool) -> Decision | None:
        view = track.view
        if track.visit is None:
            if not track.intent.has_arrived(view.frame, view.face):
                return None
            track.visit = self._begin_visit(view)
        visit = track.visit
        if visit.verdict:
            visit.watch_for_another_face(view)
            return self._end_visit(track) if visit.identity.changed else None

        visit.alone = visit.alone and alone
        seen = visit.observe(view, track.intent.absence(view.frame, view.face))
        if visit.identity.changed:
            return self._end_visit(track)
        # Checked after the work, which may itself have been what took too long.
        if view.frame.stale():
            seen = replace(seen, flaw=Reason.STALE, match=None, same_face=False, turn=None)
        verdict = visit.attempt.observe(seen)
        return self._decide(visit, verdict) if verdict else None

    def _begin_visit(self, view: View) -> Visit:
        camera = self._cameras[view.frame.camera]
        card_owner = self._card.value if self._card else None
        return Visit(view, camera, self._recogniser, self.rules, self._light_commands, card_owner)

    def _decide(self, visit: Visit, verdict: Match) -> Decision:
        frame = self._last_frames[visit.view.frame.camera]
        decision = self._recorder.decide(visit, verdict, frame)
        if visit.card_owner and visit.attempt.candidates:
            self._use_up_card(visit.card_owner)
        return decision

    # The one person whom the door talks to

    def _attend(self, frame: Frame) -> Decision | None:
        """Tries a waiting PIN on the foremost face, or else begins its challenge."""
        track = self._foremost()
        visit = track.visit if track else None
        if visit is None or visit.verdict or not visit.attempt.candidates or self._pin_check:
            return None
        if self._pin:
            self._pin_check = (
                visit,
                self._pin_checker.start(self._pin.value, visit.attempt.candidates),
            )
            self._pin = None
        elif visit.attempt.wants_challenge:
            return self._challenge(visit, frame)
        return None

    def _challenge(self, visit: Visit, frame: Frame) -> Decision | None:
        recognised = visit.attempt.looks.recognised
        assert recognised
        [person] = visit.attempt.candidates
        # Whoever may not enter anyway is spared the challenge, and keeps their tries.
        if refusal := self.rules.refusal(person, frame.time_sec):
            return self._decide(visit, replace(recognised, reason=refusal))
        with self.rules.database.transaction():
            odds = self._recorder.limit(frame).begin(person.id, time.time())
        if odds is None:
            visit.attempt.block(Reason.TOO_MANY_TRIES)
        else:
            # A file cannot see the prompts, so it could pass only by luck.
            visit.begin_challenge(odds if visit.camera.source.live else math.inf)
        return None

    def _collect_pin_answer(self, frame: Frame) -> None:
        if self._pin_check is None:
            return
        visit, work = self._pin_check
        # A replay waits, so that its decisions do not depend on the machine's speed.
        if not work.done() and not frame.replay:
            return
        self._pin_check = None
        answer = work.result()
        visit.attempt.answer_pin(answer.owner)
        if answer.owner is None:
            self.wrong_pins += 1
        for person in answer.locked:
            self._recorder.alarm(Reason.TOO_MANY_TRIES, person.id, frame)

    def _foremost(self) -> TrackedFace | None:
        return max(self._tracks.values(), key=TrackedFace.precedence, default=None)

    # Housekeeping

    def _watch_light(self, frame: Frame) -> None:
        if frame.light is not None:
            self._light_commands.note(frame.light_sec, frame.light)
        for visit in self._open_visits(frame.camera):
            visit.watch_light(frame)

    def _expire_entries(self, frame: Frame) -> None:
        if self._card and not self._card.still_waits(frame):
            self._card = None
        if self._pin and not self._pin.still_waits(frame):
            self._pin = None

    def _use_up_card(self, owner: str) -> None:
        if self._card and self._card.value == owner:
            self._card = None
        self._restart([visit for visit in self._open_visits() if visit.card_owner == owner])

    def _visits(self) -> list[Visit]:
        return [track.visit for track in self._tracks.values() if track.visit]

    def _open_visits(self, camera: int | None = None) -> list[Visit]:
        undecided = [visit for visit in self._visits() if not visit.verdict]
        return [visit for visit in undecided if camera in (None, visit.view.frame.camera)]

    def _restart(self, visits: list[Visit]) -> None:
        """Their faces begin again from nothing, at their next frame."""
        for track in self._tracks.values():
            if track.visit in visits:
                track.visit = None

    def _drop(self, keys: list[tuple[int, int]]) -> list[Decision]:
        tracks = [self._tracks.pop(key) for key in keys if key in self._tracks]
        return [decision for track in tracks if (decision := self._end_visit(track))]

    def _end_visit(self, track: TrackedFace) -> Decision | None:
        visit = track.visit
        track.visit = None
        if visit is None or visit.verdict:
            return None
        verdict = visit.attempt.end()
        return self._decide(visit, verdict) if verdict else None


def _denied(visit: Visit) -> bool:
    return visit.verdict is not None and visit.verdict.reason is not Reason.MATCHED
