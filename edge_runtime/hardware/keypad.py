"""Gathers a keypad's keys into PINs."""

import math
import time
from collections.abc import Callable

SUBMIT = "#"
CLEAR = "*"
OTHER = "?"
PAUSE = ""  # stands for a key when none has come for a while
_FORGET_AFTER_SEC = 5  # so that nobody finishes a PIN which someone else began
_MAX_DIGITS = 32


class Keypad:
    def __init__(self, on_pin: Callable[[str], None]) -> None:
        self._on_pin = on_pin
        self._digits = ""
        self._pressed_sec = -math.inf

    def press(self, key: str) -> None:
        now = time.monotonic()
        if now - self._pressed_sec > _FORGET_AFTER_SEC:
            self._digits = ""
        if key == PAUSE:
            return
        self._pressed_sec = now
        if key.isascii() and key.isdigit():
            self._digits = (self._digits + key)[:_MAX_DIGITS]
            return
        if key == SUBMIT and self._digits:
            self._on_pin(self._digits)
        self._digits = ""
