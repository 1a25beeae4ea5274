"""Nightgate as an OSDP reader: it presents a person's card, and the panel decides."""

import logging
import math
import threading
import time
from pathlib import Path
from typing import Any

import osdp

from edge_runtime.access.cards import packed
from edge_runtime.base.errors import NightgateError
from edge_runtime.links.osdp_bus import TYPED, SerialChannel, read_key, write_key
from edge_runtime.settings.links import OsdpConfig

log = logging.getLogger(__name__)

READ_EXPIRES_SEC = 1.0
_SILENT_SEC = 0.6  # a panel polls several times a second
_COMMANDS = osdp.CommandId if TYPED else osdp.Command
# Each with its compliance level and its number of items. A panel expects a reader to take LED and
# buzzer commands, and some give up on one that refuses them.
_CAPABILITIES = [
    (osdp.Capability.CardDataFormat, 1, 1),
    (osdp.Capability.LEDControl, 1, 2),
    (osdp.Capability.AudibleControl, 1, 1),
]
_NO_TAMPER_AND_POWERED = bytes(2)


class OsdpReader:
    """libosdp keeps a read until a panel asks, however late. Here each one expires."""

    def __init__(self, config: OsdpConfig, key_file: Path) -> None:
        self._config = config
        self._key_file = key_file
        self._key = read_key(key_file, "Copy it from the panel.")
        self._channel = SerialChannel(config.device, config.baud)
        self._device = self._start()
        self._lock = threading.RLock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._tend, name="osdp", daemon=True)
        self._thread.start()

    @property
    def online(self) -> bool:
        if time.monotonic() - self._channel.heard_at > _SILENT_SEC:
            return False
        with self._lock:
            return self._device.is_sc_active()

    def present(self, bits: str) -> None:
        with self._lock:
            if not self.online:
                raise NightgateError("The OSDP panel is away, so a read was dropped.")
            # Behind an earlier read it shares that deadline, which errs on the safe side.
            deadline = time.monotonic() + READ_EXPIRES_SEC
            self._channel.deaf_after = min(self._channel.deaf_after, deadline)
            self._device.submit_event(card_read(bits, raw=self._config.card_format == "raw"))

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._device.teardown()
        self._channel.close()

    def _tend(self) -> None:
        while not self._stop.wait(0.01):
            with self._lock:
                # libosdp keeps a copy of every command until it is taken.
                while not self._device.command_queue.empty():
                    self._device.command_queue.get()
                # Past the deadline the channel is deaf, so no poll can fetch the read before this.
                if time.monotonic() >= self._channel.deaf_after:
                    self._drop_reads()

    def _drop_reads(self) -> None:
        channel = self._channel
        if channel.deaf_after - channel.heard_at < _SILENT_SEC / 2:
            with self._device.lock:
                self._device.ctx.flush_events()
        else:  # a reply may be waiting to be sent again, and a new session has none
            self._device.teardown()
            self._device = self._start()
        channel.deaf_after = math.inf

    def _start(self) -> Any:
        flags = [osdp.LibFlag.EnforceSecure]
        device = osdp.PeripheralDevice(
            osdp.PDInfo(self._config.address, self._channel, scbk=self._key, flags=flags),
            osdp.PDCapabilities(_CAPABILITIES),
            log_level=osdp.LogLevel.Emergency,
            command_handler=self._answer_typed if TYPED else self._answer_dictionary,
        )
        device.start()
        return device

    def _answer_typed(self, command: Any) -> Any:
        fields = {name: getattr(command, name) for name in command.__dataclass_fields__}
        if not self._obey(command.ID, fields):
            raise osdp.NakError(osdp.NakCode.Record)
        if _COMMANDS.Status == command.ID:
            return osdp.commands.Status(type=command.type, report=_NO_TAMPER_AND_POWERED)
        return None

    def _answer_dictionary(self, command: dict[str, Any]) -> tuple[int, None]:
        # libosdp 3 gives up a reference to None for each reply, and keeps the tuple instead. That
        # balances only if each tuple is a new one, so this must not return a constant.
        status = 0 if self._obey(command["command"], command) else -1
        return status, None

    def _obey(self, kind: Any, fields: dict[str, Any]) -> bool:
        """Whether the command is accepted. What is accepted must outlast a restart."""
        if kind == _COMMANDS.Keyset:
            return self._keep_key(bytes(fields["data"]))
        if kind == _COMMANDS.Comset:
            asked = fields["address"], fields["baud_rate"]
            if asked == (self._config.address, self._config.baud):
                return True
            log.warning("The panel wants osdp.address = %d and osdp.baud = %d. Set them.", *asked)
            return False
        if kind == _COMMANDS.Status:
            return fields["type"] == osdp.StatusReportType.Local
        return kind in (_COMMANDS.LED, _COMMANDS.Buzzer, _COMMANDS.ComsetDone)

    def _keep_key(self, key: bytes) -> bool:
        try:
            write_key(self._key_file, key)
        except (OSError, NightgateError) as error:
            log.warning("The panel's new key was refused, since it cannot be stored: %s", error)
            return False
        self._key = key
        log.info("The panel set a new key, which is now in %s.", self._key_file)
        return True


def card_read(bits: str, raw: bool = False) -> Any:
    """libosdp's event for a card."""
    kind = osdp.CardFormat.Unspecified if raw else osdp.CardFormat.Wiegand
    if TYPED:
        return osdp.events.CardRead(reader_no=0, format=kind, data=packed(bits), bits=len(bits))
    card = {"reader_no": 0, "direction": 0, "format": kind, "length": len(bits)}
    return {"event": osdp.Event.CardRead, "data": packed(bits), **card}
