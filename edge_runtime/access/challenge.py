"""Sends a head left, right and ahead at random, until a recording could hardly have kept up.

Each move multiplies the odds that the head is answering the prompts. The factor is built so that
it averages at most 1 for any motion that was fixed beforehand. Such motion then reaches odds of K
with a probability of at most 1/K (Ville's inequality), however it was made.
"""

import math
import random
import secrets
import statistics
from collections.abc import Iterable
from statistics import NormalDist

from edge_runtime.access.prompts import Prompt
from edge_runtime.faces.liveness.moves import HeadMoves, Move, Position

_PROMPTS = {
    Position.LEFT: Prompt.TURN_LEFT,
    Position.AHEAD: Prompt.LOOK_AHEAD,
    Position.RIGHT: Prompt.TURN_RIGHT,
}
# Quantiles of an exponential distribution, which is the hardest to guess for its mean length.
_HOLDS_SEC = [-0.55 * math.log((step + 0.5) / 24) for step in range(24)]
_QUICKEST_ANSWER_SEC = 0.12
_SLOWEST_ANSWER_SEC = 4
_MISTAKE_FACTOR = 0.03
_MAX_MISTAKES = 2
_MAX_MOVES = 20
# These only lower a factor. They cut off the lucky guesses that most chance passes are made of.
_MAX_TIMING_FACTOR = 7
_LIKELY_DELAYS_SEC = (0.25, 1.3)
_UNLIKELY_DELAY_FACTOR = 0.7

# The delay from a prompt to its move. It is mostly like this person's earlier delays, which also
# hold the lag of the camera and the screen. Erratic delays only make the challenge longer.
_USUAL_DELAY_SEC = 0.55
_DELAY_SPREAD_SEC = 0.13
_ERRATIC_DELAY = NormalDist(1.0, 0.8)
_ERRATIC_SHARE = 0.1


class Challenge:
    def __init__(
        self, odds_to_pass: float, start_sec: float, rng: random.Random | None = None
    ) -> None:
        self.passed = False
        self.failed = False
        self._odds_to_pass = odds_to_pass
        self._rng = rng or secrets.SystemRandom()
        self._head = HeadMoves()
        self._odds = 1.0
        self._unchecked_factor: float | None = None  # of a move whose face is yet to be checked
        self._delays_sec: list[float] = []
        self._moves = 0
        self._mistakes = 0
        self._shown = Position.AHEAD
        self._target: Position | None = None  # None while the head is not where it was sent
        self._hold_began_sec = start_sec
        self._prompt_sec = start_sec  # when the target is shown

    def recall(self, turns: Iterable[tuple[float, float | None]]) -> None:
        """Takes the head's last times and turns, so that a head at rest need not rest again."""
        for time_sec, turn in turns:
            if turn is not None and self._head.position is None:
                self._head.watch(time_sec, turn)
        if self._head.position is Position.AHEAD:
            self._draw_target(self._prompt_sec)
            self._shown = self._target or Position.AHEAD

    @property
    def prompt(self) -> Prompt:
        return _PROMPTS[self._shown]

    @property
    def position(self) -> Position | None:
        """None until the head has come to the rest that its turns are counted from."""
        return self._head.position

    @property
    def wants_check(self) -> bool:
        """Whether a move waits to be confirmed as made by the face that was recognised."""
        return self._unchecked_factor is not None and self._head.in_place

    def watch(self, time_sec: float, turn: float | None, same_face: bool) -> None:
        """`turn` is None for a frame that cannot be used."""
        if self.passed or self.failed:
            return
        move = None if turn is None else self._head.watch(time_sec, turn)
        if move:
            self._score(move)
        if same_face and self._unchecked_factor and self._head.in_place:
            self._odds *= self._unchecked_factor
            self._unchecked_factor = None

        too_slow = time_sec - self._prompt_sec > _SLOWEST_ANSWER_SEC
        self.failed = too_slow or self._mistakes > _MAX_MISTAKES or self._moves > _MAX_MOVES
        self.passed = not self.failed and self._odds >= self._odds_to_pass

        if self._target is None and self._head.position is self._shown:
            self._draw_target(time_sec)
        if self._target is not None and time_sec >= self._prompt_sec:
            self._shown = self._target

    def _draw_target(self, time_sec: float) -> None:
        self._target = self._rng.choice([each for each in Position if each is not self._shown])
        self._hold_began_sec = time_sec
        self._prompt_sec = time_sec
        if self._moves:
            self._prompt_sec += self._rng.choice(_HOLDS_SEC)

    def _score(self, move: Move) -> None:
        delay_sec = move.began_sec - self._prompt_sec
        if self._target is None:
            factor = 1.0  # on the way back from a mistake
        elif move.to is self._target and delay_sec >= _QUICKEST_ANSWER_SEC:
            # One of two targets was drawn, so the direction doubles the odds.
            timing = min(self._timing_factor(move.began_sec), _MAX_TIMING_FACTOR)
            factor = _MISTAKE_FACTOR + (1 - _MISTAKE_FACTOR) * 2 * timing
            if not _LIKELY_DELAYS_SEC[0] <= delay_sec <= _LIKELY_DELAYS_SEC[1]:
                factor *= _UNLIKELY_DELAY_FACTOR
            self._delays_sec.append(delay_sec)
        else:
            factor = _MISTAKE_FACTOR
            self._mistakes += 1
        # What counts against the head counts at once. What counts for it waits for the check.
        self._odds *= min(factor, 1)
        self._unchecked_factor = factor if factor > 1 else None
        self._moves += 1
        self._target = None

    def _timing_factor(self, began_sec: float) -> float:
        """How much likelier the move's time is after the hold that was drawn, than after any."""
        if not self._moves:
            return 1  # the first prompt comes with no hold
        usual_sec = statistics.median([_USUAL_DELAY_SEC, *self._delays_sec, *self._delays_sec])
        spread_sec = max(_DELAY_SPREAD_SEC, statistics.pstdev(self._delays_sec[1:] or [0]))
        usual = NormalDist(usual_sec, spread_sec * math.sqrt(1 + 1 / self._moves**2))

        def likelihood(prompt_sec: float) -> float:
            delay_sec = began_sec - prompt_sec
            erratic = _ERRATIC_SHARE * _ERRATIC_DELAY.pdf(delay_sec)
            return erratic + (1 - _ERRATIC_SHARE) * usual.pdf(delay_sec)

        after_any = [likelihood(self._hold_began_sec + hold_sec) for hold_sec in _HOLDS_SEC]
        return likelihood(self._prompt_sec) / statistics.fmean(after_any)
