"""Against relays on loopback, and a real broker."""

import json
import logging
import re
import socket
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import tomlkit
from pydantic import ValidationError

from edge_runtime import NightgateError
from edge_runtime.base.errors import explain
from edge_runtime.base.urls import masked
from edge_runtime.links import network_lock
from edge_runtime.links.http import Exchange, tls_for
from edge_runtime.links.network_lock import NetworkLock
from edge_runtime.links.relays import open_relay
from edge_runtime.settings.hardware import DoorConfig
from scripts.mosquitto import free_port, open_broker
from scripts.processes import eventually
from scripts.relay import COMMAND, STATUS_PAGE, Relay
from tests.support.certificates import self_signed
from tests.support.mqtt import Proxy, listener

SECRET = "p&ss word#1"
MANUAL = Path(__file__).parents[3] / "docs/network-locks.md"


def example(maker, port):
    """The manual's own settings, pointed at loopback."""
    section = MANUAL.read_text().partition(f"## {maker}\n")[2]
    text = re.search(r"```toml\n(.*?)```", section, re.S)[1]
    return tomlkit.parse(re.sub(r"192\.168\.1\.50(:\d+)?", f"127.0.0.1:{port}", text))[
        "door"
    ].unwrap()


@pytest.fixture
def lock(tmp_path, monkeypatch):
    monkeypatch.setattr(network_lock, "_CHECK_AGAIN_SEC", 0.05)
    (tmp_path / "unlock.secret").write_text(f"\ufeff{SECRET}\r\n")

    @contextmanager
    def make(within_sec=20, **settings):
        """By default it has time enough for a loaded machine."""
        monkeypatch.setattr(network_lock, "DELIVER_WITHIN_SEC", within_sec)
        config = DoorConfig(**settings)
        relay = open_relay(config, tmp_path.joinpath)
        with closing(NetworkLock(relay, masked(config.unlock_url))) as opened:
            yield opened

    return make


def settles_on(lock, *faults):
    eventually(lambda: tuple(lock.faults()) == faults)


@pytest.mark.parametrize(
    ("maker", "login", "command"),
    [
        ("Shelly", "digest", ("GET", "/rpc/Switch.Set?id=0&on=true&toggle_after=3", b"")),
        (
            "Tasmota",
            "none",
            ("GET", "/cm?user=admin&password=p%26ss%20word%231&cmnd=Power1%20On", b""),
        ),
        ("ESPHome", "basic", ("POST", "/button/unlock/press", b"")),
        (
            "Home Assistant",
            "bearer",
            ("POST", "/api/services/script/turn_on", b'{"entity_id": "script.open_door"}'),
        ),
    ],
)
def test_the_manuals_examples_send_one_command(lock, maker, login, command, caplog):
    caplog.set_level(logging.DEBUG)
    with Relay(login, SECRET) as relay:
        relay.reply = '{"POWER":"ON"}'
        with lock(**example(maker, relay.port)) as door:
            settles_on(door)
            assert relay.calls(command[1]) == []
            door.unlock().result()
    [sent] = relay.calls(command[1])
    assert (sent.method, sent.target, sent.body) == command
    assert not sent.body or sent.headers["Content-Type"] == "application/json"
    assert "confirmed an unlock" in caplog.text
    assert "word" not in caplog.text


@pytest.mark.parametrize("login", ["basic", "digest", "bearer"])
def test_a_wrong_password_is_named(lock, login):
    with (
        Relay(login, "another") as relay,
        lock(unlock_url=f"{relay.url}/open", unlock_login=login) as door,
    ):
        with pytest.raises(NightgateError, match="refused the login"):
            door.unlock().result()
        settles_on(door, "unlock_failed")
        relay.secret = SECRET
        door.unlock().result()
        settles_on(door)


def test_tasmotas_refusal_with_status_200_is_no_success(lock, caplog):
    with Relay() as relay:
        relay.reply = '{"WARNING":"Need user=<username>&password=<password>"}'
        with lock(**example("Tasmota", relay.port)) as door:
            with pytest.raises(NightgateError, match="unlock_check_reply") as raised:
                door.unlock().result()
            settles_on(door, "lock_away")
            relay.reply = '{"POWER":"OFF"}'
            with pytest.raises(NightgateError, match="unlock_reply"):
                door.unlock().result()
    assert "word" not in caplog.text + str(raised.value)


