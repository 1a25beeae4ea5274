"""Gathers the faults of every part of a running door into one report."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from edge_runtime.base.errors import NightgateError
from edge_runtime.door.camera_health import CameraHealth
from edge_runtime.door.deciders import Deciders
from edge_runtime.door.outputs import Outputs
from edge_runtime.door.states import SCREEN_GUARD_OFF, SHADOW_RUN, STATE_TEXTS, STATES
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import lease

# The loop turns at least twice a second, even with no camera.
STALLED_AFTER_SEC = 3


class Health:
    """Any thread may ask. Each answer is worked out afresh, so it holds when the loop does not."""

    def __init__(
        self,
        store: SiteStore,
        cameras: Sequence[CameraHealth],
        deciders: Deciders,
        outputs: Outputs,
        input_faults: Callable[[], Iterable[str]],
    ) -> None:
        """`store` must not be the loop's, whose connection a stalled loop may be holding."""
        self._store = store
        self._cameras = cameras
        self._deciders = deciders
        self._outputs = outputs
        self._input_faults = input_faults
        self._loop_turned_sec: float | None = None
        self._stored_faults: list[str] = []

    def loop_turned(self, now: float) -> None:
        self._loop_turned_sec = now

    def faults(self) -> list[str]:
        """Every state that holds, worst first. None of them is "ok"."""
        self._stored_faults = list(self._read_stored_faults())
        return self.known_faults()

    def known_faults(self) -> list[str]:
        """The same without a query: what the database says is as of the last `faults`."""
        now = time.monotonic()
        found = {
            *self._stored_faults,
            *self._deciders.faults(),
            *self._outputs.faults(),
            *self._input_faults(),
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
        deciders = self._deciders
        screen_guard = deciders.store.config.access.guard_against_screens
        warnings = []
        if not screen_guard:
            warnings.append(SCREEN_GUARD_OFF)
        if deciders.shadow:
            warnings.append(SHADOW_RUN)
        return {
            "state": state,
            "text": STATE_TEXTS[state],
            "faults": faults,
            "warnings": warnings,
            "frames": self.frames(),
            **self.lost_frames(),
            "bundle": deciders.bundle.name,
            "space": deciders.embedding_space,
            "shadow": deciders.shadow,
            "screen_guard": screen_guard,
            "lockdown": self._store.lockdown,
            "door_open": self._outputs.door_open,
            "panel_online": self._outputs.panel.online if self._outputs.panel else None,
            "settings_pending": deciders.pending_sections(),
        }

    def frames(self) -> int:
        return sum(camera.frames for camera in self._cameras)

    def lost_frames(self) -> dict[str, int]:
        return {
            "stale_frames": sum(camera.stale_frames for camera in self._cameras),
            "dropped_frames": sum(camera.dropped_frames for camera in self._cameras),
        }

    def _read_stored_faults(self) -> Iterator[str]:
        now = self._deciders.store.clock.now()
        if now is None:
            yield "clock"
        try:
            if not lease.up_to_date(self._store.database, now):
                yield "out_of_date"
        except NightgateError:
            yield "storage"
