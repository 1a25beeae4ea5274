"""Answers the control socket, in the socket's threads."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from edge_runtime.base.control import Message, deadline_of
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.layout import CONFIG
from edge_runtime.door.health import Health
from edge_runtime.door.inputs import Inputs
from edge_runtime.door.loaded_site import LoadedSite
from edge_runtime.door.outputs import Outputs
from edge_runtime.door.preview import Previews
from edge_runtime.door.screen import Screen
from edge_runtime.door.timings import Timings
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.settings.file import read_config

log = logging.getLogger(__name__)

_TRIAL_FRAMES = 10
_TRIAL_SEC = 15
_UNLOCK_WITHIN_SEC = 2


class ControlHandler:
    def __init__(
        self,
        store: SiteStore,
        site: LoadedSite,
        outputs: Outputs,
        inputs: Inputs,
        screen: Screen,
        health: Health,
        timings: Timings,
        previews: Previews,
    ) -> None:
        # Whoever runs the loop sets the first if it can start the door anew, and watches the other.
        self.can_restart = False
        self.restart_wanted = threading.Event()
        self._store = store
        self._site = site
        self._outputs = outputs
        self._inputs = inputs
        self._screen = screen
        self._health = health
        self._previews = previews
        # A command that returns nothing is answered with the door's health.
        self._commands: dict[str, Callable[[Message], Message | None]] = {
            "health": lambda _: None,
            "timings": lambda _: {"spans": list(timings.spans)},
            "preview": self._preview,
            "screen": self._screen_state,
            "pin": self._pin,
            "last_card": self._last_card,
            "unlock": self._unlock,
            "lockdown": self._lockdown,
            "reload": lambda _: site.reload(),
            "restart": self._restart,
            "try": self._try,
        }

    def answer(self, request: Message) -> Message:
        name = str(request.get("command"))
        if name not in self._commands:
            raise NightgateError(f"The door knows no command {name!r}.")
        return self._commands[name](request) or self._health.report()

    def hung_up(self, request: Message) -> None:
        """A trial lasts as long as its connection, so a killed activation undoes itself."""
        if request.get("command") == "try":
            try:
                self._site.end_trial()
            except NightgateError as error:
                log.error("%s", error)

    def _preview(self, request: Message) -> Message:
        camera = request.get("camera")
        return (
            self._previews.raw(camera) if request.get("raw") else self._previews.annotated(camera)
        )

    def _screen_state(self, request: Message) -> Message:
        state = self._screen.state()
        state["ready"] = self._health.in_service(prompting=state["prompt"] is not None)
        if request.get("image"):
            state["image"] = self._previews.plain()
        return state

    def _pin(self, request: Message) -> Message:
        self._inputs.enter_pin(request.get("pin"))
        return {"accepted": True}

    def _last_card(self, _request: Message) -> Message:
        if not self._store.config.reader.has_cards:
            raise NightgateError("This door has no card reader. Set one under [reader].")
        return self._inputs.last_card()

    def _unlock(self, request: Message) -> None:
        self._outputs.unlock(_author_of(request), deadline_of(request, _UNLOCK_WITHIN_SEC))

    def _lockdown(self, request: Message) -> None:
        self._store.acting_for(_author_of(request)).doors.set_lockdown(bool(request["on"]))

    def _restart(self, _request: Message) -> Message:
        if not self.can_restart:
            raise NightgateError("Another program runs this door, so restart that program.")
        read_config(self._store.folder / CONFIG)  # a door that works is not stopped for a typo
        self.restart_wanted.set()
        return {"restarting": True}

    def _try(self, request: Message) -> None:
        """Swaps a bundle in, and sees it through some frames if the camera is giving any."""
        had_frames = {"starting", "offline"}.isdisjoint(self._health.faults())
        self._site.load(Path(request["bundle"]))
        if not had_frames:
            return
        enough_frames = self._health.frames() + _TRIAL_FRAMES
        deadline = time.monotonic() + _TRIAL_SEC
        while not self._site.trial_fault and time.monotonic() < deadline:
            if self._health.frames() >= enough_frames:
                return
            time.sleep(0.02)
        fault = self._site.trial_fault or "no frames"
        raise NightgateError(f"The door failed on the new bundle: {fault}")


def _author_of(request: Message) -> str:
    return str(request.get("author", "unknown"))
