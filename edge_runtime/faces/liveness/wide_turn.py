"""A turn that carries the nose further across the face than any fold of a print does."""

# In the units of `turn_of`. Real three-quarter views give 0.31 to 0.7, and simulated prints that
# can still be recognised give less than 0.3.
_WIDE = 0.3
_AHEAD = 0.1
# One print put in place of another gives a jump or a gap. A head passes through every angle.
_MAX_STEP = 0.22
_MAX_GAP_SEC = 0.15


class WideTurn:
    def __init__(self) -> None:
        self._last_turn = 0.0
        self._last_sec = 0.0
        self._start: float | None = None  # the turn when it last faced us, with no jump since

    def watch(self, time_sec: float, turn: float) -> bool:
        """Whether the head has come this far round in one unbroken motion."""
        if abs(turn - self._last_turn) > _MAX_STEP or time_sec - self._last_sec > _MAX_GAP_SEC:
            self._start = None
        if abs(turn) < (_AHEAD if self._start is None else abs(self._start)):
            self._start = turn
        self._last_turn = turn
        self._last_sec = time_sec
        return self._start is not None and min(abs(turn - self._start), abs(turn)) >= _WIDE
