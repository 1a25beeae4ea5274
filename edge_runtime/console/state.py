"""One open site, shared by the server's threads."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from edge_runtime.base import control
from edge_runtime.console.camera_checks import ScreenTestRun
from edge_runtime.console.door_runner import DoorRunner
from edge_runtime.console.logins import Logins
from edge_runtime.console.roster_uploads import RosterUploads
from edge_runtime.console.shared_reading import SharedReading
from edge_runtime.gallery.directory import Directory
from edge_runtime.site import Site
from edge_runtime.store.door_entry import DoorSummary

_STATUS_FRESH_SEC = 0.3
_STATUS_USABLE_SEC = 1.5  # while a newer one is held up by a door that hangs
_ANSWER_FRESH_SEC = 0.15
# How long a request waits: with a status to fall back on, for a door's answer, and with neither.
_QUICK_SEC, _ANSWER_SEC, _LONGEST_SEC = 0.2, 1.2, 10


class ConsoleState:
    def __init__(self, site: Site, runner: DoorRunner | None = None) -> None:
        self.site = site
        self.runner = runner
        self.screen_test: ScreenTestRun | None = None
        self.accounts = site.store.accounts
        site.store.clock.now()  # started here, so that every request shares it and sees a jump
        self.logins = Logins(self.accounts)
        self.roster_uploads = RosterUploads(site.folder)
        self.editing = threading.RLock()  # from the check that a form is not stale, to its save
        self.claim_secret = None if self.accounts.claimed else secrets.token_urlsafe()
        self._directory = Directory(site.people).refreshed()  # now, not in the first request
        self._bundle = site.recogniser.bundle_folder.resolve()
        self._directory_lock = threading.Lock()
        self._models_lock = threading.Lock()
        self._status = SharedReading(self._read_status, _STATUS_FRESH_SEC)
        self._last_status: tuple[float, list[DoorSummary]] | None = None
        self._answers: dict[tuple[str, str, int | None], SharedReading[dict[str, Any]]] = {}

    @contextmanager
    def directory(self) -> Iterator[Directory]:
        with self._directory_lock:
            yield self._directory.refreshed()

    @contextmanager
    def with_models(self, author: str) -> Iterator[Site]:
        """The site, for one request at a time, on the bundle that is active now."""
        site = self.site
        with self._models_lock:
            if (active := site.recogniser.bundle_folder.resolve()) != self._bundle:
                site.recogniser.close()
                self._bundle = active
            site.matcher  # noqa: B018  started here, so that every author's copy shares it
            yield site.acting_for(author)

    def doors(self) -> list[DoorSummary]:
        """Every door and its status. One that hangs does not hold up each page that asks."""
        last = self._last_status
        usable = last is not None and time.monotonic() - last[0] < _STATUS_USABLE_SEC
        status = self._status.get(_QUICK_SEC if usable else _LONGEST_SEC)
        if status:
            self._last_status = status
            return status[1]
        if last and usable:
            return last[1]
        return [door.summary() for door in self.site.doors.all()]

    def ask(self, door_id: str, command: str, camera: int | None = None) -> dict[str, Any]:
        """For a command that only reads. `camera` is one of the site's own door."""
        if camera is None:
            read = partial(self.site.doors.ask, door_id, command)
        else:
            read = partial(control.ask, self.site.folder, command, camera=camera)
        fresh = SharedReading(read, _ANSWER_FRESH_SEC)
        answer = self._answers.setdefault((door_id, command, camera), fresh).get(_ANSWER_SEC)
        if answer is None:
            raise control.NotAnswering("The door is not answering.")
        return answer

    def note_change(self) -> None:
        self._status.forget()
        self._last_status = None

    def _read_status(self) -> tuple[float, list[DoorSummary]]:
        summaries = [door.summary() for door in self.site.doors.with_status()]
        return time.monotonic(), summaries
