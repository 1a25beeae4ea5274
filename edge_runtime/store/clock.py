"""The wall clock, for as long as there is reason to believe it."""

import ctypes
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

from edge_runtime.base.errors import NightgateError, StorageUnavailable
from edge_runtime.store import audit
from edge_runtime.store.database import Database

_FACT = "clock"
_EARLIEST = 1_767_225_600  # 2026: a board with no battery starts in 1970
_JUMP_SEC = 120
_TIME_ERROR = 5  # what adjtimex returns while nothing keeps the clock in step
_LONGEST_STOP_SEC = 90 * 86400  # a start that is later still is more likely a wrong clock
_REMEMBER_EVERY_SEC = 3600
_SHORTEST_GAP_SEC = 2 * _REMEMBER_EVERY_SEC
_MOST_GAPS = 50


def synchronised() -> bool:
    return 0 <= ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) < _TIME_ERROR


@cache
def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text()


@dataclass(frozen=True)
class _Belief:
    """What a site knows of its clock. It is stored, so that a doubt outlasts a restart."""

    boot: str
    offset: float  # the right time less the uptime, in that boot
    time: float  # the last that was believed
    doubted: float | None = None  # what the clock read when it came into doubt
    error_sec: float = 0  # how far ahead it then was
    # Times when the machine was off, by a clock that nothing vouched for: (end, length).
    gaps: tuple[tuple[float, float], ...] = ()


class Clock:
    def __init__(self, database: Database, last_event: float = 0) -> None:
        """`last_event` is the time of the door's newest."""
        self._database = database
        self._last_event = last_event
        self._lock = threading.Lock()
        self._stored = self._load()
        self._belief = self._at_start(self._stored)

    def now(self) -> float | None:
        """None after a jump, until the clock jumps back or a time server or operator vouches."""
        # Another process may have confirmed it. The database is never used under the lock.
        stored = self._load() if self._belief.doubted is not None else self._stored
        with self._lock:
            if stored != self._stored:
                self._stored = stored
                self._belief = self._at_start(stored)
            now, offset = _read()
            belief = self._belief
            error_sec = offset - belief.offset
            if now >= _EARLIEST and (abs(error_sec) <= _JUMP_SEC or synchronised()):
                belief = _Belief(boot_id(), offset, now, gaps=belief.gaps)
            elif belief.doubted is None:
                belief = replace(belief, doubted=now, error_sec=error_sec)
            self._belief = belief
        if belief.doubted != (stored.doubted if stored else None):
            self._save(belief)
        return now if belief.doubted is None else None

    def last_believed(self) -> float:
        """Now or, while the clock is in doubt, the last time that was not."""
        return self.now() or self._belief.time

    def remember(self) -> None:
        """Stores the time now and then, for the next start to compare its clock with."""
        now, stored = self.now(), self._stored
        if now is None:
            return
        if (
            stored is None
            or stored.boot != boot_id()
            or now - stored.time > _REMEMBER_EVERY_SEC
            or abs(self._belief.offset - stored.offset) > _JUMP_SEC / 2
        ):
            self._save(self._belief)

    def surely_before(self, age_sec: float) -> float | None:
        """A time that is at least so long ago, even if the clock gained while the power was off."""
        if (now := self.now()) is None:
            return None
        cutoff = now - age_sec
        for end, length_sec in () if synchronised() else reversed(self._belief.gaps):
            if end > cutoff:
                cutoff -= length_sec
        return cutoff

    def confirm(self, author: str) -> None:
        """An operator's word that the clock is right."""
        now, offset = _read()
        if now < _EARLIEST:
            raise NightgateError("The clock reads a year before 2026. Set it first.")
        belief = _Belief(boot_id(), offset, now)
        with self._database.transaction():
            self._database.set_fact(_FACT, asdict(belief))
            audit.record(self._database, author, "clock_confirmed", "the site")
        with self._lock:
            self._belief = self._stored = belief

    def _at_start(self, stored: _Belief | None) -> _Belief:
        if stored and stored.boot == boot_id():
            return stored
        now, offset = _read()
        gaps = stored.gaps if stored else ()
        if stored and stored.doubted is not None:
            last = stored.time  # events since then carry the doubted time
            put_back = stored.error_sec > 0 and now < stored.doubted
            if stored.doubted >= _EARLIEST and not put_back:
                return replace(stored, boot=boot_id(), offset=offset - stored.error_sec)
        elif stored:
            # An event that is much later than the last belief was written under a wrong clock.
            believable = self._last_event <= stored.time + _SHORTEST_GAP_SEC
            last = max(stored.time, self._last_event) if believable else stored.time
        else:
            last = self._last_event if self._last_event >= _EARLIEST else max(now, _EARLIEST)
        stop_sec = now - last
        if not -_JUMP_SEC <= stop_sec <= _LONGEST_STOP_SEC:
            return _Belief(boot_id(), offset - stop_sec, last, gaps=gaps)
        if stop_sec > _SHORTEST_GAP_SEC:
            gaps = (*gaps, (now, stop_sec))[-_MOST_GAPS:]
        return _Belief(boot_id(), offset, now, gaps=gaps)

    def _load(self) -> _Belief | None:
        if not (fields := self._database.fact(_FACT)):
            return None
        return _Belief(**fields | {"gaps": tuple(map(tuple, fields["gaps"]))})

    def _save(self, belief: _Belief) -> None:
        with suppress(StorageUnavailable):
            self._database.set_fact(_FACT, asdict(belief))
            self._stored = belief


def _read() -> tuple[float, float]:
    """The wall clock, and its offset from the uptime, which nobody can set."""
    now = time.time()
    return now, now - time.clock_gettime(time.CLOCK_BOOTTIME)
