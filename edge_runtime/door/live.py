"""A door on its cameras: the one process that holds them and the outputs."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from edge_runtime.access.decider import Decider
from edge_runtime.access.decision import Decision
from edge_runtime.access.rules import Rules
from edge_runtime.base import control
from edge_runtime.base.errors import NightgateError, StorageUnavailable
from edge_runtime.base.files import exclusively
from edge_runtime.base.layout import ACTIVE, RUN
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.sources import Source
from edge_runtime.door.control_handler import ControlHandler
from edge_runtime.door.health import PictureHealth
from edge_runtime.door.lighting import Lighting
from edge_runtime.door.outputs import Outputs
from edge_runtime.door.systemd import notify
from edge_runtime.door.timings import Timings
from edge_runtime.faces.track import LOST_AFTER_SEC
from edge_runtime.gallery.recogniser import Recogniser
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store.lease import MEMBER_FACT, up_to_date

log = logging.getLogger(__name__)
_BEAT_SEC, _EXPIRE_EVERY_SEC = 0.5, 3600
_FIXED_AT_START = ("camera", "door", "illuminator", "osdp", "webhook", "metrics")


class LiveDoor:
    def __init__(
        self,
        store: SiteStore,
        recogniser: Recogniser,
        sources: list[Source],
        shadow: bool,
        stack: ExitStack,
    ) -> None:
        stack.enter_context(
            exclusively(store.folder / RUN / "door.lock", "A door is already running")
        )
        if not shadow and not recogniser.trusted:
            log.warning("The site's owner did not sign this bundle, so it drives no output.")
            shadow = True
        self.store, self._shadow = store, shadow
        self._pictures = [PictureHealth() for _ in sources]
        self.doors, self.bundle = (
            self._doors_of(store, recogniser),
            recogniser.bundle_folder.resolve(),
        )
        self.frames, self.timings = 0, Timings()
        self.trial_fault: str | None = None
        self.started_on = recogniser.bundle_folder
        # A reload replaces both.
        self._loaded = store
        self._recogniser = recogniser
        self._stepping = threading.Lock()
        self._storage_failed = False
        self._state, self._prompts = "starting", set[str]()
        self._beat_at = self._expired_at = -float("inf")
        self._lighting = Lighting(store.config, sources, stack)
        self.outputs = Outputs(store, stack, armed=not shadow)
        stack.callback(self._retire)
        handler = ControlHandler(self)
        stack.enter_context(control.serving(store.folder, handler.answer, handler.hung_up))
        if store.database.fact(MEMBER_FACT):
            from edge_runtime.fleet.member import Member

            own = stack.enter_context(SiteStore(store.folder))
            stack.enter_context(closing(Member(own, handler.answer)))

    @property
    def door(self) -> Decider:
        """That of the first camera with a face in view, or else of the first."""
        return next((door for door in self.doors if door.sightings), self.doors[0])

    def step(self, frame: Frame | None) -> Iterator[Decision]:
        """`frame` is None while the camera keeps us waiting."""
        started = time.monotonic()
        with self._stepping:
            decisions = self._decide(frame and self._lighting.marked(frame), started)
        if frame:
            self.frames += 1
            self._pictures[frame.camera].see(frame.picture, started)
            self._prompt()
            self.timings.add(spent_sec := time.monotonic() - started)
            if self.outputs.metrics:
                self.outputs.metrics.frames.observe(spent_sec)
        if started - self._beat_at > _BEAT_SEC:
            self._beat(started)
        return iter(decisions)

    def health(self) -> dict[str, Any]:
        states = (picture.state(time.monotonic()) for picture in self._pictures)
        state = next((each for each in states if each != "ok"), "ok")
        if state == "ok" and not up_to_date(self.store.database, now := self._loaded.clock.now()):
            state = "out_of_date"
        elif state == "ok" and now is None:
            state = "clock"
        lock, panel = self.outputs.lock, self.outputs.panel
        return {
            "state": "storage" if self._storage_failed else state,
            "frames": self.frames,
            "bundle": self.bundle.name,
            "space": self._recogniser.models.manifest.embedding_space,
            "shadow": self._shadow,
            "lockdown": self.store.lockdown,
            "door_open": lock.is_open
            if lock and self.store.config.door.contact_line >= 0
            else None,
            "panel_online": panel.online if panel else None,
        }

    def replace_door(self, bundle: Path) -> None:
        """Reads the settings and the bundle again, while the old ones serve, and then swaps."""
        fresh = SiteStore(self.store.folder)
        recogniser = Recogniser(fresh, bundle.resolve())
        try:
            old, new = self.store.config, fresh.config
            if changed := [x for x in _FIXED_AT_START if getattr(old, x) != getattr(new, x)]:
                raise NightgateError(f"[{changed[0]}] in site.toml changed. Restart the door.")
            if not self._shadow and not recogniser.trusted:
                raise NightgateError("The site's owner did not sign this bundle.")
            fresh.clock = self._loaded.clock
            doors = self._doors_of(fresh, recogniser)
        except BaseException:
            recogniser.close()
            fresh.close()
            raise
        with self._stepping:
            self._retire()
            self._loaded = fresh
            self._recogniser = recogniser
            self.doors = doors
            self.bundle = bundle.resolve()
            self.trial_fault = None

    def _doors_of(self, store: SiteStore, recogniser: Recogniser) -> list[Decider]:
        """One for each camera. They share the models, and the pace of attempts."""
        rules = Rules(store)
        return [Decider(recogniser, store.events, rules, self._shadow) for _ in self._pictures]

    def _decide(self, frame: Frame | None, now: float) -> list[Decision]:
        decisions: list[Decision] = []
        try:
            if self.trial_fault:
                return []
            for camera, (door, picture) in enumerate(zip(self.doors, self._pictures, strict=True)):
                if frame and frame.camera == camera:
                    decisions += door.step(frame)
                elif now - picture.frame_sec > LOST_AFTER_SEC:
                    decisions += door.end_attempts()
        except StorageUnavailable as error:
            # No event, no grant. Attempts go on, so the door is back as soon as the disk is.
            if not self._storage_failed:
                log.error("%s Nobody is admitted until events can be written.", error)
            self._storage_failed = True
        except NightgateError as error:
            if self.bundle == (self.store.folder / ACTIVE).resolve() or self._loaded is self.store:
                raise
            self.trial_fault = str(error)
        for made in decisions:
            self._storage_failed = False
            self.outputs.act(made)
        if frame:
            self._lighting.follow(frame, self.door, any(door.awaits_light for door in self.doors))
        return decisions

    def _prompt(self) -> None:
        shown = {sighting.prompt for sighting in self.door.sightings if sighting.prompt}
        for prompt in shown - self._prompts:
            log.info("%s.", prompt)
            if self.outputs.lock:
                self.outputs.lock.signal("prompt")
        self._prompts = self._prompts | shown if self.door.sightings else set()

    def _beat(self, now: float) -> None:
        self._beat_at, state = now, self.health()["state"]
        self.timings.close_span(now)
        if state != self._state:
            log.info("Health: %s.", state)
            self._state = state
        if self.outputs.lock:
            self.outputs.lock.check()
        if self.outputs.metrics:
            self.outputs.metrics.health.state(state)
        notify(f"READY=1\nWATCHDOG=1\nSTATUS={state}")
        if now - self._expired_at > _EXPIRE_EVERY_SEC:
            self._expired_at = now
            with suppress(StorageUnavailable):
                self._loaded.expire_events()

    def _retire(self) -> None:
        for door in self.doors:
            with suppress(NightgateError):
                door.end_attempts()
        if self._loaded is not self.store:
            self._recogniser.close()
            self._loaded.close()
