"""How a person's head answers the door's prompts. The figures are assumed, not measured."""

import math
from dataclasses import dataclass

import numpy as np

from edge_runtime.access.prompts import Prompt

# A positive yaw points the nose to the picture's right, which is the person's own left.
_SIDES = {Prompt.TURN_LEFT: 1, Prompt.TURN_RIGHT: -1, Prompt.LOOK_AHEAD: 0}
_SURPRISE_SEC = 0.2  # the first prompt takes this much longer
_REACTION_SPREAD_SEC = 0.1
_WRONG_WAY_SHARE = 0.02
_NOTICE_MISTAKE_SEC = 0.9
_SIDE_TO_SIDE_SEC = 1.0


@dataclass(frozen=True)
class _Turn:
    start_sec: float
    duration_sec: float
    target_deg: float


class Follower:
    """One person, with their own reaction time, speed and reach."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._reaction_sec = rng.uniform(0.3, 0.6)
        self._turn_sec = rng.uniform(0.3, 0.6)
        self.reach_deg = rng.uniform(25, 45)
        self._prompt: Prompt | None = None
        self._turns: list[_Turn] = []

    def yaw_deg(self, time_sec: float, prompt: Prompt | None) -> float:
        """`prompt` is what the door shows at this time."""
        if prompt is not self._prompt:
            self._prompt = prompt
            self._answer(time_sec, prompt)
        yaw_deg = 0.0
        for turn in self._turns:
            progress = min(max((time_sec - turn.start_sec) / turn.duration_sec, 0), 1)
            yaw_deg += (turn.target_deg - yaw_deg) * (1 - math.cos(math.pi * progress)) / 2
        return yaw_deg

    def _answer(self, time_sec: float, prompt: Prompt | None) -> None:
        side = 0 if prompt is None else _SIDES.get(prompt, 0)
        if not self._turns and not side and prompt is not Prompt.TURN_HEAD:
            return
        delay_sec = max(self._rng.normal(self._reaction_sec, _REACTION_SPREAD_SEC), 0.15)
        start_sec = time_sec + delay_sec + (0 if self._turns else _SURPRISE_SEC)
        self._turns = [turn for turn in self._turns if turn.start_sec < start_sec]
        if prompt is Prompt.TURN_HEAD:
            first = self._rng.choice([-1, 1])
            for count in range(6):
                self._plan(start_sec + count * _SIDE_TO_SIDE_SEC, first * (-1) ** count)
            return
        if side and self._rng.random() < _WRONG_WAY_SHARE:
            self._plan(start_sec, -side)
            start_sec += _NOTICE_MISTAKE_SEC
        self._plan(start_sec, side)

    def _plan(self, start_sec: float, side: int) -> None:
        target_deg = side * self.reach_deg + self._rng.normal(0, 3)
        from_deg = self._turns[-1].target_deg if self._turns else 0
        # A move from one side to the other is twice as far, and takes less than twice as long.
        distance = max(abs(target_deg - from_deg) / self.reach_deg, 0.5)
        self._turns.append(_Turn(start_sec, self._turn_sec * distance**0.5, target_deg))
