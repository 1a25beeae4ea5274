"""One picture from a source, and when it was taken."""

import time
from dataclasses import dataclass

import numpy as np

from edge_runtime.base.picture import Picture

STALE_AFTER_SEC = 1.0


@dataclass(frozen=True)
class Frame:
    picture: Picture
    index: int
    time_sec: float  # on the file's own clock in a replay, else on time.monotonic()
    replay: bool
    light: float | None = None  # the level that our illuminator was told, if we drive one
    light_sec: float = 0  # when it was told so, on the clock of `time_sec`
    ambient: np.ndarray | None = None  # a neighbouring unlit frame, where frames alternate
    camera: int = 0  # of the site's, in order

    def stale(self) -> bool:
        """Whether the person in it may have gone by now."""
        return not self.replay and time.monotonic() - self.time_sec > STALE_AFTER_SEC
