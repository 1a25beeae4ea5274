"""Answers the control socket, in the socket's threads."""

import base64
import logging
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from edge_runtime.access.overlay import annotated
from edge_runtime.errors import NightgateError
from edge_runtime.layout import ACTIVE
from edge_runtime.service.control import Message

if TYPE_CHECKING:
    from edge_runtime.service.live import LiveDoor

log = logging.getLogger(__name__)
_TRIAL_FRAMES, _TRIAL_SEC = 10, 15


class Desk:
    def __init__(self, live: "LiveDoor") -> None:
        self._live = live
        self._loading = threading.Lock()

    def answer(self, request: Message) -> Message:
        live, command = self._live, request.get("command")
        author = str(request.get("author", "unknown"))
        if command == "preview":
            return self._preview(bool(request.get("raw")))
        if command == "unlock":
            live.outputs.unlock(author)
        elif command == "lockdown":
            live.site.set_lockdown(bool(request["on"]), author)
        elif command == "reload":
            self._load(live.site.bundle_folder)
        elif command == "try":
            self._try(Path(request["bundle"]))
        elif command != "health":
            raise NightgateError(f"The door knows no command {command!r}.")
        return live.health()

    def hung_up(self, request: Message) -> None:
        """A trial lasts as long as its connection, so a killed activation undoes itself."""
        if request.get("command") == "try":
            try:
                self._load(self._live.site.folder / ACTIVE, only_if_other=True)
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
        frame, sightings = self._live.door.lit_frame, self._live.door.sightings
        if frame is None or frame.stale():
            raise NightgateError("The camera has given no frame lately.")
        rgb = frame.picture.rgb() if raw else annotated(frame.picture.rgb(), sightings)
        image = cv2.imencode(".png" if raw else ".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1]
        return {"frame": frame.index, "image": base64.b64encode(image.tobytes()).decode()}
