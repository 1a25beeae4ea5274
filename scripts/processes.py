"""Nightgate's services as processes, for the tests and the benchmarks."""

import json
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from edge_runtime import NightgateError
from edge_runtime.base.control import ask

COMMAND = [sys.executable, "-m", "nightgate"]
_START_SEC = 90
Result = TypeVar("Result")


def eventually(condition: Callable[[], Result], timeout_sec: float = 60) -> Result:
    deadline = time.monotonic() + timeout_sec
    while time.monotonic() < deadline:
        with suppress(NightgateError):
            if result := condition():
                return result
        time.sleep(0.02)
    raise AssertionError("it never happened")


class DoorProcess:
    def __init__(self, folder: Path, *options: str | Path) -> None:
        self.folder = folder
        self.decisions = queue.Queue[dict[str, Any]]()
        self.process = subprocess.Popen(
            [*self.command(folder), *options],
            stdin=subprocess.DEVNULL,  # or it would take PINs from the caller's terminal
            stdout=subprocess.PIPE,
            text=True,
        )
        threading.Thread(target=self._read, daemon=True).start()

    @staticmethod
    def command(folder: Path) -> list[str]:
        return [*COMMAND, "run", "--json", "--site", str(folder)]

    def _read(self) -> None:
        for line in self.process.stdout or ():
            self.decisions.put(json.loads(line))

    def health(self) -> dict[str, Any]:
        return ask(self.folder, "health")

    def __enter__(self) -> "DoorProcess":
        try:
            eventually(lambda: self.health()["frames"], _START_SEC)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait(30)


@contextmanager
def console_process(folder: Path, *options: str | Path) -> Iterator[str]:
    """Yields its address."""
    command = [*COMMAND, "serve", "--json", "--port", "0", "--site", str(folder), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()
        assert process.wait(30) == 0
