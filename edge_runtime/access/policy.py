"""Whether a recognised person may enter now. Pure: the time and the lockdown are passed in."""

import math
from collections import deque
from datetime import datetime
from zoneinfo import ZoneInfo

from edge_runtime.base.names import group_key
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.match import Match
from edge_runtime.gallery.person import Person
from edge_runtime.settings.policy import PolicyConfig
from edge_runtime.settings.schedule import parse_window

UNGROUPED = "ungrouped"
_FAILURES_WITHIN_SEC = 60
_FAILURES = (
    Reason.UNKNOWN,
    Reason.AMBIGUOUS,
    Reason.UNCONFIRMED,
    Reason.NOT_LIVE,
    Reason.NO_LIGHT_RESPONSE,
)


def refusal(
    policy: PolicyConfig, person: Person, now: float | None, lockdown: bool
) -> Reason | None:
    """`now` is Unix time, or None if the clock cannot be trusted."""
    if lockdown:
        return Reason.LOCKDOWN
    if not person.enabled:
        return Reason.DISABLED
    profile = person.profile
    schedules = {group_key(name): windows for name, windows in policy.schedules.items()}
    texts = [text for group in profile.groups or (UNGROUPED,) for text in schedules.get(group, ())]
    windows = [parse_window(text) for text in texts]
    if now is None:
        timeless = parse_window("always") in windows and not (
            profile.valid_from or profile.valid_until
        )
        return None if timeless else Reason.CLOCK
    local = datetime.fromtimestamp(now, ZoneInfo(policy.time_zone) if policy.time_zone else None)
    today = local.date()
    if not (profile.valid_from or today) <= today <= (profile.valid_until or today):
        return Reason.NOT_VALID
    return None if any(window.holds(local) for window in windows) else Reason.OUT_OF_HOURS


class Pace:
    """The cool-down after a grant, and the slow-down after failures, on the frames' clock."""

    def __init__(self, policy: PolicyConfig) -> None:
        self._policy = policy
        self._granted_sec: dict[str, float] = {}
        self._failures_sec: deque[float] = deque(maxlen=policy.slow_after_failures)
        self._slowed_until_sec = -math.inf

    def cooling(self, person: Person, time_sec: float) -> bool:
        return time_sec - self._granted_sec.get(person.id, -math.inf) < self._policy.cooldown_sec

    def slowed(self, time_sec: float) -> bool:
        return time_sec < self._slowed_until_sec

    def note(self, verdict: Match, time_sec: float) -> None:
        if verdict.reason is Reason.MATCHED and verdict.person:
            self._granted_sec[verdict.person.id] = time_sec
        elif verdict.reason in _FAILURES:
            self._failures_sec.append(time_sec)
            full = len(self._failures_sec) == self._failures_sec.maxlen
            if full and time_sec - self._failures_sec[0] <= _FAILURES_WITHIN_SEC:
                self._slowed_until_sec = time_sec + self._policy.slow_down_sec
