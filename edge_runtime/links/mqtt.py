"""A connection to an MQTT broker that comes back by itself, and a thread that works on it."""

import logging
import queue
import socket
import ssl
import threading
from collections.abc import Callable, Sequence
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from edge_runtime.base.errors import NightgateError

log = logging.getLogger(__name__)

_KEEPALIVE_SEC = 10
_MAX_WAITING = 2000


class Mqtt:
    """Nothing is queued across a break, so no command is ever delivered late."""

    def __init__(
        self,
        host: str,
        port: int,
        topics: Sequence[str],
        tls: ssl.SSLContext | None,
        login: tuple[str, str] | None = None,
        will: tuple[str, str] | None = None,
    ) -> None:
        self._address, self._topics = (host, port), topics
        # None stands for a fresh connection.
        self._inbox: queue.SimpleQueue[MQTTMessage | None] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._faults: set[str] = set()
        self._client = client = Client(CallbackAPIVersion.VERSION2, clean_session=True)
        if tls:
            client.tls_set_context(tls)
        if login:
            client.username_pw_set(*login)
        if will:
            client.will_set(*will, retain=True)
        client.reconnect_delay_set(1, 4)
        client.on_connect, client.on_message = self._connected, self._received
        client.on_subscribe = lambda *_: self._inbox.put(None)
        client.on_connect_fail = lambda *_: self._warn(f"Cannot reach the broker {host}:{port}.")

    def start(
        self,
        greet: Callable[[], None],
        receive: Callable[[MQTTMessage], None],
        tend: Callable[[], None],
        every_sec: float,
    ) -> None:
        """One thread calls all three: `greet` on each connection, and `tend` all the time."""

        def work() -> None:
            while not self._stop.is_set():
                try:
                    try:
                        message = self._inbox.get(timeout=every_sec)
                    except queue.Empty:
                        pass
                    else:
                        greet() if message is None else receive(message)
                    tend()
                except (NightgateError, OSError) as error:  # the other side will say it again
                    self._warn(str(error))
                except Exception:
                    log.exception("A message could not be handled.")

        self._worker = threading.Thread(target=work, name="mqtt", daemon=True)
        self._worker.start()
        self._client.connect_async(*self._address, keepalive=_KEEPALIVE_SEC)
        self._client.loop_start()

    @property
    def online(self) -> bool:
        return self._client.is_connected()

    def send(self, topic: str, payload: bytes | str, retain: bool = False) -> None:
        if self.online:
            self._client.publish(topic, payload, retain=retain)

    def close(self, farewell: tuple[str, str] | None = None) -> None:
        self._stop.set()
        self._worker.join()
        if farewell:
            self.send(*farewell, retain=True)
        self._client.disconnect()
        self._client.loop_stop()

    def _connected(self, client: Client, _data: Any, _flags: Any, reason: Any, _: Any) -> None:
        if reason.is_failure:
            self._warn(f"The broker {self._address[0]} refused us: {reason}.")
            return
        self._faults.clear()
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore
        client.subscribe([(topic, 0) for topic in self._topics])

    def _received(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if self._inbox.qsize() < _MAX_WAITING:
            self._inbox.put(message)

    def _warn(self, fault: str) -> None:
        if fault not in self._faults:
            self._faults.add(fault)
            log.warning("%s", fault)
