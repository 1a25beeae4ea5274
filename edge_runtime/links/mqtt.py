"""A connection to an MQTT broker that comes back by itself, and a thread that works on it."""

import logging
import math
import queue
import socket
import ssl
import struct
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from edge_runtime.base.errors import NightgateError

log = logging.getLogger(__name__)

_KEEPALIVE_SEC = 10
_MAX_WAITING = 2000
_RESUBSCRIBE_SEC = 2
# Every broker answers an UNSUBSCRIBE, in order and whatever its access list says. It serves as
# a ping, which paho does not let its callers send.
_PROBE_TOPIC = "nightgate/probe"
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Mqtt:
    """Nothing is queued across a break.

    TCP hides a silent break until the keepalive runs out, and then delivers all that it held.
    With `max_delay_sec`, the link probes the broker all the time. It drops a message that may
    have been on its way for longer, and resets a connection that stops answering.
    """

    def __init__(
        self,
        host: str,
        port: int,
        topics: Sequence[str],
        tls: ssl.SSLContext | None,
        login: tuple[str, str] | None = None,
        will: tuple[str, str] | None = None,
        max_delay_sec: float | None = None,
        retain_will: bool = True,
    ) -> None:
        self.fault: str | None = f"The broker {host}:{port} has not answered yet."
        self._host = host
        self._port = port
        self._topics = topics
        self._max_delay_sec = max_delay_sec
        self._retain_will = retain_will
        # Each message, with the earliest time that the broker can have sent it. None stands for
        # a fresh connection.
        self._inbox: queue.SimpleQueue[tuple[MQTTMessage, float] | None] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._threads: list[threading.Thread] = []
        self._warned: set[str] = set()
        self._resubscribe_sec = math.inf
        self._probes_lock = threading.Lock()
        self._probes: dict[int | None, tuple[float, threading.Event]] = {}  # by packet id
        self._proved_sec = -math.inf  # when the last probe that was answered went out

        self._client = client = Client(CallbackAPIVersion.VERSION2, clean_session=True)
        if tls:
            client.tls_set_context(tls)
        if login:
            client.username_pw_set(*login)
        if will:
            client.will_set(*will, retain=retain_will)
        client.reconnect_delay_set(1, 4)
        client.on_connect = self._connected
        client.on_connect_fail = lambda *_: self._fail(f"Cannot reach the broker {host}:{port}.")
        client.on_disconnect = self._disconnected
        client.on_subscribe = self._subscribed
        client.on_unsubscribe = self._probe_answered
        client.on_message = self._received

    @classmethod
    def from_url(
        cls,
        url: str,
        password: str = "",
        ca_file: Path | None = None,
        topics: Sequence[str] = (),
        will: tuple[str, str] | None = None,
        max_delay_sec: float = 1.0,
    ) -> "Mqtt":
        """`url` is like mqtts://user@host:8883. With no `ca_file`, the system's CAs are used."""
        parts = urlsplit(url)
        tls = ssl.create_default_context(cafile=ca_file) if parts.scheme == "mqtts" else None
        login = (unquote(parts.username), password) if parts.username else None
        port = parts.port or (8883 if tls else 1883)
        return cls(parts.hostname or "", port, topics, tls, login, will, max_delay_sec)

    def start(
        self,
        greet: Callable[[], None] = lambda: None,
        receive: Callable[[MQTTMessage], None] = lambda _: None,
        tend: Callable[[], None] = lambda: None,
        every_sec: float = 0.2,
    ) -> None:
        """One thread calls all three: `greet` on each connection, and `tend` all the time."""

        def take() -> None:
            with suppress(queue.Empty):
                item = self._inbox.get(timeout=every_sec)
                if item is None:
                    greet()
                elif self._in_time(item[1]):
                    receive(item[0])

        def work() -> None:
            while not self._stop.is_set():
                for step in (take, tend, self._subscribe_again):
                    self._guarded(step)

        self._threads = [threading.Thread(target=work, name="mqtt", daemon=True)]
        if self._max_delay_sec:
            self._threads.append(threading.Thread(target=self._watch, name="probe", daemon=True))
        for thread in self._threads:
            thread.start()
        self._client.connect_async(self._host, self._port, keepalive=_KEEPALIVE_SEC)
        self._client.loop_start()

    @property
    def online(self) -> bool:
        """Connected, and subscribed to every topic. Otherwise `fault` says why not."""
        return self.fault is None

    def send(self, topic: str, payload: bytes | str, retain: bool = False) -> None:
        if self.online:
            self._client.publish(topic, payload, retain=retain)

    def send_now(self, topic: str, payload: bytes | str) -> bool:
        """For a message that must not arrive late. True once the broker has it.

        It is sent only into a connection that has just answered. If that then falls silent, it is
        reset, so that this machine does not go on trying to deliver the message.
        """
        assert self._max_delay_sec
        deadline_sec = time.monotonic() + self._max_delay_sec
        if not self._probe(deadline_sec):
            return False
        self._client.publish(topic, payload)
        return self._probe(deadline_sec)

    def close(self, farewell: tuple[str, str] | None = None) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()
        if farewell:
            self.send(*farewell, retain=self._retain_will)
        self._client.disconnect()
        self._client.loop_stop()

    def _in_time(self, sent_after_sec: float) -> bool:
        if self._max_delay_sec and time.monotonic() - sent_after_sec > self._max_delay_sec:
            log.warning("A message from the broker %s came too late, and was dropped.", self._host)
            return False
        return True

    def _watch(self) -> None:
        assert self._max_delay_sec
        while not self._stop.wait(self._max_delay_sec / 4):
            self._probe(time.monotonic() + self._max_delay_sec)

    def _probe(self, deadline_sec: float) -> bool:
        """Whether the broker answers by then. If it does not, the connection is reset."""
        if not self.online:
            return False
        connection = self._client.socket()
        answered = threading.Event()
        with self._probes_lock:
            sent_sec = time.monotonic()
            _, packet_id = self._client.unsubscribe(_PROBE_TOPIC)
            self._probes[packet_id] = sent_sec, answered
        in_time = answered.wait(deadline_sec - time.monotonic())
        with self._probes_lock:
            self._probes.pop(packet_id, None)
        if not in_time and connection is self._client.socket():
            self._reset(connection)
        return in_time

    def _reset(self, connection: Any) -> None:
        self._fail(f"The broker {self._host} stopped answering.")
        with suppress(OSError, AttributeError):  # it has closed already
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            # paho then reads an end of file, closes the socket and connects again. Not through
            # SSLSocket's own shutdown, after which it would write in the clear.
            socket.socket.shutdown(connection, socket.SHUT_RD)

    def _connected(self, client: Client, _data: Any, _flags: Any, reason: Any, _: Any) -> None:
        if reason.is_failure:
            self._fail(f"The broker {self._host} refused us: {reason}.")
            return
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore
        if self._topics:
            self._subscribe()
        else:
            self._ready()

    def _disconnected(self, *_: Any) -> None:
        self.fault = self.fault or f"The connection to the broker {self._host} broke."

    def _subscribe(self) -> None:
        self._resubscribe_sec = math.inf
        self._proved_sec = time.monotonic()  # the broker sends nothing before it has this
        self._client.subscribe([(topic, 0) for topic in self._topics])

    def _subscribe_again(self) -> None:
        if time.monotonic() > self._resubscribe_sec:
            self._subscribe()

    def _subscribed(
        self, _client: Client, _data: Any, _id: int, answers: list[ReasonCode], _: Any
    ) -> None:
        pairs = zip(self._topics, answers, strict=False)
        if refused := [topic for topic, answer in pairs if answer.is_failure]:
            self._fail(f"The broker {self._host} refused a subscription to {', '.join(refused)}.")
            self._resubscribe_sec = time.monotonic() + _RESUBSCRIBE_SEC
        else:
            self._ready()

    def _ready(self) -> None:
        self.fault = None
        self._warned.clear()
        self._inbox.put(None)

    def _probe_answered(self, _client: Client, _data: Any, packet_id: int, *_: Any) -> None:
        with self._probes_lock:
            if packet_id in self._probes:
                self._proved_sec, answered = self._probes[packet_id]
                answered.set()

    def _received(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        # It follows the last probe's answer in one stream, so it was sent after that probe.
        if self.online and self._inbox.qsize() < _MAX_WAITING:
            self._inbox.put((message, self._proved_sec))

    def _guarded(self, step: Callable[[], None]) -> None:
        try:
            step()
        except (NightgateError, OSError) as error:  # the other side will say it again
            self._warn(str(error))
        except Exception:
            log.exception("A message could not be handled.")

    def _fail(self, fault: str) -> None:
        self.fault = fault
        self._warn(fault)

    def _warn(self, fault: str) -> None:
        if fault not in self._warned:
            self._warned.add(fault)
            log.warning("%s", fault)
