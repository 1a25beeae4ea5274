"""Gathers the faults of every part of a running door into one report."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from edge_runtime.access import screen_blind
from edge_runtime.base.errors import NightgateError
from edge_runtime.door.camera_health import CameraHealth
from edge_runtime.door.loaded_site import LoadedSite
from edge_runtime.door.outputs import Outputs
from edge_runtime.door.readers import Readers
from edge_runtime.door.states import NO_LOCK, PARTLY_WORKING, SHADOW_RUN, STATE_TEXTS, STATES
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import hold, lease

# The loop turns at least twice a second, even with no camera.
STALLED_AFTER_SEC = 3


class Health:
    """Any thread may ask. Each answer is worked out afresh, so it holds when the loop does not."""

    def __init__(
        self,
        store: SiteStore,
        cameras: Sequence[CameraHealth],
        site: LoadedSite,
        outputs: Outputs,
        readers: Readers,
    ) -> None:
        """`store` must not be the loop's, whose connection a stalled loop may be holding."""
        self._store = store
        self._cameras = cameras
        self._site = site
        self._outputs = outputs
        self._readers = readers
        self._loop_turned_sec: float | None = None
        self._stored_faults: list[str] = []

    def loop_turned(self, now: float) -> None:
        self._loop_turned_sec = now

    def faults(self) -> list[str]:
        """Every state that holds, worst first. None of them is "ok"."""
        self._stored_faults = list(self._read_stored_faults())
        return self._known_faults()

    def in_service(self, prompting: bool) -> bool:
        """Whether anyone could enter. It makes no query, so it suits the door screen's polls."""
        faults = set(self._known_faults()) - PARTLY_WORKING
        if prompting:
            # A person who is not shown their challenge fails it, and uses up one of their tries.
            return "stalled" not in faults
        now = time.monotonic()
        if any(not camera.faults(now) for camera in self._cameras):
            faults.difference_update(*(camera.faults(now) for camera in self._cameras))
        return not faults

    def _known_faults(self) -> list[str]:
        """What the database says is as of the last `faults`."""
        now = time.monotonic()
        found = {
            *self._stored_faults,
            *self._site.faults(),
            *self._outputs.faults(),
            *self._readers.faults(self._site.current.store.config.access),
        }
        for camera in self._cameras:
            found.update(camera.faults(now))
        if self._loop_turned_sec is not None and now - self._loop_turned_sec > STALLED_AFTER_SEC:
            found.add("stalled")
        return sorted(found, key=STATES.index)

    def state(self) -> str:
        return next(iter(self.faults()), "ok")

    def report(self) -> dict[str, Any]:
        faults = self.faults()
        state = next(iter(faults), "ok")
        loaded = self._site.current
        return {
            "state": state,
            "text": STATE_TEXTS[state],
            "faults": faults,
            "warnings": self.warnings(),
            "frames": self.frames(),
            **self.lost_frames(),
            "bundle": loaded.bundle.name,
            "space": loaded.embedding_space,
            "shadow": self._site.shadow,
            "screen_guard": loaded.store.config.access.guard_against_screens,
            "lockdown": self._store.lockdown,
            "door_open": self._outputs.door_open,
            "panel_online": self._outputs.panel.online if self._outputs.panel else None,
            "settings_pending": self._site.pending_sections(),
        }

    def warnings(self) -> list[str]:
        """What the owner chose, or may have missed, at a door that works."""
        warnings = screen_blind.notices(self._site.current.store.config)
        warnings += self._store.doors.hours.notices()
        if self._site.shadow:
            warnings.append(SHADOW_RUN)
        elif not self._outputs.can_open:
            warnings.append(NO_LOCK)
        return warnings

    def frames(self) -> int:
        return sum(camera.frames for camera in self._cameras)

    def lost_frames(self) -> dict[str, int]:
        return {
            "stale_frames": sum(camera.stale_frames for camera in self._cameras),
            "dropped_frames": sum(camera.dropped_frames for camera in self._cameras),
        }

    def _read_stored_faults(self) -> Iterator[str]:
        now = self._store.clock.now()
        if now is None:
            yield "clock"
        try:
            if hold.current(self._store.database):
                yield "restored"
            elif not lease.up_to_date(self._store.database, now):
                yield "out_of_date"
        except NightgateError:
            yield "storage"
