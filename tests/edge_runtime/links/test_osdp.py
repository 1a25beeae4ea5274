"""Against libosdp's own control panel, over a pty."""

import os
import time
import tty
from contextlib import closing, suppress

import osdp
import pytest

from calibration.simulator import head_clip
from edge_runtime.access.cards import card_bits, packed
from edge_runtime.gallery.profile import Profile
from edge_runtime.links.osdp_reader import READ_EXPIRES_SEC, OsdpReader
from edge_runtime.settings.links import OsdpConfig
from scripts.processes import eventually
from tests.support.doors import SMALL, configure, feed, live_door, tinted

KEY = bytes(range(16))
EARLY, LATE = "1" * 26, "01" * 13


@pytest.mark.parametrize(
    ("card_format", "facility", "card", "bits"),
    [
        ("26", 1, 2, "1" + "00000001" + "0000000000000010" + "0"),
        ("26", 255, 65535, "0" + "1" * 24 + "1"),
        ("34", 3, 7, "0" + "0" * 14 + "11" + "0" * 13 + "111" + "0"),
        ("raw", None, 5, "0" * 29 + "101"),
        ("26", 256, 1, None),
        ("26", 1, 65536, None),
        ("34", None, 1, None),
    ],
)
def test_cards_by_hand(card_format, facility, card, bits):
    profile = Profile(facility_code=facility, card_number=card)
    assert card_bits(profile, OsdpConfig(card_format=card_format)) == bits


class Bus(osdp.Channel):
    """The panel's end. Cut, it loses what is sent either way, as a broken wire does."""

    def __init__(self):
        super().__init__()
        self.end, other = os.openpty()
        tty.setraw(other)
        os.set_blocking(self.end, False)
        self.device, self.cut = os.ttyname(other), False

    def read(self, count):
        with suppress(OSError):
            data = os.read(self.end, count)
            return b"" if self.cut else data
        return b""

    def write(self, data):
        return len(data) if self.cut else os.write(self.end, data)

    def flush(self): ...


class Panel:
    def __init__(self, bus, key=KEY):
        info = osdp.PDInfo(0, bus, scbk=key, flags=[osdp.LibFlag.EnforceSecure])
        self.control = osdp.ControlPanel([info], log_level=osdp.LogLevel.Emergency)
        self.control.start()

    def next_card(self, timeout_sec=10):
        event = self.control.get_event(0, timeout_sec)
        return event and (event["data"] if isinstance(event, dict) else event.data)

    def close(self):
        self.control.teardown()


@pytest.fixture
def wired(tmp_path):
    bus = Bus()
    (tmp_path / "key").write_text(KEY.hex() + "\n")
    with closing(OsdpReader(OsdpConfig(device=bus.device), tmp_path / "key")) as reader:
        yield bus, reader


def test_a_read_made_before_any_panel_is_there_is_never_delivered(wired):
    bus, reader = wired
    reader.present(EARLY)
    with closing(Panel(bus)) as panel:
        eventually(lambda: reader.online)
        reader.present(LATE)
        assert panel.next_card() == packed(LATE)


@pytest.mark.parametrize("returns", ["restarted", "resumed"])
def test_a_read_made_just_as_the_panel_goes_is_never_delivered(wired, returns):
    bus, reader = wired
    panel = Panel(bus)
    eventually(lambda: reader.online)
    with panel.control.lock:  # between two polls
        bus.cut = True
        reader.present(EARLY)
        time.sleep(READ_EXPIRES_SEC + 0.5)
        bus.read(4096)
    if returns == "restarted":
        panel.close()
        panel = Panel(bus)
    bus.cut = False
    with closing(panel):
        assert panel.next_card(3) is None
        if returns == "restarted":
            eventually(lambda: reader.online)
            reader.present(LATE)
            assert panel.next_card() == packed(LATE)


def test_a_panel_with_another_key_gets_nothing(wired):
    bus, reader = wired
    with closing(Panel(bus, KEY[::-1])) as panel:
        time.sleep(1)
        reader.present(EARLY)
        assert panel.next_card(1) is None


def test_by_day_the_panel_gets_the_card_and_asks_for_the_second_factor(enrolled, collins):
    bus = Bus()
    (enrolled.folder / "osdp.key").write_text(KEY.hex())
    configure(enrolled, f'[osdp]\ndevice = "{bus.device}"\nsecond_factor = true')
    day = [tinted(grey) for grey in head_clip(collins, 4, 1.5, SMALL)]
    with live_door(enrolled) as live, closing(Panel(bus)) as panel:
        eventually(lambda: live.health()["panel_online"])
        assert feed(live, day) == [("deny", "Collins", "no_card")]
        enrolled.people.update(
            enrolled.people.find("Collins").id, {"facility_code": 1, "card_number": 2}
        )
        assert feed(live, day) == [("grant", "Collins", "matched")]
        assert panel.next_card() == bytes([0b10000000, 0b10000000, 0b00000001, 0])
