"""Finds a camera's rotation and runs its screen test, on pictures from the running door."""

import base64
import io
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from edge_runtime.access import screen_test
from edge_runtime.access.screen_blind import set_screen_blind
from edge_runtime.base.control import ask
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.capture.sources import Source
from edge_runtime.console.faults import in_owners_words
from edge_runtime.faces.rotation import agreed_rotation
from edge_runtime.store import audit

if TYPE_CHECKING:
    from edge_runtime.console.state import ConsoleState

_EVERY_SEC = 0.1
_ROTATION_SEC = 10


def find_rotation(console: "ConsoleState", number: int, source: Source) -> int:
    """The setting that makes the camera's picture upright."""
    pictures = _pictures(console, number, source, _ROTATION_SEC)
    with console.with_models("") as site:
        turn = agreed_rotation(site.models.detector, pictures)
    if turn is None:
        raise NightgateError("No face was clear enough. Stand before the camera, and try again.")
    return (source.camera.rotation + turn) % 360


class ScreenTestRun:
    """It runs in a thread, while the page shows what to do and then the result."""

    def __init__(self, console: "ConsoleState", number: int, source: Source, author: str) -> None:
        self.number = number
        self.text: str = screen_test.Step.SHOW_FACE.value
        self.running = True
        self._console = console
        self._source = source
        self._author = author
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        site = self._console.site
        try:
            result = self._watch()
            with site.database.transaction():
                set_screen_blind(site.database, self._source, result.blind)
                subject = f"Camera {self.number + 1}: {result.text}"
                audit.record(site.database, self._author, "screen_test", subject)
            self.text = result.text
        except NightgateError as error:
            self.text = f"The test broke off. {in_owners_words(error, site.folder)}"
        finally:
            self.running = False

    def _watch(self) -> screen_test.ScreenResult:
        console = self._console
        with console.with_models(self._author) as site:
            test = screen_test.ScreenTest(site.models.detector)
        for picture in _pictures(console, self.number, self._source, screen_test.TIME_LIMIT_SEC):
            with console.with_models(self._author):
                result = test.watch(picture, time.monotonic())
            if result:
                return result
            self.text = test.step.value
        return test.end()


def _pictures(
    console: "ConsoleState", number: int, source: Source, seconds: float
) -> Iterator[Picture]:
    folder = console.site.folder
    if "camera" in ask(folder, "health")["settings_pending"]:
        raise NightgateError("The door has not taken the camera's settings yet. Restart it.")
    ends = time.monotonic() + seconds
    last_frame = None
    while time.monotonic() < ends:
        reply = ask(folder, "preview", raw=True, camera=number)
        if reply["source"] != str(source):
            raise NightgateError("The door is running on another camera than this one.")
        if reply["frame"] != last_frame:
            last_frame = reply["frame"]
            with Image.open(io.BytesIO(base64.b64decode(reply["image"]))) as png:
                yield Picture.from_array(np.asarray(png))
        time.sleep(_EVERY_SEC)
