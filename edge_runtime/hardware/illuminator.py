"""Drives the NIR light, and puts it out when frames stop."""

import threading
import time
from pathlib import Path

from edge_runtime.hardware.light_plan import LightPlan
from edge_runtime.hardware.lines import Dimmer, Switch
from edge_runtime.settings.hardware import IlluminatorConfig

_OFF_AFTER_SEC = 0.7


class Illuminator:
    def __init__(self, config: IlluminatorConfig) -> None:
        dimmable = config.mode == "dimmed"
        self._lamp = (
            Dimmer(Path(config.pwm_chip), config.pwm_channel)
            if dimmable
            else Switch(config.chip, config.line, config.active_low)
        )
        self._plan = LightPlan(dimmable, config.max_duty)
        self.level = 0.0
        self._updated_at = time.monotonic()
        self._lock, self._stop = threading.Lock(), threading.Event()
        # Its own thread, since the door's loop may be what has stopped.
        self._guard = threading.Thread(target=self._watch, name="illuminator", daemon=True)
        self._guard.start()

    def update(self, time_sec: float, face_level: float | None, challenge: bool) -> None:
        """Once a frame."""
        with self._lock:
            self._updated_at = time.monotonic()
            self._set(self._plan.next_level(time_sec, face_level, challenge))

    def close(self) -> None:
        self._stop.set()
        self._guard.join()
        self._lamp.close()

    def _watch(self) -> None:
        while not self._stop.wait(0.1):
            with self._lock:
                if time.monotonic() - self._updated_at > _OFF_AFTER_SEC:
                    self._set(0)

    def _set(self, level: float) -> None:
        if level != self.level:
            self._lamp.set(level)
            self.level = level
