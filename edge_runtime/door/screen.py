"""What the door tells the person who stands at it. It holds no reason, score or list."""

import itertools
import time
from dataclasses import dataclass
from typing import Any, Literal

from edge_runtime.access.decision import Decision

Outcome = Literal["grant", "deny", "not_opened"]
RESULT_SHOWN_SEC = 10


@dataclass(frozen=True)
class Asking:
    """What the door wants of the person now."""

    prompt: str | None = None
    pin_wanted: bool = False
    pin_checking: bool = False
    pin_wrong: bool = False
    wrong_pins: int = 0


@dataclass(frozen=True)
class _Result:
    count: int
    outcome: Outcome
    name: str | None
    time_sec: float


class Screen:
    """Writers replace whole values, so a reader needs no lock and never holds the loop up."""

    def __init__(self) -> None:
        self.asking = Asking()
        self._result: _Result | None = None
        self._counts = itertools.count(1)

    def show_decision(self, decision: Decision, opened: bool) -> None:
        if decision.granted and opened:
            self._show("grant", decision.person)
        elif decision.granted:
            self._show("not_opened")
        else:
            self.show_denial()

    def show_denial(self) -> None:
        self._show("deny")

    def forget_old_result(self, now: float) -> None:
        """So that no name stays in memory."""
        if self._result and now - self._result.time_sec > RESULT_SHOWN_SEC:
            self._result = None

    def state(self) -> dict[str, Any]:
        shown = None
        if result := self._result:
            age_sec = time.monotonic() - result.time_sec
            if age_sec <= RESULT_SHOWN_SEC:
                shown = {
                    "count": result.count,
                    "outcome": result.outcome,
                    "name": result.name,
                    "age_sec": round(age_sec, 2),
                }
        return {**vars(self.asking), "result": shown}

    def _show(self, outcome: Outcome, name: str | None = None) -> None:
        self._result = _Result(next(self._counts), outcome, name, time.monotonic())
