"""A plain MQTT client that keeps what it hears, and a network that can stall."""

import socket
import threading
from contextlib import contextmanager, suppress

from paho.mqtt.client import CallbackAPIVersion, Client


@contextmanager
def listener(port, topic, tls=None):
    client, ready = Client(CallbackAPIVersion.VERSION2), threading.Event()
    client.heard = []
    if tls:
        client.tls_set_context(tls)
    client.on_message = lambda _client, _data, x: client.heard.append((x.topic, bytes(x.payload)))
    client.on_connect = lambda *_: client.subscribe(topic)
    client.on_subscribe = client.on_disconnect = lambda *_: ready.set()
    client.connect("127.0.0.1", port)
    client.loop_start()
    try:
        client.admitted = ready.wait(20) and client.is_connected()
        yield client
    finally:
        client.disconnect()
        client.loop_stop()


class Proxy:
    """Before a broker on loopback. While stalled it holds every byte, and delivers them later."""

    def __init__(self, broker_port):
        self.flowing = threading.Event()
        self.flowing.set()
        self.refuses_subscriptions = False
        self.held = []
        self._broker_port = broker_port
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.flowing.set()
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._server.accept()
                broker = socket.create_connection(("127.0.0.1", self._broker_port))
                for ends in ((client, broker), (broker, client)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target):
        with source, suppress(OSError):
            while data := source.recv(65536):
                if not self.flowing.is_set():
                    self.held.append(data)
                self.flowing.wait()
                if self.refuses_subscriptions and data[0] == 0x90:  # a SUBACK
                    data = data[:4] + b"\x80" * (data[1] - 2) + data[2 + data[1] :]
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