def test_https_needs_a_certificate_that_is_trusted(lock, tmp_path):
    self_signed(tmp_path / "relay.pem", 2099, "127.0.0.1")
    with Relay(certificate=tmp_path / "relay.pem") as relay:
        with lock(unlock_url=f"{relay.url}/open") as door:
            with pytest.raises(NightgateError, match="certificate is not trusted"):
                door.unlock().result()
            assert relay.requests == []
        with lock(unlock_url=f"{relay.url}/open", unlock_ca_file="relay.pem") as door:
            settles_on(door)
            door.unlock().result()
    assert len(relay.requests) == 1


def test_no_redirect_is_followed_and_no_proxy_is_used(lock, monkeypatch):
    with Relay() as relay, Relay() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.delenv("NO_PROXY", raising=False)
        monkeypatch.delenv("no_proxy", raising=False)
        relay.status = 302
        with (
            lock(unlock_url=f"{relay.url}/open") as door,
            pytest.raises(NightgateError, match="302"),
        ):
            door.unlock().result()
    assert ([each.target for each in relay.requests], proxy.requests) == (["/open"], [])


def test_a_relay_that_is_off_is_a_fault_until_it_returns_and_gets_nothing_late(lock):
    port = free_port()
    with lock(unlock_url=f"http://127.0.0.1:{port}/open") as door:
        with pytest.raises(NightgateError, match="cannot be reached"):
            door.unlock().result()
        settles_on(door, "lock_away")
        with Relay(port=port) as relay:
            settles_on(door)
            assert relay.requests == []  # the check is no request, since any might open it


def test_a_relay_that_hangs_gets_no_command_when_it_wakes(lock):
    with Relay() as relay:
        urls = {"unlock_url": relay.url + COMMAND, "unlock_check_url": relay.url + STATUS_PAGE}
        relay.awake.clear()
        with lock(0.5, **urls) as door:
            with pytest.raises(NightgateError, match="got no unlock"):
                door.unlock().result()
            settles_on(door, "lock_away")
            relay.awake.set()
            settles_on(door)
    assert relay.calls() == []


def test_a_relay_with_no_check_page_that_hangs_gets_no_command_either(lock, monkeypatch):
    with Relay() as relay, lock(0.5, unlock_url=f"{relay.url}/open") as door:
        relay.awake.clear()
        with pytest.raises(NightgateError, match="in time"):
            door.unlock().result()
        settles_on(door, "lock_away")
        relay.awake.set()
        monkeypatch.setattr(network_lock, "DELIVER_WITHIN_SEC", 20)
        door.unlock().result()
    assert [each.target for each in relay.requests] == ["/open"]


def test_a_relay_that_opens_on_any_request_gets_none_from_a_check_and_one_from_an_unlock():
    with Relay() as relay:
        simple = open_relay(DoorConfig(unlock_url=f"{relay.url}/open"), Path)
        eventually(simple.check)
        assert relay.requests == []
        simple.unlock(time.monotonic() + 20)
        assert [(each.method, each.target) for each in relay.requests] == [("GET", "/open")]
        relay.awake.clear()
        with pytest.raises(NightgateError, match="did not answer in time"):
            simple.check()


@pytest.mark.parametrize(
    ("command", "check"),
    [
        ("/rpc/Switch.Set?id=0&toggle_after={pulse_sec}", "/rpc/Switch.Set?id=0&toggle_after=3"),
        ("/rpc/Switch.GetStatus?id=0", "/rpc/Switch.Set?id=0&on=true"),
        ("/relay/0?turn=on&timer=3", "/relay/0?turn=toggle"),
        ("/cm?cmnd=Power1%20On", "/cm?cmnd=Power1+1"),
        ("/button/unlock/press", "/button/unlock%2Fpress"),
        ("/open", "/state"),
        ("/open", "/rpc/Switch.GetStatus?id=0"),
    ],
)
def test_a_check_that_might_open_the_door_is_refused(command, check):
    with pytest.raises(ValidationError, match="might open the door"):
        DoorConfig(unlock_url=f"http://relay{command}", unlock_check_url=f"http://relay{check}")


def test_a_first_generation_shelly_has_a_status_page():
    url = "http://relay/relay/0"
    config = DoorConfig(unlock_url=url + "?turn=on&timer={pulse_sec}", unlock_check_url=url)
    assert config.unlock_check_url == url


