"""Answers the control socket, in the socket's threads."""

import logging
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from edge_runtime.base.control import Message
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.layout import ACTIVE, CONFIG
from edge_runtime.door.preview import preview, raw_preview
from edge_runtime.settings.file import read_config

if TYPE_CHECKING:
    from edge_runtime.door.live import LiveDoor

log = logging.getLogger(__name__)
_TRIAL_FRAMES, _TRIAL_SEC = 10, 15
_PREVIEW_SEC = 0.2


class ControlHandler:
    def __init__(self, live: "LiveDoor") -> None:
        self._live = live
        self._loading, self._drawing = threading.Lock(), threading.Lock()
        self._drawn: tuple[float, Message] = -1, {}

    def answer(self, request: Message) -> Message:
        live, command = self._live, request.get("command")
        author = str(request.get("author", "unknown"))
        if command == "preview":
            return self._preview(bool(request.get("raw")))
        if command == "timings":
            return {"spans": list(live.timings.spans)}
        if command == "unlock":
            live.outputs.unlock(author)
        elif command == "lockdown":
            live.store.acting_for(author).doors.set_lockdown(bool(request["on"]))
        elif command == "policy":
            with self._loading:
                policy, rules = read_config(live.store.folder / CONFIG).policy, live.door.rules
                rules.config = rules.config.model_copy(update={"policy": policy})
        elif command == "reload":
            self._load(live.started_on)
        elif command == "try":
            self._try(Path(request["bundle"]))
        elif command != "health":
            raise NightgateError(f"The door knows no command {command!r}.")
        return live.health()

    def hung_up(self, request: Message) -> None:
        """A trial lasts as long as its connection, so a killed activation undoes itself."""
        if request.get("command") == "try":
            try:
                self._load(self._live.store.folder / ACTIVE, only_if_other=True)
            except NightgateError as error:
                log.error("%s", error)

    def _try(self, bundle: Path) -> None:
        live = self._live
        had_frames = live.health()["state"] not in ("starting", "offline")
        self._load(bundle)
        target, deadline = live.frames + _TRIAL_FRAMES * had_frames, time.monotonic() + _TRIAL_SEC
        while live.frames < target and not live.trial_fault and time.monotonic() < deadline:
            time.sleep(0.02)
        if live.trial_fault or live.frames < target:
            raise NightgateError(
                f"The door failed on the new bundle: {live.trial_fault or 'no frames'}"
            )

    def _load(self, bundle: Path, only_if_other: bool = False) -> None:
        with self._loading:
            if not (only_if_other and bundle.resolve() == self._live.bundle):
                self._live.replace_door(bundle)

    def _preview(self, raw: bool) -> Message:
        with self._drawing:
            frame, sightings = self._live.door.lit_frame, self._live.door.sightings
            if frame is None or frame.stale():
                raise NightgateError("The camera has given no frame lately.")
            if raw:
                return raw_preview(frame)
            # However many are watching, the door draws only so often.
            if time.monotonic() - self._drawn[0] > _PREVIEW_SEC:
                self._drawn = time.monotonic(), preview(frame, sightings)
            return self._drawn[1]
