"""Who a face is, from several searches of the gallery. Pure."""

from collections import Counter
from dataclasses import replace

from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.match import Match
from edge_runtime.gallery.person import Person

_QUICK_LOOK_SEC = 0.06
_SLOW_LOOK_SEC = 0.3


class Looks:
    def __init__(self, most: int, agreeing: int) -> None:
        """It takes `agreeing` looks, out of at most `most`, to recognise someone."""
        self.recognised: Match | None = None  # with a person, or with look-alikes as candidates
        self._most = most
        self._agreeing = agreeing
        self._looks: list[Match] = []
        self._last_sec = 0.0

    def __len__(self) -> int:
        return len(self._looks)

    def due(self, time_sec: float) -> bool:
        """Looks are few, so they come quickly only while they name someone."""
        if self.recognised or len(self._looks) >= self._most:
            return False
        if not self._looks:
            return True
        gap_sec = _QUICK_LOOK_SEC if people_in(self._looks[-1]) else _SLOW_LOOK_SEC
        return time_sec - self._last_sec >= gap_sec

    def add(self, look: Match, time_sec: float) -> Match | None:
        """The denial, if this look shows that nobody can be recognised."""
        self._looks.append(look)
        self._last_sec = time_sec
        named = [each.person.id for each in self._looks if each.person]
        if look.reason is Reason.ERROR:
            return look
        if len(set(named)) > 1:
            return replace(look, reason=Reason.AMBIGUOUS, person=None)

        if look.person and len(named) >= self._agreeing:
            self.recognised = look
        elif candidates := self._lasting_candidates(look):
            self.recognised = replace(look, candidates=candidates)
        elif len(self._looks) >= self._most:
            return self.denial()
        return None

    def denial(self) -> Match:
        """For a face that had looks, and was not recognised."""
        best = max(self._looks, key=lambda look: (bool(look.person), look.score or -1))
        return replace(best, reason=Reason.UNCONFIRMED, person=None) if best.person else best

    def _lasting_candidates(self, latest: Match) -> tuple[Person, ...]:
        """Those whom the face keeps matching, once it has had its chance to be told apart."""
        counts = Counter(person.id for look in self._looks for person in people_in(look))
        if max(counts.values(), default=0) < 2 * self._agreeing:
            return ()
        return tuple(each for each in latest.candidates if counts[each.id] >= self._agreeing)


def people_in(look: Match) -> tuple[Person, ...]:
    """Everyone whom the face in this look may be."""
    return (look.person,) if look.person else look.candidates
