"""What the door's loop does twice a second, whether or not frames come."""

import logging
import math

from edge_runtime.door.health import Health
from edge_runtime.door.states import STATE_TEXTS
from edge_runtime.door.systemd import notify

log = logging.getLogger(__name__)
_EVERY_SEC = 0.5


class Heartbeat:
    def __init__(self, health: Health) -> None:
        self._health = health
        self._state = "starting"
        self._beat_sec = -math.inf

    def due(self, now: float) -> bool:
        return now - self._beat_sec > _EVERY_SEC

    def beat(self, now: float) -> None:
        """Logs a change of health, and tells systemd's watchdog that the loop still turns."""
        self._beat_sec = now
        state = self._health.state()
        if state != self._state:
            # Not earlier, so that a door which cannot start says only why.
            if self._state == "starting":
                for warning in self._health.warnings():
                    log.warning("%s", warning)
            log.info("Health: %s. %s", state, STATE_TEXTS[state])
            self._state = state
        notify(f"READY=1\nWATCHDOG=1\nSTATUS={state}")
