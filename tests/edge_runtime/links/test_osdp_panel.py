"""Against libosdp's own reader, over a pty."""

import queue
from contextlib import closing, contextmanager

import osdp
import pytest

from edge_runtime import NightgateError
from edge_runtime.hardware import signals
from edge_runtime.links import osdp_panel
from edge_runtime.links.osdp_panel import OsdpPanel, pair_reader
from edge_runtime.settings.links import ReaderConfig
from scripts.processes import eventually
from tests.support.osdp import KEY, Bus, Reader

OLD = "1" * 26
NEW = "01" * 17 + "1"


@pytest.fixture
def key_file(tmp_path):
    (tmp_path / "key").write_text(KEY.hex())
    return tmp_path / "key"


@contextmanager
def panel_on(device, key_file):
    heard = queue.Queue()
    config = ReaderConfig(osdp_device=str(device))
    with closing(OsdpPanel(config, key_file, heard.put, heard.put)) as panel:
        yield panel, lambda: heard.get(timeout=30)


def test_cards_keys_and_signs_pass_and_what_was_read_in_a_break_does_not(key_file):
    bus = Bus()
    with closing(Reader(bus)) as reader, panel_on(bus.device, key_file) as (panel, hear):
        eventually(lambda: panel.online)
        reader.read_card(NEW)
        reader.press(b"1\x7f2\x0d")
        assert [hear() for _ in range(5)] == [NEW, "1", "*", "2", "#"]
        panel.signal(signals.TURN_RIGHT)
        assert reader.next_command("on_count", "rep_count") == [1, 2]
        assert reader.next_command("led_number") == [0]

        bus.cut = True
        eventually(lambda: not panel.online)
        for _ in range(3):
            reader.read_card(OLD)
        bus.cut = False
        eventually(lambda: panel.online)
        reader.read_card(NEW)
        assert hear() == NEW


def test_a_port_that_comes_late_is_taken_up(key_file, tmp_path):
    bus = Bus()
    with closing(Reader(bus)) as reader, panel_on(tmp_path / "tty", key_file) as (panel, hear):
        reader.read_card(OLD)
        assert not panel.online
        (tmp_path / "tty").symlink_to(bus.device)
        eventually(lambda: panel.online)
        reader.read_card(NEW)
        assert hear() == NEW


@pytest.mark.parametrize(
    "kind",
    [{"key": KEY[::-1]}, {"key": None, "flags": [osdp.LibFlag.InstallMode]}],
    ids=["another key", "the default key"],
)
def test_a_reader_without_our_key_is_not_heard_and_is_not_given_it(key_file, kind):
    bus = Bus()
    heard = []
    config = ReaderConfig(osdp_device=bus.device)
    with (
        closing(Reader(bus, **kind)) as reader,
        closing(OsdpPanel(config, key_file, heard.append, heard.append)) as panel,
    ):
        eventually(lambda: bus.bytes_read > 30)  # as far as the handshake
        reader.read_card(NEW)
        assert reader.device.get_command(1.5) is None
        assert (panel.online, heard) == (False, [])


def test_pairing_gives_a_new_reader_a_new_key(tmp_path):
    bus = Bus()
    key_file = tmp_path / "key"
    with closing(Reader(bus, None, [osdp.LibFlag.InstallMode])) as reader:
        pair_reader(ReaderConfig(osdp_device=bus.device), key_file)
        assert reader.next_command("data") == [bytes.fromhex(key_file.read_text())]
    assert key_file.stat().st_mode & 0o777 == 0o600


def test_pairing_names_what_is_wrong(key_file, monkeypatch):
    monkeypatch.setattr(osdp_panel, "PAIR_WITHIN_SEC", 0.1)
    with pytest.raises(NightgateError, match="No reader answers"):
        pair_reader(ReaderConfig(osdp_device=Bus().device), key_file)
    with pytest.raises(NightgateError, match="Cannot open the OSDP port"):
        pair_reader(ReaderConfig(osdp_device=str(key_file.with_name("tty"))), key_file)
