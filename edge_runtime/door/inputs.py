"""PINs and cards on their way from keypads, readers and the door screen to the loop's thread."""

import re
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from edge_runtime.access.cards import Card
from edge_runtime.base.errors import NightgateError

_PIN = re.compile(r"[0-9]{1,32}")
_MAX_WAITING = 16
# Whoever stands at the door later than this may be someone else.
_EXPIRES_SEC = 1
_CARD_SHOWN_SEC = 60


class Inputs:
    """Any thread may add to it."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[float, str | Card]] = deque(maxlen=_MAX_WAITING)
        self._cards_read = 0
        self._last_card: tuple[float, Card] | None = None

    def enter_pin(self, pin: object) -> None:
        if not (isinstance(pin, str) and _PIN.fullmatch(pin)):
            raise NightgateError("A PIN is made of digits alone.")
        self._waiting.append((time.monotonic(), pin))

    def present_card(self, card: Card) -> None:
        self._last_card = time.monotonic(), card
        self._cards_read += 1
        self._waiting.append(self._last_card)

    def take(self) -> Iterator[str | Card]:
        """Each PIN and card that has just come, once."""
        while self._waiting:
            entered_sec, entry = self._waiting.popleft()
            if time.monotonic() - entered_sec <= _EXPIRES_SEC:
                yield entry

    def last_card(self) -> dict[str, Any]:
        """For enrolling a card by presenting it."""
        reply: dict[str, Any] = {"count": self._cards_read, "card": None}
        if self._last_card:
            read_sec, card = self._last_card
            age_sec = time.monotonic() - read_sec
            if age_sec < _CARD_SHOWN_SEC:
                reply["card"] = card._asdict() | {"time": time.time() - age_sec}
        return reply
