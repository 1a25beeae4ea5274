"""One face from its arrival to a grant or a denial. Pure: observations in, a verdict out."""

from collections import Counter
from dataclasses import dataclass, replace

from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.match import Match

# A look is one search of the gallery. If a stranger passes one with probability p, they pass
# AGREEING_LOOKS of MAX_LOOKS with at most p * TRIES, however alike the frames are (Markov).
MAX_LOOKS, AGREEING_LOOKS = 20, 4
TRIES = MAX_LOOKS / AGREEING_LOOKS

PATIENCE_SEC = 5  # from the first usable frame
_QUICK_LOOK_SEC, _SLOW_LOOK_SEC = 0.06, 0.3
_MIN_SIGHTINGS = 3  # anything briefer is a moth, not an attempt


@dataclass(frozen=True)
class Observation:
    """What one frame showed of the face."""

    time_sec: float
    flaw: Reason | None = None  # why the frame is not usable
    match: Match | None = None  # if the attempt asked for a look
    live: bool = False  # whether this very face has shown a sign of life
    missing: Reason | None = None  # any other proof that this attempt needs and still lacks


class Attempt:
    """A verdict is a `Match`. It is a grant if its reason is MATCHED, and otherwise a denial."""

    def __init__(self) -> None:
        self._sightings = 0
        self._flaws: Counter[Reason] = Counter()
        self._looks: list[Match] = []
        self._first_usable_sec: float | None = None
        self._last_look_sec = 0.0
        self._lacks = Reason.NOT_LIVE

    @property
    def awaits_life(self) -> bool:
        """Whether only proof of presence is missing, so that the person should be prompted."""
        return len(self._named()) >= AGREEING_LOOKS

    def wants_look(self, time_sec: float, proven: bool) -> bool:
        """`proven` says that the face is live, and that no other proof is missing."""
        if len(self._looks) >= MAX_LOOKS:
            return False
        if not self._looks:
            return True
        # Looks are few. They come quickly while they agree, and none is spent on waiting.
        if self.awaits_life and not proven:
            return False
        gap_sec = _QUICK_LOOK_SEC if self._looks[-1].person else _SLOW_LOOK_SEC
        return time_sec - self._last_look_sec >= gap_sec

    def observe(self, seen: Observation) -> Match | None:
        """The verdict, if this observation settles it."""
        self._sightings += 1
        if seen.flaw is None and self._first_usable_sec is None:
            self._first_usable_sec = seen.time_sec
        if self._first_usable_sec is not None:
            waited_sec = seen.time_sec - self._first_usable_sec
            if not 0 <= waited_sec <= PATIENCE_SEC or len(self._looks) >= MAX_LOOKS:
                return self._denial()
        if seen.flaw is not None:
            self._flaws[seen.flaw] += 1
            return None
        self._lacks = seen.missing if seen.live and seen.missing else Reason.NOT_LIVE
        if seen.match is not None:
            self._looks.append(seen.match)
            self._last_look_sec = seen.time_sec
            return self._judge(seen.match, seen.live and not seen.missing)
        return None

    def end(self) -> Match | None:
        """The denial for a face that has gone, unless it was too brief to count."""
        return self._denial() if self._sightings >= _MIN_SIGHTINGS else None

    def _judge(self, latest: Match, proven: bool) -> Match | None:
        named = self._named()
        if len({look.person.id for look in named if look.person}) > 1:
            return replace(latest, reason=Reason.AMBIGUOUS, person=None)
        if latest.reason is Reason.ERROR:
            return latest
        if latest.person is None or len(named) < AGREEING_LOOKS:
            return None
        return latest if proven or latest.reason is not Reason.MATCHED else None

    def _denial(self) -> Match:
        if not self._looks:
            return Match(self._flaws.most_common(1)[0][0] if self._flaws else Reason.UNCONFIRMED)
        named = self._named()
        best = max(named or self._looks, key=lambda look: look.score or -1)
        if not named:
            return best
        if self.awaits_life and self._looks[-1].person:
            return replace(best, reason=self._lacks)
        return replace(best, reason=Reason.UNCONFIRMED, person=None)

    def _named(self) -> list[Match]:
        return [look for look in self._looks if look.person]
