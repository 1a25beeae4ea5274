"""How long the door has spent on each frame, over the last hour."""

import time
from collections import deque

import numpy as np

SPAN_SEC = 10
_SPANS = 360


class Timings:
    def __init__(self) -> None:
        self.spans: deque[dict[str, float]] = deque(maxlen=_SPANS)
        self._spent_sec: list[float] = []
        self._since = time.monotonic()

    def add(self, spent_sec: float) -> None:
        self._spent_sec.append(spent_sec)

    def close_span(self, now: float) -> None:
        """If it is due. A span with no frames counts too, so that an outage shows."""
        if now - self._since < SPAN_SEC:
            return
        median, p99 = (1000 * np.percentile(self._spent_sec or [0], (50, 99))).round(2).tolist()
        fps = round(len(self._spent_sec) / (now - self._since), 1)
        self.spans.append({"time": time.time(), "fps": fps, "median_ms": median, "p99_ms": p99})
        self._spent_sec = []
        self._since = now
