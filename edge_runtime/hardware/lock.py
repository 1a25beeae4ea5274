"""The relay, door contact, exit button, LED and buzzer. Nothing else drives them."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.reasons import Reason
from edge_runtime.hardware.lines import Lines
from edge_runtime.hardware.signals import NO_SIGNAL, Signal
from edge_runtime.settings.hardware import DoorConfig

log = logging.getLogger(__name__)

_POLL_SEC = 0.02
_RECLAIM_SEC = 0.5
_LATCH_SEC = 1  # the door may be pulled just as the pulse ends


class Lock:
    """Lines that fail are turned off and let go, and are claimed again when they can be."""

    def __init__(self, config: DoorConfig, report: Callable[[Reason], None]) -> None:
        """`report` gets the exit button and the alarms. It must return at once."""
        self._config = config
        self._report = report
        self._lock = threading.RLock()
        self._lines: Lines | None = None
        self._unlocked_until = -math.inf
        self._signal = NO_SIGNAL, 0.0
        self._claim()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="lock", daemon=True)
        self._thread.start()

    @staticmethod
    def wanted(config: DoorConfig) -> bool:
        return bool(config.output_lines or config.input_lines)

    @property
    def working(self) -> bool:
        return self._lines is not None and self._thread.is_alive()

    def unlock(self) -> None:
        """Now, in the caller's thread, for one pulse.

        With a network lock there is no line to drive, and this only lets the door open unalarmed.
        """
        with self._lock:
            self._unlocked_until = time.monotonic() + self._config.pulse_sec
            if self._config.relay_line < 0:
                return
            if self.working:  # or nothing would end the pulse
                try:
                    self._write(self._config.relay_line, True)
                    return
                except OSError as error:
                    self._give_up(error)
            self._unlocked_until = -math.inf
        raise NightgateError("The door's GPIO failed, so it stays locked.")

    def signal(self, signal: Signal) -> None:
        self._signal = signal, time.monotonic()

    def check(self) -> None:
        """Raises, with the relay off, if the thread that ends pulses is gone."""
        if not self._thread.is_alive():
            self._release()
            raise NightgateError("The thread that drives the lock has stopped.")

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._release()

    def _watch(self) -> None:
        try:
            while not self._stop.wait(_POLL_SEC if self._lines else _RECLAIM_SEC):
                with self._lock:
                    self._poll(time.monotonic())
        finally:
            self._release()

    def _poll(self, now: float) -> None:
        try:
            if self._lines is None:
                self._claim()
                log.info("The door's GPIO works again.")
            self._drive(now)
            self._sense(now)
        except (OSError, NightgateError) as error:
            self._give_up(error)

    def _claim(self) -> None:
        config = self._config
        lines = Lines(config.chip, config.output_lines, config.input_lines)
        try:
            # What is already so is no event: a stuck button must not open the door.
            self.is_open = config.contact_line >= 0 and lines.get(config.contact_line)
            self._pressed = config.exit_line >= 0 and lines.get(config.exit_line)
        except OSError as error:
            lines.close()
            raise NightgateError(f"Cannot read the lines of {config.chip}: {error}.") from error
        self._opened_at = time.monotonic() if self.is_open else math.inf
        self._lines = lines

    def _give_up(self, error: Exception) -> None:
        if self._lines:
            log.error("The door's GPIO failed: %s.", error)
        self._release()

    def _release(self) -> None:
        with self._lock:
            if self._lines is None:
                return
            self._unlocked_until = -math.inf  # a pulse does not resume when the lines return
            for line in self._config.output_lines:
                with suppress(OSError):
                    self._lines.set(line, False)
            with suppress(OSError):
                self._lines.close()
            self._lines = None

    def _drive(self, now: float) -> None:
        signal, since = self._signal
        tenth = max(int((now - since) * 10), 0)
        self._write(self._config.relay_line, now < self._unlocked_until)
        self._write(self._config.led_line, signal.lit(tenth))
        self._write(self._config.buzzer_line, signal.sounding(tenth))

    def _sense(self, now: float) -> None:
        config = self._config
        was_pressed = self._pressed
        self._pressed = self._read(config.exit_line)
        if self._pressed and not was_pressed:
            self.unlock()  # before it is logged: the way out must not wait for a disk
            self._report(Reason.EXIT_BUTTON)
        was_open = self.is_open
        self.is_open = self._read(config.contact_line)
        if self.is_open != was_open:
            self._opened_at = now if self.is_open else math.inf
            if self.is_open and config.has_lock and now > self._unlocked_until + _LATCH_SEC:
                self._report(Reason.FORCED)
        if now - self._opened_at > config.held_open_sec:
            self._opened_at = math.inf
            self._report(Reason.HELD_OPEN)

    def _read(self, line: int) -> bool:
        assert self._lines
        return line >= 0 and self._lines.get(line)

    def _write(self, line: int, active: bool) -> None:
        assert self._lines
        if line >= 0:
            self._lines.set(line, active)
