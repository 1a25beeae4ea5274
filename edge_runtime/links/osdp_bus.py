"""What both ends of an OSDP bus need: the serial port, and the secure channel's key."""

import logging
import math
import termios
import time
from contextlib import suppress
from pathlib import Path

import osdp
import serial

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import write_private

log = logging.getLogger(__name__)

# libosdp 4 has a class for each command and event. Python 3.10 gets only 3, which has dictionaries.
TYPED = hasattr(osdp, "events")
KEY_BYTES = 16
_REOPEN_SEC = 0.5
_PORT_ERRORS = OSError, termios.error


def read_key(path: Path, otherwise: str) -> bytes:
    key = b""
    with suppress(OSError, ValueError):
        key = bytes.fromhex(path.read_text(encoding="utf-8-sig"))
    if len(key) != KEY_BYTES:
        raise NightgateError(f"{path} must hold a secure channel key: 32 hex digits. {otherwise}")
    return key


def write_key(path: Path, key: bytes) -> None:
    write_private(path, key.hex().encode() + b"\n")


def open_port(device: str, baud: int) -> serial.Serial:
    try:
        return serial.Serial(device, baud, timeout=0, write_timeout=0, exclusive=True)
    except _PORT_ERRORS as error:
        raise NightgateError(f"Cannot open the OSDP port {device}: {error}.") from error


class SerialChannel(osdp.Channel):
    """A port that is missing, or is pulled out, is silent until it can be opened."""

    def __init__(self, device: str, baud: int) -> None:
        super().__init__()
        self.heard_at = -math.inf
        self.deaf_after = math.inf
        self._device = device
        self._baud = baud
        self._port: serial.Serial | None = None
        self._reopen_at = -math.inf
        self._logged_fault = ""
        self._reopen()

    def read(self, max_bytes: int) -> bytes:
        self._reopen()
        if self._port is None or time.monotonic() >= self.deaf_after:
            return b""
        try:
            data = self._port.read(max_bytes)
        except _PORT_ERRORS:
            self.close()
            return b""
        if data:
            self.heard_at = time.monotonic()
        return data

    def write(self, data: bytes) -> int:
        """What cannot be sent now is lost, as on a broken wire, and is not kept for later."""
        if self._port:
            try:
                self._port.write(data)
            except _PORT_ERRORS:
                self.close()
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        if self._port:
            with suppress(*_PORT_ERRORS):
                self._port.close()
        self._port = None

    def _reopen(self) -> None:
        if self._port or time.monotonic() < self._reopen_at:
            return
        self._reopen_at = time.monotonic() + _REOPEN_SEC
        try:
            self._port = open_port(self._device, self._baud)
            self._logged_fault = ""
        except NightgateError as error:
            if str(error) != self._logged_fault:
                log.warning("%s", error)
                self._logged_fault = str(error)
