"""A door on its cameras: the one process that holds them and the outputs.

A frame goes one way, in `step`: lighting, its camera's decider, the outputs, the screen, health.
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
from edge_runtime.door.background import Background
from edge_runtime.door.camera_health import CameraHealth
from edge_runtime.door.control_handler import ControlHandler
from edge_runtime.door.deciders import Deciders
from edge_runtime.door.health import Health
from edge_runtime.door.heartbeat import Heartbeat
from edge_runtime.door.inputs import Inputs
from edge_runtime.door.lighting import Lighting
from edge_runtime.door.outputs import Outputs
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
        # Before the models, which are slow to load: a crash may have left the light on.
        self.lighting = Lighting(store.config, sources, stack)
        self.deciders = Deciders(store, recogniser, len(sources), shadow)
        stack.callback(self.deciders.close)
        self.background = Background(_another_connection(store, stack))
        stack.callback(self.background.close)
        self.outputs = Outputs(store, stack, armed=not self.deciders.shadow)
        self.inputs = Inputs()
        self.screen = Screen()
        self._cameras = [CameraHealth() for _ in sources]
        self._timings = Timings()
        control_store = _another_connection(store, stack)
        self._health = Health(
            control_store, self._cameras, self.deciders, self.outputs, self.inputs.faults
        )
        self._heartbeat = Heartbeat(self._health)
        if self.outputs.metrics:
            self.outputs.metrics.watch(self._health.state, self._health.lost_frames)
        self.control = ControlHandler(
            control_store,
            self.deciders,
            self.outputs,
            self.inputs,
            self.screen,
            self._health,
            self._timings,
        )
        stack.enter_context(
            control.serving(store.folder, self.control.answer, self.control.hung_up)
        )
        if store.database.fact(MEMBER_FACT):
            from edge_runtime.fleet.member import Member

            member = Member(_another_connection(store, stack), self.control.answer)
            stack.enter_context(closing(member))

    @property
    def door(self) -> Decider:
        """The decider of the camera that matters now."""
        return self.deciders.foremost

    def health(self) -> dict[str, Any]:
        return self._health.report()

    def step(self, frame: Frame | None) -> Iterator[Decision]:
        """`frame` is None while the camera keeps us waiting."""
        started = time.monotonic()
        if frame:
            frame = self.lighting.marked(frame)
        with self.deciders.lock:
            decisions = self.deciders.step(frame, self._silent_cameras(started))
            for decision in decisions:
                self.outputs.act(decision, partial(self.screen.show_decision, decision))
            if frame:
                awaited = any(decider.awaits_light for decider in self.deciders.by_camera)
                self.lighting.follow(frame, self.door, awaited)
        finished = time.monotonic()
        self._health.loop_turned(finished)
        if frame:
            self._cameras[frame.camera].see(frame, finished)
            self._timings.add(finished - started)
            if self.outputs.metrics:
                self.outputs.metrics.frames.observe(finished - started)
        if self._heartbeat.due(finished):
            self._tend(finished)
        return iter(decisions)

    def _silent_cameras(self, now: float) -> list[int]:
        return [
            number
            for number, camera in enumerate(self._cameras)
            if now - camera.frame_sec > LOST_AFTER_SEC
        ]

    def _tend(self, now: float) -> None:
        self._heartbeat.beat(now)
        self.outputs.check()
        self._timings.close_span(now)
        self.screen.forget_old_result(now)
        self.background.keep_house(now)


def _another_connection(store: SiteStore, stack: ExitStack) -> SiteStore:
    """For another thread, so that its queries never make the loop wait."""
    other = stack.enter_context(SiteStore(store.folder))
    other.clock = store.clock
    return other
