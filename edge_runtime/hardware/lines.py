"""GPIO lines through gpiod, and a PWM channel through sysfs."""

import errno
import subprocess
import threading
import time
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from edge_runtime.base.errors import NightgateError

_DEBOUNCE = timedelta(milliseconds=20)
_PWM_PERIOD_NS = 50_000  # 20 kHz: far shorter than any exposure, and above hearing
_UDEV_WAIT_SEC = 1
# Waits for the end of its input, which comes however we die, and then writes 0 to the file "$1".
_DARKEN_AFTER_US = 'trap "" HUP INT TERM; echo; read -r line; echo 0 > "$1"'


class LinesBusy(NightgateError):
    """Another program holds one of the lines."""


class Lines:
    def __init__(self, chip: str, outputs: Mapping[int, bool], inputs: Mapping[int, bool]) -> None:
        """Both map a line to whether it is active low.

        Outputs are claimed already inactive, and inputs with the pull that holds them inactive.
        """
        import gpiod
        from gpiod.line import Bias, Direction, Value

        self._active = Value.ACTIVE
        self._inactive = Value.INACTIVE
        self._lock = threading.Lock()  # gpiod is not thread-safe
        settings: dict[Any, Any] = {}
        for line, active_low in outputs.items():
            settings[line] = gpiod.LineSettings(
                Direction.OUTPUT, active_low=active_low, output_value=Value.INACTIVE
            )
        for line, active_low in inputs.items():
            settings[line] = gpiod.LineSettings(
                Direction.INPUT,
                active_low=active_low,
                bias=Bias.PULL_UP if active_low else Bias.PULL_DOWN,
                debounce_period=_DEBOUNCE,
            )
        try:
            self._request = gpiod.request_lines(chip, consumer="nightgate", config=settings)
        except (OSError, ValueError) as error:
            busy = isinstance(error, OSError) and error.errno == errno.EBUSY
            kind = LinesBusy if busy else NightgateError
            raise kind(
                f"Cannot claim lines {sorted(settings)} of {chip}: {error}. See gpioinfo."
            ) from error

    def set(self, line: int, active: bool) -> None:
        with self._lock:
            self._request.set_value(line, self._active if active else self._inactive)

    def get(self, line: int) -> bool:
        with self._lock:
            return self._request.get_value(line) == self._active

    def close(self) -> None:
        self._request.release()


class Switch:
    def __init__(self, chip: str, line: int, active_low: bool) -> None:
        self._lines = Lines(chip, {line: active_low}, {})
        self._line = line

    def set(self, level: float) -> None:
        self._lines.set(self._line, level > 0)

    def close(self) -> None:
        self.set(0)
        self._lines.close()


class Dimmer:
    """A PWM channel runs on after its process, so a second process puts it out after a crash."""

    def __init__(self, chip: Path, channel: int) -> None:
        folder = chip / f"pwm{channel}"
        self._duty = folder / "duty_cycle"
        try:
            if not folder.exists():
                (chip / "export").write_text(str(channel))
                time.sleep(_UDEV_WAIT_SEC)  # udev hands the new files to this user's group
            # The kernel refuses a duty before any period, and a period shorter than the duty.
            if int((folder / "period").read_text()):
                self.set(0)
            (folder / "period").write_text(str(_PWM_PERIOD_NS))
            self.set(0)
            (folder / "enable").write_text("1")
        except OSError as error:
            raise NightgateError(f"Cannot use the PWM channel {folder}: {error}.") from error
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _DARKEN_AFTER_US, "nightgate-light-guard", self._duty],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._guard.stdout
        self._guard.stdout.readline()  # from now on it ignores signals

    def set(self, level: float) -> None:
        self._duty.write_text(str(round(level * _PWM_PERIOD_NS)))

    def close(self) -> None:
        self._guard.communicate()
        self.set(0)  # left enabled: the level of a disabled channel is not defined
