"""The cool-down after a grant, and the slow-down after failures, on the frames' clock."""

import math
from collections import deque

from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.match import Match
from edge_runtime.gallery.person import Person
from edge_runtime.settings.policy import PolicyConfig

_FAILURES_WITHIN_SEC = 60
_FAILURES = (
    Reason.UNKNOWN,
    Reason.AMBIGUOUS,
    Reason.UNCONFIRMED,
    Reason.NOT_LIVE,
    Reason.NO_LIGHT_RESPONSE,
    Reason.CHALLENGE_FAILED,
    Reason.SCREEN_SUSPECTED,
    Reason.WRONG_PIN,
)


class Pace:
    """It keeps when things happened, so new `limits` apply to what has happened already."""

    def __init__(self, limits: PolicyConfig) -> None:
        self.limits = limits
        self._granted_sec: dict[str, float] = {}
        self._failures_sec: deque[float] = deque()
        self._slowed_at_sec = -math.inf

    def cooling(self, person: Person, time_sec: float) -> bool:
        return time_sec - self._granted_sec.get(person.id, -math.inf) < self.limits.cooldown_sec

    def slowed(self, time_sec: float) -> bool:
        return time_sec - self._slowed_at_sec < self.limits.slow_down_sec

    def note(self, verdict: Match, time_sec: float) -> None:
        if verdict.reason is Reason.MATCHED and verdict.person:
            self._granted_sec[verdict.person.id] = time_sec
        elif verdict.reason in _FAILURES:
            self._note_failure(time_sec)

    def _note_failure(self, time_sec: float) -> None:
        self._failures_sec.append(time_sec)
        while time_sec - self._failures_sec[0] > _FAILURES_WITHIN_SEC:
            self._failures_sec.popleft()
        if len(self._failures_sec) >= self.limits.slow_after_failures:
            self._slowed_at_sec = time_sec
