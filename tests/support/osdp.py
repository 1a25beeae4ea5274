"""libosdp's own panel and reader, at the far end of a pty. They work on libosdp 3 and 4."""

import os
import tty
from contextlib import suppress

import osdp

from edge_runtime.links.osdp_bus import TYPED
from edge_runtime.links.osdp_reader import card_read

KEY = bytes(range(16))
QUIET = osdp.LogLevel.Emergency


def command(name, **fields):
    if TYPED:
        return getattr(osdp.commands, name)(**fields)
    return {"command": getattr(osdp.Command, name), **fields}


class Bus(osdp.Channel):
    """The far end. Cut, it loses what is sent either way, as a broken wire does."""

    def __init__(self):
        super().__init__()
        self.end, other = os.openpty()
        tty.setraw(other)
        os.set_blocking(self.end, False)
        self.device = os.ttyname(other)
        self.cut = False
        self.bytes_read = 0

    def read(self, count):
        with suppress(OSError):
            data = os.read(self.end, count)
            self.bytes_read += len(data)
            return b"" if self.cut else data
        return b""

    def write(self, data):
        return len(data) if self.cut else os.write(self.end, data)

    def flush(self): ...


class Panel:
    def __init__(self, bus, key=KEY):
        self.outcomes = []
        info = osdp.PDInfo(0, bus, scbk=key, flags=[osdp.LibFlag.EnforceSecure])
        self.control = osdp.ControlPanel(
            [info], QUIET, command_completion_handler=lambda *told: self.outcomes.append(told[-1])
        )
        self.control.start()

    def next_card(self, timeout_sec=60):
        event = self.control.get_event(0, timeout_sec)
        return event and (event.data if TYPED else event["data"])

    def close(self):
        self.control.teardown()


class Reader:
    def __init__(self, bus, key=KEY, flags=(osdp.LibFlag.EnforceSecure,)):
        kinds = "CardDataFormat", "LEDControl", "AudibleControl"
        capabilities = osdp.PDCapabilities([(getattr(osdp.Capability, x), 1, 1) for x in kinds])
        info = osdp.PDInfo(0, bus, scbk=key, flags=list(flags))
        self.device = osdp.PeripheralDevice(info, capabilities, QUIET, None if TYPED else _accept)
        self.device.start()

    def read_card(self, bits):
        assert self.device.submit_event(card_read(bits))

    def press(self, keys):
        if TYPED:
            event = osdp.events.KeyPress(data=keys)
        else:
            event = {"event": osdp.Event.KeyPress, "reader_no": 0, "data": keys}
        assert self.device.submit_event(event)

    def next_command(self, *fields):
        sent = self.device.get_command(30)
        return [getattr(sent, name) if TYPED else sent[name] for name in fields]

    def close(self):
        self.device.teardown()


def _accept(_command):
    return tuple([0, None])  # noqa: C409, for libosdp 3 needs a new tuple each time
