"""Splits a head's turning into moves between three positions: left, ahead and right."""

from collections import deque
from dataclasses import dataclass
from enum import IntEnum

# In the units of `turn_of`. A real head gives about 0.008 a degree, and a speaker who holds
# still stays within 0.04.
TURNED = 0.07
_FROM_REST = 0.05
_STEADY = 0.03
_STEADY_SEC = 0.18
_MAX_AHEAD = 0.3
_SET_OFF = 0.025
_SET_OFF_WITHIN_SEC = 0.45
# As shares of the turn that the head is in, since some people turn twice as far as others.
_HOLDING, _BACK, _STEADY_SHARE = 0.7, 0.4, 0.2


class Position(IntEnum):
    """The person's own left and right, with the sign that `turn_of` gives them."""

    LEFT = 1
    AHEAD = 0
    RIGHT = -1


@dataclass(frozen=True)
class Move:
    to: Position
    began_sec: float


class HeadMoves:
    """It knows nothing of the prompts. The odds of a challenge depend on that."""

    def __init__(self) -> None:
        self.position: Position | None = None  # None until the head has first come to rest
        self._ahead = 0.0  # the turn at that first rest, since a camera may look from one side
        self._rest = 0.0  # from there, where the head last came back to
        self._reach = 0.0  # how far out it is, when it is to one side
        self._left_sec: float | None = None  # when it set off from a side
        self._recent: deque[tuple[float, float]] = deque()

    @property
    def in_place(self) -> bool:
        """Whether the head is in its position, and not on its way to another."""
        return self._left_sec is None

    def watch(self, time_sec: float, turn: float) -> Move | None:
        """The move that this frame completes, if any."""
        self._recent.append((time_sec, turn))
        while len(self._recent) > 1 and time_sec - self._recent[1][0] >= _SET_OFF_WITHIN_SEC:
            self._recent.popleft()
        if self.position is None:
            if self._steady() and abs(turn) < _MAX_AHEAD:
                self._ahead = turn
                self.position = Position.AHEAD
            return None
        if self.position is Position.AHEAD:
            return self._from_ahead(turn - self._ahead)
        return self._from_side(turn - self._ahead, self.position)

    def _from_ahead(self, offset: float) -> Move | None:
        side = Position.LEFT if offset > 0 else Position.RIGHT
        if offset * side < TURNED or (offset - self._rest) * side < _FROM_REST:
            return None
        return self._arrive(side, self._set_off_sec(side), offset)

    def _from_side(self, offset: float, side: Position) -> Move | None:
        outward = offset * side
        sagged = outward > max(_BACK * self._reach, TURNED) and self._steady()
        if outward > self._reach or sagged:
            self._reach = outward
        if outward > _HOLDING * self._reach:
            self._left_sec = None
            return None

        if self._left_sec is None:
            self._left_sec = self._set_off_sec(-side)
        if -outward > max(_BACK * self._reach, TURNED):
            return self._arrive(Position(-side), self._left_sec, offset)
        if self._steady():
            return self._arrive(Position.AHEAD, self._left_sec, offset)
        return None

    def _arrive(self, position: Position, began_sec: float, offset: float) -> Move:
        self.position = position
        self._rest = offset
        self._reach = abs(offset)
        self._left_sec = None
        return Move(position, began_sec)

    def _set_off_sec(self, direction: int) -> float:
        """When the motion that is under way began, which is earlier than it could be noticed."""
        start = min(turn * direction for _, turn in self._recent)
        resting = [sec for sec, turn in self._recent if turn * direction - start < _SET_OFF]
        moving = [sec for sec, _ in self._recent if sec > resting[-1]]
        return (resting[-1] + min(moving, default=resting[-1])) / 2

    def _steady(self) -> bool:
        now_sec = self._recent[-1][0]
        turns = []
        for time_sec, turn in reversed(self._recent):
            turns.append(turn)
            if now_sec - time_sec >= _STEADY_SEC:
                return max(turns) - min(turns) < max(_STEADY, _STEADY_SHARE * self._reach)
        return False
