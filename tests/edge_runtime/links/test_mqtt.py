"""The link, with a real Mosquitto behind a network that stalls."""

import time
from contextlib import closing, contextmanager

import pytest

from edge_runtime.links import mqtt
from edge_runtime.links.mqtt import Mqtt
from scripts.mosquitto import open_broker
from scripts.processes import eventually
from tests.support.mqtt import Proxy, listener

DELAY_SEC = 0.5


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with closing(open_broker(tmp_path_factory.mktemp("broker"))) as running:
        yield running


@pytest.fixture
def proxy(broker):
    with closing(Proxy(broker.port)) as running:
        yield running


@contextmanager
def linked(proxy, topics=("in",)):
    url = f"mqtt://127.0.0.1:{proxy.port}"
    with closing(Mqtt.from_url(url, topics=topics, max_delay_sec=DELAY_SEC)) as link:
        link.heard = []
        link.start(receive=lambda message: link.heard.append(message.payload), every_sec=0.02)
        yield link


def reaches(link, other):
    other.publish("in", b"in time")
    return b"in time" in link.heard


def test_a_message_sent_into_a_stall_never_arrives(broker, proxy):
    with listener(broker.port, "out") as other, linked(proxy, topics=()) as link:
        eventually(lambda: link.send_now("out", b"first"))
        proxy.flowing.clear()
        assert not link.send_now("out", b"late")
        assert not link.online
        proxy.flowing.set()
        eventually(lambda: link.send_now("out", b"last"))
        eventually(lambda: ("out", b"last") in other.heard)
    assert {payload for _, payload in other.heard} == {b"first", b"last"}


@pytest.mark.parametrize("reset", [True, False])
def test_a_message_held_on_its_way_here_is_dropped(broker, proxy, monkeypatch, reset):
    if not reset:  # its age alone must be enough
        monkeypatch.setattr(Mqtt, "_reset", lambda *_: None)
    with listener(broker.port, "out") as other, linked(proxy) as link:
        eventually(lambda: reaches(link, other))
        proxy.flowing.clear()
        other.publish("in", b"late")
        eventually(lambda: proxy.held)
        time.sleep(1.2 * DELAY_SEC)
        link.heard.clear()
        proxy.flowing.set()
        eventually(lambda: reaches(link, other))
    assert b"late" not in link.heard


def test_a_refused_subscription_is_a_fault_until_the_broker_allows_it(broker, proxy, monkeypatch):
    monkeypatch.setattr(mqtt, "_RESUBSCRIBE_SEC", 0.05)
    proxy.refuses_subscriptions = True
    with listener(broker.port, "out") as other, linked(proxy) as link:
        eventually(lambda: "refused a subscription to in" in link.fault)
        assert not link.online
        proxy.refuses_subscriptions = False
        eventually(lambda: reaches(link, other))
