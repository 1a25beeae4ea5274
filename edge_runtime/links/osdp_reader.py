"""Nightgate as an OSDP reader: it presents a person's card, and the panel decides."""

import logging
import math
import os
import termios
import threading
import time
import tty
from contextlib import suppress
from pathlib import Path
from typing import Any

import osdp

from edge_runtime.access.cards import packed
from edge_runtime.base.errors import NightgateError
from edge_runtime.settings.links import OsdpConfig

log = logging.getLogger(__name__)

READ_EXPIRES_SEC = 1.0
_SILENT_SEC = 0.6  # a panel polls several times a second
_KEY_BYTES = 16


class SerialChannel(osdp.Channel):
    def __init__(self, device: str, baud: int) -> None:
        super().__init__()
        self.heard_at = -math.inf
        self.deaf_after = math.inf
        try:
            self._port = os.open(device, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
            tty.setraw(self._port)
            mode = termios.tcgetattr(self._port)
            mode[2] |= termios.CLOCAL | termios.CREAD
            mode[4] = mode[5] = getattr(termios, f"B{baud}")
            termios.tcsetattr(self._port, termios.TCSAFLUSH, mode)
        except (OSError, termios.error) as error:
            raise NightgateError(f"Cannot open the OSDP port {device}: {error}.") from error

    def read(self, max_bytes: int) -> bytes:
        with suppress(OSError):
            if time.monotonic() < self.deaf_after and (data := os.read(self._port, max_bytes)):
                self.heard_at = time.monotonic()
                return data
        return b""

    def write(self, data: bytes) -> int:
        try:
            return os.write(self._port, data)
        except OSError:
            return 0

    def flush(self) -> None:
        pass

    def close(self) -> None:
        os.close(self._port)


class OsdpReader:
    """libosdp keeps a read until a panel asks, however late. Here each one expires."""

    def __init__(self, config: OsdpConfig, key_file: Path) -> None:
        self._config = config
        self._key = b""
        with suppress(OSError, ValueError):
            self._key = bytes.fromhex(key_file.read_text(encoding="utf-8-sig"))
        if len(self._key) != _KEY_BYTES:
            raise NightgateError(
                f"{key_file} must hold the panel's secure channel key: 32 hex digits."
            )
        self._channel = SerialChannel(config.device, config.baud)
        self._device = self._start()
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._expire, name="osdp", daemon=True)
        self._thread.start()

    @property
    def online(self) -> bool:
        heard = time.monotonic() - self._channel.heard_at < _SILENT_SEC
        return heard and self._device.is_sc_active()

    def present(self, bits: str) -> None:
        with self._lock:
            if not self.online:
                log.warning("The OSDP panel is away, so a read was dropped.")
                return
            # Behind an earlier read it shares that deadline, which errs on the safe side.
            deadline = time.monotonic() + READ_EXPIRES_SEC
            self._channel.deaf_after = min(self._channel.deaf_after, deadline)
            self._device.submit_event(self._card_read(bits))

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._device.teardown()
        self._channel.close()

    def _expire(self) -> None:
        # Past the deadline the channel is deaf, so no poll can fetch the read before this runs.
        while not self._stop.wait(0.01):
            with self._lock:
                channel = self._channel
                if time.monotonic() < channel.deaf_after:
                    continue
                if channel.deaf_after - channel.heard_at < _SILENT_SEC / 2:
                    getattr(self._device, "flush_events", self._flush_3)()
                else:  # a reply may be waiting to be sent again, and a new session has none
                    self._device.teardown()
                    self._device = self._start()
                channel.deaf_after = math.inf

    def _flush_3(self) -> None:
        with self._device.lock:
            self._device.ctx.flush_events()

    def _start(self) -> Any:
        flags = [osdp.LibFlag.EnforceSecure]
        info = osdp.PDInfo(self._config.address, self._channel, scbk=self._key, flags=flags)
        capabilities = osdp.PDCapabilities([(osdp.Capability.CardDataFormat, 1, 1)])
        device = osdp.PeripheralDevice(info, capabilities, log_level=osdp.LogLevel.Emergency)
        device.start()
        return device

    def _card_read(self, bits: str) -> Any:
        raw = self._config.card_format == "raw"
        kind = osdp.CardFormat.Unspecified if raw else osdp.CardFormat.Wiegand
        if hasattr(osdp, "events"):  # libosdp 4; Python 3.10 has only 3
            return osdp.events.CardRead(reader_no=0, format=kind, data=packed(bits), bits=len(bits))
        card = {"reader_no": 0, "direction": 0, "format": kind, "length": len(bits)}
        return {"event": osdp.Event.CardRead, "data": packed(bits), **card}
