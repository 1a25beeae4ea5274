"""The card and the PIN that were last given at a door, while they wait for a face."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from edge_runtime.capture.frame import Frame
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.pins import PinResult, pin_matches

_WAITS_SEC = 10


@dataclass
class Entry:
    """A PIN, or the id of a card's owner."""

    value: str = field(repr=False)
    given_sec: float = field(default_factory=time.monotonic)
    first_frame_sec: float | None = None

    def still_waits(self, frame: Frame) -> bool:
        if self.first_frame_sec is None:
            # One that was given while the cameras were down does not wait for their return.
            if not frame.replay and time.monotonic() - self.given_sec > _WAITS_SEC:
                return False
            self.first_frame_sec = frame.time_sec
        return abs(frame.time_sec - self.first_frame_sec) <= _WAITS_SEC


@dataclass(frozen=True)
class PinAnswer:
    owner: Person | None  # None unless the PIN was right
    locked: tuple[Person, ...] = ()  # those who have had too many wrong PINs


class PinChecker:
    """The hash is slow on purpose, so it runs beside the door's loop."""

    def __init__(self, people: People) -> None:
        self._people = people
        self._worker = ThreadPoolExecutor(1, "pin")

    def start(self, pin: str, candidates: Sequence[Person]) -> Future[PinAnswer]:
        return self._worker.submit(self._check, pin, candidates)

    def _check(self, pin: str, candidates: Sequence[Person]) -> PinAnswer:
        # One look-alike's right PIN must not count as a wrong try of the other's.
        owners = [each for each in candidates if len(candidates) > 1 and self._is_pin_of(each, pin)]
        if len(owners) > 1:
            return PinAnswer(None)
        for person in owners or candidates:
            if self._people.verify_pin(person.id, pin) is PinResult.RIGHT:
                return PinAnswer(person)
        locked = tuple(each for each in candidates if self._people.pin_locked(each.id))
        return PinAnswer(None, locked)

    def _is_pin_of(self, person: Person, pin: str) -> bool:
        pin_hash = self._people.pin_hash(person.id)
        return pin_hash is not None and pin_matches(pin, pin_hash)
