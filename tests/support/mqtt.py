"""A plain MQTT client that keeps what it hears."""

import threading
from contextlib import contextmanager

from paho.mqtt.client import CallbackAPIVersion, Client


@contextmanager
def listener(port, topic, tls=None):
    client, ready = Client(CallbackAPIVersion.VERSION2), threading.Event()
    client.heard = []
    if tls:
        client.tls_set_context(tls)
    client.on_message = lambda _client, _data, x: client.heard.append((x.topic, bytes(x.payload)))
    client.on_connect = lambda *_: client.subscribe(topic)
    client.on_subscribe = lambda *_: ready.set()
    client.connect("127.0.0.1", port)
    client.loop_start()
    try:
        client.admitted = ready.wait(3)
        yield client
    finally:
        client.disconnect()
        client.loop_stop()
