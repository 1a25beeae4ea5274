"""Names what is wrong with the picture."""

import math

import numpy as np

from edge_runtime.base.picture import Picture

STATES = (
    "ok",
    "starting",
    "offline",
    "frozen",
    "dark",
    "covered",
    "storage",
    "clock",
    "out_of_date",
)
OFFLINE_AFTER_SEC = 2
_LASTING_SEC = 5
_FROZEN_SEC = 15  # a compressed stream of a still scene repeats itself between key frames
_DARK_LEVEL, _FAINT_EDGE = 16, 8


class PictureHealth:
    def __init__(self) -> None:
        self._last: np.ndarray | None = None
        self._since: dict[str, float] = {}
        self.frame_sec = -math.inf

    def see(self, picture: Picture, now: float) -> None:
        small = picture.thumbnail
        # A covered lens may glow with the LED's light, but it shows no edges.
        edges = np.abs(np.diff(small, 2, axis=1)).max(), np.abs(np.diff(small, 2, axis=0)).max()
        faults = {
            "dark": small.max() < _DARK_LEVEL,
            "covered": max(edges) < _FAINT_EDGE,
            "frozen": self._last is not None and np.array_equal(small, self._last),
        }
        self._since = {name: self._since.get(name, now) for name, holds in faults.items() if holds}
        self._last, self.frame_sec = small, now

    def state(self, now: float) -> str:
        if now - self.frame_sec > OFFLINE_AFTER_SEC:
            return "starting" if self._last is None else "offline"
        lasted = (
            n
            for n, since in self._since.items()
            if now - since > (_FROZEN_SEC if n == "frozen" else _LASTING_SEC)
        )
        return next(lasted, "ok")
