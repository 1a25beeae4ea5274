"""GPIO lines through gpiod, and a PWM channel through sysfs."""

import threading
import time
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from edge_runtime.base.errors import NightgateError

_PWM_PERIOD_NS = 50_000  # 20 kHz: far shorter than any exposure, and above hearing
_UDEV_WAIT_SEC = 1


class Lines:
    def __init__(self, chip: str, outputs: Mapping[int, bool], inputs: Mapping[int, bool]) -> None:
        """Both map a line to whether it is active low. Outputs are claimed already inactive."""
        import gpiod
        from gpiod.line import Direction, Value

        self._values = Value.INACTIVE, Value.ACTIVE
        self._lock = threading.Lock()  # gpiod is not thread-safe
        settings: dict[Any, Any] = {
            line: gpiod.LineSettings(Direction.OUTPUT, active_low=low, output_value=Value.INACTIVE)
            for line, low in outputs.items()
        }
        settle = timedelta(milliseconds=20)
        for line, low in inputs.items():
            settings[line] = gpiod.LineSettings(
                Direction.INPUT, active_low=low, debounce_period=settle
            )
        try:
            self._request = gpiod.request_lines(chip, consumer="nightgate", config=settings)
        except (OSError, ValueError) as error:
            raise NightgateError(
                f"Cannot claim lines {sorted(settings)} of {chip}: {error}. See gpioinfo."
            ) from error

    def set(self, line: int, active: bool) -> None:
        with self._lock:
            self._request.set_value(line, self._values[active])

    def get(self, line: int) -> bool:
        with self._lock:
            return self._request.get_value(line) == self._values[True]

    def close(self) -> None:
        self._request.release()


class Switch:
    def __init__(self, chip: str, line: int, active_low: bool) -> None:
        self._lines, self._line = Lines(chip, {line: active_low}, {}), line

    def set(self, level: float) -> None:
        self._lines.set(self._line, level > 0)

    def close(self) -> None:
        self.set(0)
        self._lines.close()


class Dimmer:
    def __init__(self, chip: Path, channel: int) -> None:
        self._folder = chip / f"pwm{channel}"
        try:
            if not self._folder.exists():
                (chip / "export").write_text(str(channel))
                time.sleep(_UDEV_WAIT_SEC)  # udev hands the new files to this user's group
            # The kernel refuses a duty before any period, and a period shorter than the duty.
            if int((self._folder / "period").read_text()):
                self.set(0)
            (self._folder / "period").write_text(str(_PWM_PERIOD_NS))
            self.set(0)
            (self._folder / "enable").write_text("1")
        except OSError as error:
            raise NightgateError(f"Cannot use the PWM channel {self._folder}: {error}.") from error

    def set(self, level: float) -> None:
        (self._folder / "duty_cycle").write_text(str(round(level * _PWM_PERIOD_NS)))

    def close(self) -> None:
        self.set(0)  # left enabled: the level of a disabled channel is not defined
