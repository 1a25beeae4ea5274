"""Starts the site's own door from the console: on trial, for as long as it runs, or for good."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from edge_runtime.base.control import NotRunning, ask
from edge_runtime.base.errors import NightgateError

_START_SEC = 60
_STOP_SEC = 15


class DoorRunner:
    def __init__(
        self, folder: Path, command: Sequence[str], install_service: Callable[[], object]
    ) -> None:
        """`command` runs the door. `install_service` starts it now and at every boot."""
        self._folder = folder
        self._command = command
        self._install_service = install_service
        self._lock = threading.RLock()
        self._child: subprocess.Popen[str] | None = None
        self._on_trial = False
        self._last_words = ""
        # Priority is a thread's, and a child takes that of the thread that starts it. This one
        # exists before the console lowers its own.
        self._starter = ThreadPoolExecutor(1)
        self._starter.submit(time.monotonic).result()

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def fault(self) -> str:
        """Why the door that was started here has ended by itself. Empty if it has not."""
        return self._last_words if self._child and not self.running else ""

    def start(self, on_trial: bool) -> None:
        """It ends with the console. On trial it shows its picture, and never unlocks."""
        with self._lock:
            self.stop()
            if self._answers():
                raise NightgateError("The door is running already.")
            command = [*self._command, "--shadow"] if on_trial else self._command
            child = self._child = self._starter.submit(_spawn, command).result()
            self._on_trial = on_trial
            self._last_words = "The door has stopped."
            listener = threading.Thread(target=self._listen, args=(child,), daemon=True)
            listener.start()
            deadline = time.monotonic() + _START_SEC
            while self.running and not self._answers() and time.monotonic() < deadline:
                time.sleep(0.1)
            if not self.running:
                listener.join(_STOP_SEC)
                raise NightgateError(self._last_words)

    def start_for_good(self) -> None:
        with self._lock:
            self.stop()
            self._install_service()

    def start_again(self) -> bool:
        """After a change of settings, if the door was started here. It may have died of them."""
        with self._lock:
            if self._child is None:
                return False
            self.start(self._on_trial)
            return True

    def stop(self) -> None:
        with self._lock:
            if self._child:
                self._child.terminate()
                with suppress(subprocess.TimeoutExpired):
                    self._child.wait(_STOP_SEC)
                self._child.kill()
                self._child = None

    def close(self) -> None:
        self.stop()
        self._starter.shutdown()

    def _answers(self) -> bool:
        try:
            return bool(ask(self._folder, "health"))
        except NotRunning:
            return False

    def _listen(self, child: "subprocess.Popen[str]") -> None:
        assert child.stderr
        with child.stderr as lines:
            for line in lines:
                print(line, end="", file=sys.stderr)
                if line.startswith("Error: "):
                    self._last_words = line.removeprefix("Error: ").strip()


def _spawn(command: Sequence[str]) -> "subprocess.Popen[str]":
    # Its decisions are in the event log, and would put names into the console's.
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace"
    )
