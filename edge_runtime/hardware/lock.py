"""The relay, door contact, exit button, LED and buzzer. Nothing else drives them."""

import math
import threading
import time
from collections.abc import Callable
from typing import Literal

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.reasons import Reason
from edge_runtime.hardware.lines import Lines
from edge_runtime.settings.hardware import DoorConfig

Signal = Literal["grant", "deny", "prompt"]
_POLL_SEC = 0.02
_LATCH_SEC = 1  # the door may be pulled just as the pulse ends
# In tenths of a second: when the LED is lit, and when the buzzer sounds.
_SIGNALS: dict[Signal, tuple[str, str]] = {
    "grant": ("1" * 15, "1"),
    "deny": ("101010", "10101"),
    "prompt": ("11100", ""),
}


class Lock:
    def __init__(self, config: DoorConfig, report: Callable[[str, Reason], None]) -> None:
        """`report` gets the exit button and the alarms. It must return at once."""
        self._config, self._report = config, report
        outputs = {
            config.relay_line: config.relay_active_low,
            config.led_line: False,
            config.buzzer_line: False,
        }
        inputs = {
            config.contact_line: config.contact_active_low,
            config.exit_line: config.exit_active_low,
        }
        self._outputs = {line: low for line, low in outputs.items() if line >= 0}
        self._lines = Lines(config.chip, self._outputs, {k: v for k, v in inputs.items() if k >= 0})
        self._lock = threading.Lock()
        self._unlocked_until = -math.inf
        self._signal: tuple[tuple[str, str], float] = ("", ""), 0
        self._fault: OSError | None = None
        # What is already so at the start is no event: a stuck button must not open the door.
        self.is_open, self._pressed = self._read(config.contact_line), self._read(config.exit_line)
        self._opened_at = time.monotonic() if self.is_open else math.inf
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="lock", daemon=True)
        self._thread.start()

    @staticmethod
    def wanted(config: DoorConfig) -> bool:
        return any(line >= 0 for key, line in config if key.endswith("_line"))

    def unlock(self) -> None:
        """Now, in the caller's thread, for one pulse."""
        self.check()  # with its thread dead, nothing would end the pulse
        with self._lock:
            self._unlocked_until = time.monotonic() + self._config.pulse_sec
            self._write(self._config.relay_line, True)

    def signal(self, signal: Signal) -> None:
        self._signal = _SIGNALS[signal], time.monotonic()

    def check(self) -> None:
        if self._fault:
            raise NightgateError(f"The door's GPIO failed: {self._fault}.")

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._lines.close()

    def _watch(self) -> None:
        try:
            try:
                while not self._stop.wait(_POLL_SEC):
                    self._drive(now := time.monotonic())
                    self._sense(now)
            finally:
                for line in self._outputs:
                    self._lines.set(line, False)
        except OSError as error:
            self._fault = error

    def _drive(self, now: float) -> None:
        config, (patterns, since) = self._config, self._signal
        with self._lock:
            self._write(config.relay_line, now < self._unlocked_until)
        tenth = max(int((now - since) * 10), 0)
        for line, pattern in zip((config.led_line, config.buzzer_line), patterns, strict=True):
            self._write(line, pattern[tenth : tenth + 1] == "1")

    def _sense(self, now: float) -> None:
        config = self._config
        was_pressed, self._pressed = self._pressed, self._read(config.exit_line)
        if self._pressed and not was_pressed:
            self.unlock()  # before it is logged: the way out must not wait for a disk
            self._report("unlock", Reason.EXIT_BUTTON)
        was_open, self.is_open = self.is_open, self._read(config.contact_line)
        if self.is_open != was_open:
            self._opened_at = now if self.is_open else math.inf
            if self.is_open and config.relay_line >= 0 and now > self._unlocked_until + _LATCH_SEC:
                self._report("alarm", Reason.FORCED)
        if now - self._opened_at > config.held_open_sec:
            self._opened_at = math.inf
            self._report("alarm", Reason.HELD_OPEN)

    def _read(self, line: int) -> bool:
        return line >= 0 and self._lines.get(line)

    def _write(self, line: int, active: bool) -> None:
        if line >= 0:
            self._lines.set(line, active)
