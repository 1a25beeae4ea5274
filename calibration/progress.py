"""Progress on stderr: a bar in a terminal, and otherwise a log line now and then."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column

log = logging.getLogger(__name__)
Item = TypeVar("Item")

_LOG_EVERY_SEC = 60


class Meter:
    """Counts steps from `done` to `total`, and estimates the time left from its own pace."""

    def __init__(self, title: str, total: int, done: int = 0) -> None:
        self._title = title
        self._total = total
        self._first = self._done = done
        self._started = self._logged = time.monotonic()
        console = Console(stderr=True)
        text = TextColumn("{task.description}", markup=False, table_column=Column(overflow="fold"))
        self._bar = Progress(
            BarColumn(20), text, console=console, transient=True, disable=not console.is_terminal
        )
        self._task = self._bar.add_task(title, total=total, completed=done)

    def advance(self, detail: str = "") -> None:
        self._done += 1
        if not self._bar.disable:
            self._bar.update(self._task, completed=self._done, description=self.line(detail))
        elif time.monotonic() - self._logged >= _LOG_EVERY_SEC:
            self._logged = time.monotonic()
            log.info("%s", self.line(detail))

    def left_sec(self) -> float:
        step_sec = (time.monotonic() - self._started) / max(self._done - self._first, 1)
        return step_sec * (self._total - self._done)

    def line(self, detail: str = "") -> str:
        count = f"{self._title}: {self._done} of {self._total}, {duration(self.left_sec())} left"
        return f"{count}; {detail}" if detail else count

    def __enter__(self) -> "Meter":
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()


def progress(items: Sequence[Item], description: str) -> Iterator[Item]:
    with Meter(description, len(items)) as meter:
        for item in items:
            yield item
            meter.advance()


def duration(sec: float) -> str:
    if sec < 90:
        return f"{sec:.0f} s"
    if sec < 90 * 60:
        return f"{sec / 60:.0f} min"
    return f"{sec / 3600:.1f} hours"
