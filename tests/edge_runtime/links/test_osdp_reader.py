"""Against libosdp's own control panel, over a pty."""

import time
from contextlib import ExitStack, closing

import osdp
import pytest

from calibration.simulator import head_clip
from edge_runtime import NightgateError
from edge_runtime.access.cards import packed
from edge_runtime.hardware import signals
from edge_runtime.links.osdp_bus import TYPED
from edge_runtime.links.osdp_panel import _buzzer_command, _led_command
from edge_runtime.links.osdp_reader import READ_EXPIRES_SEC, OsdpReader
from edge_runtime.settings.links import OsdpConfig
from scripts.processes import eventually
from tests.support.doors import SMALL, configure, feed, live_door, tinted
from tests.support.osdp import KEY, Bus, Panel, command

EARLY, LATE = "1" * 26, "01" * 13


@pytest.fixture
def wired(tmp_path):
    bus = Bus()
    (tmp_path / "key").write_text(KEY.hex() + "\n")
    with closing(OsdpReader(OsdpConfig(device=bus.device), tmp_path / "key")) as reader:
        yield bus, reader


def test_a_read_made_before_any_panel_is_there_is_never_delivered(wired):
    bus, reader = wired
    with pytest.raises(NightgateError, match="away"):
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
        assert panel.next_card(1.5) is None
        if returns == "restarted":
            eventually(lambda: reader.online)
            reader.present(LATE)
            assert panel.next_card() == packed(LATE)


def test_a_panel_with_another_key_gets_nothing(wired):
    bus, reader = wired
    with closing(Panel(bus, KEY[::-1])) as panel:
        eventually(lambda: bus.bytes_read > 60)  # it has answered, as far as the handshake
        with pytest.raises(NightgateError, match="away"):
            reader.present(EARLY)
        assert panel.next_card(0.3) is None


def test_a_key_that_the_panel_sets_outlasts_a_restart(tmp_path):
    new_key = KEY[::-1]
    key_file = tmp_path / "key"
    key_file.write_text(KEY.hex())
    keyset = command("Keyset", type=1, data=new_key)
    for key in (KEY, new_key):
        bus = Bus()  # half a message from before would make libosdp's panel back off for minutes
        reader = OsdpReader(OsdpConfig(device=bus.device), key_file)
        with closing(reader), closing(Panel(bus, key)) as panel:
            assert panel.control.sc_wait(0, 30)
            if key == KEY:
                panel.control.submit_command(0, keyset)
                eventually(lambda: key_file.read_text().strip() == new_key.hex())
    assert key_file.stat().st_mode & 0o777 == 0o600


def test_signs_and_status_are_answered_and_another_address_is_refused(wired, caplog):
    bus, reader = wired
    with closing(Panel(bus)) as panel:
        assert panel.control.sc_wait(0, 30)
        for each in (
            _led_command(signals.GRANT),
            _buzzer_command(signals.GRANT),
            command("Status", type=osdp.StatusReportType.Local, report=b""),
        ):
            assert panel.control.submit_command(0, each)
        status = panel.control.get_event(0, 30)
        assert (status.report if TYPED else status["report"]).strip(b"\0") == b""
        assert not TYPED or panel.outcomes[:2] == [osdp.CompletionStatus.Ok] * 2
        panel.control.submit_command(0, command("Comset", address=5, baud_rate=19200))
        eventually(lambda: "osdp.address = 5" in caplog.text)
        assert panel.control.get_event(0, 0.3) is None
    bus.read(4096)  # a panel that starts has heard nothing yet
    with closing(Panel(bus)) as panel:  # at the address that site.toml still gives
        assert panel.control.sc_wait(0, 30)
        eventually(lambda: reader.online)
        reader.present(LATE)
        assert panel.next_card() == packed(LATE)


def test_by_day_the_panel_gets_the_card_and_asks_for_the_second_factor(
    enrolled, collins, monkeypatch
):
    for limit in ("_SILENT_SEC", "READ_EXPIRES_SEC"):  # frames may keep the bus's threads waiting
        monkeypatch.setattr(f"edge_runtime.links.osdp_reader.{limit}", 600)
    bus = Bus()
    (enrolled.folder / "osdp.key").write_text(KEY.hex())
    configure(enrolled, f'[osdp]\ndevice = "{bus.device}"\nsecond_factor = true')
    day = [tinted(grey) for grey in head_clip(collins, 4, 1.5, SMALL)]
    with live_door(enrolled) as live, ExitStack() as stack:
        assert "panel_away" in live.health()["faults"]
        panel = stack.enter_context(closing(Panel(bus)))
        eventually(lambda: live.health()["panel_online"])
        assert "panel_away" not in live.health()["faults"]
        assert feed(live, day) == [("deny", "Collins", "no_card")]
        enrolled.people.update(
            enrolled.people.find("Collins").id, {"facility_code": 1, "card_number": 2}
        )
        assert feed(live, day) == [("grant", "Collins", "matched")]
        assert panel.next_card() == bytes([0b10000000, 0b10000000, 0b00000001, 0])