def test_a_slow_look_up_of_the_name_drops_the_command(lock, monkeypatch):
    look_up = socket.getaddrinfo

    def slowly(*arguments):
        time.sleep(0.3)
        return look_up(*arguments)

    with Relay() as relay, lock(0.2, unlock_url=f"{relay.url}/open") as door:
        monkeypatch.setattr(socket, "getaddrinfo", slowly)
        with pytest.raises(NightgateError, match="in time"):
            door.unlock().result()
    assert relay.requests == []


def test_a_request_with_no_answer_ends_in_a_reset_so_the_kernel_sends_it_no_more(lock):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/open"
        exchange = Exchange(tls_for(url), time.monotonic() + 0.5)
        with closing(exchange), pytest.raises(NightgateError, match="in time"):
            exchange.request("GET", url, b"", {})
        connection, _ = server.accept()
        with connection, pytest.raises(ConnectionResetError):
            while connection.recv(4096):
                pass


def test_an_mqtt_lock_follows_its_status_and_leaves_nothing_at_the_broker(lock, tmp_path):
    topic = "zigbee2mqtt/door_strike"
    with closing(open_broker(tmp_path)) as broker, listener(broker.port, f"{topic}/set") as strike:
        strike.publish(f"{topic}/availability", '{"state":"online"}', retain=True)
        with lock(**example("Zigbee2MQTT", broker.port)) as door:
            settles_on(door)
            door.unlock().result()
            [(_, command)] = eventually(lambda: strike.heard)
            assert json.loads(command) == {"state": "ON", "on_time": 3, "off_wait_time": 0}

            strike.publish(f"{topic}/availability", '{"state":"offline"}', retain=True)
            eventually(lambda: door._relay._device_online is False)
            with pytest.raises(NightgateError, match="does not say that it is online"):
                door.unlock().result()
            settles_on(door, "lock_away")
        with listener(broker.port, f"{topic}/#") as latecomer:
            latecomer.publish(f"{topic}/end", "")
            eventually(lambda: (f"{topic}/end", b"") in latecomer.heard)
    assert f"{topic}/set" not in dict(latecomer.heard)
    assert len(strike.heard) == 1


def test_an_mqtt_command_into_a_stalled_network_never_arrives(lock, tmp_path):
    with (
        closing(open_broker(tmp_path)) as broker,
        closing(Proxy(broker.port)) as network,
        listener(broker.port, "strike") as strike,
        lock(
            unlock_url=f"mqtt://127.0.0.1:{network.port}", unlock_topic="strike", unlock_body="ON"
        ) as door,
    ):
        settles_on(door)
        network.flowing.clear()
        with pytest.raises(NightgateError, match="got no unlock"):
            door.unlock().result()
        settles_on(door, "lock_away")
        network.flowing.set()
        settles_on(door)
        strike.publish("strike", "end")
        eventually(lambda: strike.heard)
    assert strike.heard == [("strike", b"end")]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"unlock_url": "192.168.1.50/open"}, "unlock_url: give an address"),
        ({"unlock_url": "http://relay:hunter2/open"}, "unlock_url: give an address"),
        ({"unlock_url": "http://admin:hunter2@relay/open"}, "unlock_url: take the login out"),
        ({"unlock_url": "http://relay/cm?password=hunter2#1"}, "%23"),
        ({"unlock_url": "http://relay/open", "unlock_body": "on"}, "unlock_method"),
        ({"unlock_url": "http://relay/?timer={pulse}"}, "unlock_url: only {pulse_sec}"),
        ({"unlock_body": '{"on_time": {pulse sec}}'}, "unlock_body: only {pulse_sec}"),
        ({"unlock_url": "mqtt://broker"}, "unlock_topic"),
        ({"unlock_topic": "locks/#"}, "unlock_topic: give one topic"),
        ({"unlock_url": "http://r/o?a=1&b=2", "unlock_check_url": "http://r/o/?b=2&a=1"}, "open"),
        ({"unlock_url": "http://relay/open", "unlock_check_url": "http://other/"}, "same relay"),
    ],
)
def test_a_wrong_setting_is_named_and_its_password_is_not_quoted(settings, message):
    with pytest.raises(ValidationError) as raised:
        DoorConfig(**settings)
    assert message in explain(raised.value)
    assert "hunter2" not in explain(raised.value)


def test_a_missing_secret_is_named(tmp_path):
    with pytest.raises(NightgateError, match="unlock_secret_file"):
        open_relay(DoorConfig(unlock_url="http://relay/?key={secret}"), tmp_path.joinpath)
