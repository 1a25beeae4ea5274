"""What the illuminator should do for each frame. Pure, but for its random pattern."""

import math
import random
from collections import deque

from edge_runtime.faces.liveness.light import SLOT_SEC

TARGET_LEVEL = 160  # of the face, out of 255
_IDLE_AFTER_SEC = 2
_IDLE_POWER, _LEAST_POWER, _PATTERN_LOW = 0.25, 0.03, 0.3
_IDLE_PERIOD_SEC = 0.6  # a switched light rests by flashing
_LONGEST_DIM_SEC = 0.22  # longer in the dark would lose the track
_LONGEST_BRIGHT_SEC = 0.4
_DUTY_WINDOW_SEC = 60
_METERED_SEC = 0.35


def correction(face_level: float) -> float:
    """The factor on the light that moves a face a little towards its target."""
    error = math.log(TARGET_LEVEL / max(face_level, 1))
    return math.exp(0.25 * max(min(error, 0.6), -0.6)) if abs(error) > 0.08 else 1


class LightPlan:
    def __init__(self, dimmable: bool, max_duty: float, rng: random.Random | None = None) -> None:
        self._dimmable, self._max_duty = dimmable, max_duty
        self._rng = rng or random.SystemRandom()
        self._power = _IDLE_POWER if dimmable else 1.0
        self._level, self._duty = 0.0, 0.0
        self._time_sec: float | None = None
        self._seen_sec = -math.inf
        self._bright = True
        self._slot_began_sec = -math.inf
        self._run_began_sec = -math.inf
        self._face_levels: deque[tuple[float, float]] = deque()

    def next_level(self, time_sec: float, face_level: float | None, challenge: bool) -> float:
        """0 to 1. `face_level` is None when no face is in sight."""
        elapsed_sec = 0 if self._time_sec is None else min(max(time_sec - self._time_sec, 0), 1)
        self._duty += (self._level - self._duty) * elapsed_sec / _DUTY_WINDOW_SEC
        self._time_sec = time_sec
        if face_level is not None:
            self._seen_sec = time_sec
            self._meter(time_sec, face_level, challenge)

        if time_sec - self._seen_sec > _IDLE_AFTER_SEC:
            self._power = _IDLE_POWER if self._dimmable else 1
            flash = time_sec % _IDLE_PERIOD_SEC < _IDLE_POWER * _IDLE_PERIOD_SEC
            level = self._power if self._dimmable else float(flash)
        elif challenge and not self._pattern_is_bright(time_sec):
            level = self._power * _PATTERN_LOW * self._dimmable
        else:
            level = self._power
        if self._duty >= self._max_duty:
            level = level * self._max_duty if self._dimmable else 0
        self._level = level
        return level

    def _meter(self, time_sec: float, face_level: float, challenge: bool) -> None:
        # The brightest of late, so that the pattern's dim frames do not count.
        self._face_levels.append((time_sec, face_level))
        while not 0 <= time_sec - self._face_levels[0][0] <= _METERED_SEC:
            self._face_levels.popleft()
        level = max(each for _, each in self._face_levels)
        # A pattern is judged against one steady pair of levels, so only a gross error moves them.
        if self._dimmable and not (challenge and 100 < level < 215):
            self._power = min(max(self._power * correction(level), _LEAST_POWER), 1)

    def _pattern_is_bright(self, time_sec: float) -> bool:
        """A coin is tossed for each slot of time, however many frames or cameras there are."""
        if 0 <= time_sec - self._slot_began_sec < SLOT_SEC:
            return self._bright
        self._slot_began_sec = time_sec
        longest_sec = _LONGEST_BRIGHT_SEC if self._bright else _LONGEST_DIM_SEC
        if time_sec - self._run_began_sec >= longest_sec or self._rng.random() < 0.5:
            self._bright = not self._bright
            self._run_began_sec = time_sec
        return self._bright
