"""A door on its cameras: the one process that holds them and the outputs.

A frame goes one way, in `step`: lighting, the decider, the outputs, then all that can wait.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from edge_runtime.access.decider import Decider
from edge_runtime.access.decision import Decision
from edge_runtime.base import control
from edge_runtime.base.files import exclusively
from edge_runtime.base.layout import RUN
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.sources import Source
from edge_runtime.door.announcer import Announcer
from edge_runtime.door.background import Background, run_optional
from edge_runtime.door.camera_health import CameraHealth
from edge_runtime.door.control_handler import ControlHandler
from edge_runtime.door.dialogue import Dialogue
from edge_runtime.door.health import Health
from edge_runtime.door.heartbeat import Heartbeat
from edge_runtime.door.inputs import Inputs
from edge_runtime.door.lighting import Lighting
from edge_runtime.door.loaded_site import LoadedSite
from edge_runtime.door.outputs import Outputs
from edge_runtime.door.preview import Previews
from edge_runtime.door.readers import Readers
from edge_runtime.door.screen import Screen
from edge_runtime.door.timings import Timings
from edge_runtime.faces.track import LOST_AFTER_SEC
from edge_runtime.gallery.recogniser import Recogniser
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store.lease import MEMBER_FACT


class LiveDoor:
    def __init__(
        self,
        store: SiteStore,
        recogniser: Recogniser,
        sources: list[Source],
        shadow: bool,
        stack: ExitStack,
    ) -> None:
        """Opens every part. `stack` closes them, in the opposite order."""
        stack.enter_context(
            exclusively(store.folder / RUN / "door.lock", "A door is already running")
        )
        # Before the models, which are slow to load, so that the light is off meanwhile.
        self.lighting = Lighting(store.config, sources, stack)
        self.site = stack.enter_context(closing(LoadedSite(store, recogniser, sources, shadow)))
        self.background = stack.enter_context(closing(Background(_reopened(store, stack))))

        armed = not self.site.shadow
        self.inputs = Inputs()
        self._screen = Screen()
        readers = Readers(store, self.inputs, stack)
        self.announcer = Announcer(_reopened(store, stack), stack, armed)
        self.outputs = Outputs(store, self.announcer, readers, stack, armed)
        self.dialogue = Dialogue(
            self.inputs, self._screen, self.outputs, self.announcer, self.site.shadow
        )

        control_store = _reopened(store, stack)
        self._cameras = [CameraHealth() for _ in sources]
        self._health = Health(control_store, self._cameras, self.site, self.outputs, readers)
        self._heartbeat = Heartbeat(self._health)
        self._timings = Timings()
        self._previews = Previews(sources)
        if self.announcer.metrics:
            self.announcer.metrics.watch(self._health.state, self._health.lost_frames)

        self.control = ControlHandler(
            control_store,
            self.site,
            self.outputs,
            self.inputs,
            self._screen,
            self._health,
            self._timings,
            self._previews,
        )
        stack.enter_context(
            control.serving(store.folder, self.control.answer, self.control.hung_up)
        )
        if store.database.fact(MEMBER_FACT):
            from edge_runtime.fleet.member import Member

            member = Member(
                _reopened(store, stack),
                self.control.answer,
                take_views=lambda: self.site.current.learner.take_views(),
                config_in_force=lambda: self.site.current.store.config,
            )
            stack.enter_context(closing(member))

    @property
    def door(self) -> Decider:
        return self.site.current.decider

    def health(self) -> dict[str, Any]:
        return self._health.report()

    def step(self, frame: Frame | None) -> Iterator[Decision]:
        """`frame` is None while the cameras keep us waiting."""
        started = time.monotonic()
        if frame:
            frame = self.lighting.marked(frame)
        with self.site.lock:
            decisions = self._decide_and_act(frame, started)
        finished = time.monotonic()
        self._health.loop_turned(finished)
        if frame:
            self._count(frame, started, finished)
        if self._heartbeat.due(finished):
            self._tend(finished)
        return iter(decisions)

    def _decide_and_act(self, frame: Frame | None, now: float) -> list[Decision]:
        loaded = self.site.current
        decider = loaded.decider
        self.dialogue.listen(decider, loaded.store.people)
        decisions = self.site.step(frame, self._silent_cameras(frame, now))
        for decision in decisions:
            self.dialogue.answer(decision)
        self.dialogue.ask(decider)
        for alarm in decider.take_alarms():
            self.announcer.announce_alarm(alarm)
        if frame:
            self.lighting.follow(frame, decider, decider.awaits_light)
            self._previews.follow(frame, decider.lit_frame, decider.sightings)
        for decision in decisions:
            evidence = decider.evidence(decision)
            run_optional(partial(loaded.learner.observe, decision, evidence))
            pictured = evidence.frame if evidence else self._previews.last_with_face
            if pictured:
                self.background.keep_snapshot(decision, pictured)
        return decisions

    def _silent_cameras(self, frame: Frame | None, now: float) -> Iterator[int]:
        for number, camera in enumerate(self._cameras):
            speaking = frame is not None and frame.camera == number
            if not speaking and now - camera.frame_sec > LOST_AFTER_SEC:
                yield number

    def _count(self, frame: Frame, started: float, finished: float) -> None:
        self._cameras[frame.camera].see(frame, finished)
        self._timings.add(finished - started)
        if self.announcer.metrics:
            self.announcer.metrics.frames.observe(finished - started)

    def _tend(self, now: float) -> None:
        self.outputs.check()
        self._heartbeat.beat(now)
        self._timings.close_span(now)
        self._screen.forget_old_result(now)
        self._previews.forget(now)
        self.site.follow_gallery()


def _reopened(store: SiteStore, stack: ExitStack) -> SiteStore:
    """For another thread, so that its queries never make the loop wait."""
    return stack.enter_context(SiteStore(store.folder))
