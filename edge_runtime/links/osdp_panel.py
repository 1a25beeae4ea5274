"""Nightgate as an OSDP panel: it polls one reader for cards and keys, on the secure channel."""

import math
import queue
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import osdp

from edge_runtime.access.cards import unpacked
from edge_runtime.base.errors import NightgateError
from edge_runtime.hardware.keypad import CLEAR, SUBMIT
from edge_runtime.hardware.signals import Signal
from edge_runtime.links.osdp_bus import (
    KEY_BYTES,
    TYPED,
    SerialChannel,
    open_port,
    read_key,
    write_key,
)
from edge_runtime.settings.links import ReaderConfig

# A reader keeps what it read while nobody polled it. So what comes just after a silence is old,
# and is thrown away until the reader has had nothing more to say for this long.
_SETTLE_SEC = 0.5
_SILENT_SEC = 1.0
# libosdp waits five or ten minutes before it tries a lost reader again. A new session does not.
_NEW_SESSION_AFTER_SEC = 3.0
_WAIT_SEC = 0.02
PAIR_WITHIN_SEC = 10.0
_KEYS = {0x0D: SUBMIT, 0x7F: CLEAR}  # as OSDP sends # and *
_COLOURS = osdp.LEDColor if TYPED else osdp.CommandLEDColor
_TIMED_LED = 2  # OSDP's control codes
_DEFAULT_TONE = 2


class OsdpPanel:
    def __init__(
        self,
        config: ReaderConfig,
        key_file: Path,
        on_card: Callable[[str], None],
        on_key: Callable[[str], None],
    ) -> None:
        """`on_card` gets a card's bits, and `on_key` a key, in this one's thread."""
        self.online = False
        self._address = config.osdp_address
        self._key = read_key(key_file, "`nightgate pair-reader` makes one.")
        self._on_card = on_card
        self._on_key = on_key
        self._channel = SerialChannel(config.osdp_device, config.osdp_baud)
        self._signals: queue.SimpleQueue[Signal] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, name="osdp panel", daemon=True)
        self._thread.start()

    def signal(self, signal: Signal) -> None:
        """On the reader's own LED and buzzer. It returns at once."""
        if self.online:
            self._signals.put(signal)

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._channel.close()

    def _work(self) -> None:
        while not self._stop.is_set():
            with _session(self._address, self._channel, self._key, secure_only=True) as panel:
                try:
                    self._poll(panel)
                finally:
                    self.online = False

    def _poll(self, panel: Any) -> None:
        """Until the reader has been away too long."""
        reached_sec = turned_sec = time.monotonic()
        unsettled_sec = math.inf
        while not self._stop.is_set():
            event = panel.get_event(self._address, _WAIT_SEC)
            now = time.monotonic()
            silence_sec = now - min(self._channel.heard_at, turned_sec)
            turned_sec = now
            if silence_sec > _SILENT_SEC or not panel.is_sc_active(self._address):
                self.online = False
                unsettled_sec = math.inf
                if now - reached_sec > _NEW_SESSION_AFTER_SEC:
                    return
                continue
            reached_sec = now
            if not self.online:
                unsettled_sec = now if event else min(unsettled_sec, now)
                self.online = now - unsettled_sec > _SETTLE_SEC
            elif event:
                self._take(event)
            while not self._signals.empty():
                for command in self._commands_for(self._signals.get(), panel):
                    panel.submit_command(self._address, command)

    def _take(self, event: Any) -> None:
        if TYPED:
            is_card = isinstance(event, osdp.events.CardRead)
            is_keys = isinstance(event, osdp.events.KeyPress)
            data = getattr(event, "data", b"")
            bit_count = event.bits if is_card else 0
        else:
            is_card = event["event"] == osdp.Event.CardRead
            is_keys = event["event"] == osdp.Event.KeyPress
            data = event.get("data", b"")
            bit_count = event.get("length", 0)
        if is_card:
            self._on_card(unpacked(data, bit_count or 0))
        elif is_keys:
            for byte in data:
                self._on_key(_KEYS.get(byte, chr(byte)))

    def _commands_for(self, signal: Signal, panel: Any) -> Iterator[Any]:
        _, leds = panel.check_capability(self._address, osdp.Capability.LEDControl)
        _, buzzers = panel.check_capability(self._address, osdp.Capability.AudibleControl)
        if signal.beep_tenths and buzzers:
            yield _buzzer_command(signal)
        if signal.flash_tenths and leds:
            yield _led_command(signal)


def pair_reader(config: ReaderConfig, key_file: Path) -> None:
    """Gives the site's key, made now if there is none, to a reader that is in install mode."""
    open_port(config.osdp_device, config.osdp_baud).close()
    if not key_file.exists():
        write_key(key_file, secrets.token_bytes(KEY_BYTES))  # before any reader has it
    key = read_key(key_file, "Delete the file to have a new one made.")
    with closing(SerialChannel(config.osdp_device, config.osdp_baud)) as channel:
        # Left free, libosdp falls back on OSDP's default key and sends ours under it. The second
        # session shows that the reader then kept it.
        for secure_only in (False, True):
            with _session(config.osdp_address, channel, key, secure_only) as panel:
                if not panel.sc_wait(config.osdp_address, PAIR_WITHIN_SEC):
                    raise NightgateError(_why_unpaired(channel))
                time.sleep(_SETTLE_SEC)


def _why_unpaired(channel: SerialChannel) -> str:
    if channel.heard_at == -math.inf:
        return "No reader answers. Check the wiring, reader.osdp_address and reader.osdp_baud."
    return "The reader has another key. Put it in install mode, as its manual says, and try again."


@contextmanager
def _session(address: int, channel: SerialChannel, key: bytes, secure_only: bool) -> Iterator[Any]:
    flags = [osdp.LibFlag.EnforceSecure] if secure_only else []
    reader = osdp.PDInfo(address, channel, scbk=key, flags=flags)
    channel.read(4096)  # a reply to the last session would put this one out of step
    panel = osdp.ControlPanel([reader], log_level=osdp.LogLevel.Emergency)
    panel.start()
    try:
        yield panel
    finally:
        panel.teardown()


def _buzzer_command(signal: Signal) -> Any:
    timing = {"on_count": signal.beep_tenths, "off_count": 1, "rep_count": signal.repeats}
    if TYPED:
        return osdp.commands.Buzzer(**timing)
    return {"command": osdp.Command.Buzzer, "reader": 0, "control_code": _DEFAULT_TONE, **timing}


def _led_command(signal: Signal) -> Any:
    timing = {
        "on_count": signal.flash_tenths,
        "off_count": 1,
        "on_color": getattr(_COLOURS, signal.colour.title()),
        "off_color": _COLOURS.Black,
        "timer_count": (signal.flash_tenths + 1) * signal.repeats,
    }
    if TYPED:
        return osdp.commands.LED(temporary=osdp.commands.TemporaryLEDParams(**timing))
    led = {"reader": 0, "led_number": 0, "temporary": True, "control_code": _TIMED_LED}
    return {"command": osdp.Command.LED, **led, **timing}
