"""The wall clock, for as long as there is reason to believe it."""

import ctypes
import time

_EARLIEST = 1_767_225_600  # 2026: a board with no battery starts in 1970
_JUMP_SEC = 120
_TIME_ERROR = 5  # what adjtimex returns while nothing keeps the clock in step


def synchronised() -> bool:
    return 0 <= ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) < _TIME_ERROR


class Clock:
    def __init__(self, last_event: float = 0) -> None:
        """A clock that starts behind `last_event`, the time of the newest, has been set back."""
        self._offset = max(time.time(), last_event) - time.clock_gettime(time.CLOCK_BOOTTIME)

    def now(self) -> float | None:
        """None after a jump, until the clock jumps back or a time server vouches for it."""
        now = time.time()
        offset = now - time.clock_gettime(time.CLOCK_BOOTTIME)
        if now < _EARLIEST or (abs(offset - self._offset) > _JUMP_SEC and not synchronised()):
            return None
        self._offset = offset
        return now
