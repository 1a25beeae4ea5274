"""A real hub and a real second door, in one thread and on one clock, so that a run repeats.

Only the broker and the camera are stand-ins: messages pass through a queue, and a face is a vector.
"""

import shutil
import time
from collections import deque
from contextlib import ExitStack
from types import SimpleNamespace
from unittest import mock

import numpy as np
from paho.mqtt.client import topic_matches_sub

from edge_runtime import Site
from edge_runtime.access.rules import Rules
from edge_runtime.fleet.hub import Hub
from edge_runtime.fleet.member import Member
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import connection


def face_of(name):
    """Person N looks like axis N, and so like nobody else."""
    return np.eye(128, dtype=np.float32)[int(name.removeprefix("Person "))]


class Network:
    def __init__(self):
        self.links, self.queue, self.up = [], deque(), True

    def connect(self, _host, _port, topics, *_, **__):
        link = SimpleNamespace(topics=topics, online=True)

        def start(greet, receive, tend, _every_sec):
            vars(link).update(receive=receive, tend=tend, greet=greet)
            self.links.append(link)
            greet()

        def send(topic, payload):
            if self.up:
                self.queue.append(SimpleNamespace(topic=topic, payload=payload))

        def close(farewell=None):
            self.links = [each for each in self.links if each is not link]

        vars(link).update(start=start, send=send, close=close)
        return link

    def settle(self):
        for _ in range(100):
            for link in self.links:
                link.tend()
            if not self.queue:
                return
            while self.queue:
                message = self.queue.popleft()
                for link in self.links:
                    if any(topic_matches_sub(each, message.topic) for each in link.topics):
                        link.receive(message)
                        link.tend()
        raise AssertionError("The hub and the door never stop talking.")


class RunningSite:
    """The door's process, and the hub's or the member's link beside it."""

    def __init__(self, folder, models, is_hub):
        self.folder, self._models, self._is_hub = folder, models, is_hub
        self.site = self.rules = None
        self.start()

    def start(self):
        self.reload()
        self._link_store = SiteStore(self.folder)
        health = {"state": "ok", "space": self._models.manifest.embedding_space}
        store = self._link_store
        self._link = Hub(store) if self._is_hub else Member(store, lambda _: health)

    def reload(self):
        old, self.site = self.site, Site(self.folder)
        self.site.recogniser.models = self._models
        self.rules = Rules(self.site.store, self.rules)
        if old:
            old.store.close()

    def stop(self):
        if self.site:
            self._link.close()
            self._link_store.close()
            self.site.store.close()
        self.site = self.rules = None

    def recognise(self, name):
        self.site.index.refresh()
        return self.site.matcher.match(face_of(name), colour=False).person

    def grants(self, person):
        with self.site.database.transaction():
            return self.rules.refusal(person, 0) is None


class Rig(ExitStack):
    def __init__(self, template, folder, models):
        super().__init__()
        self.folder, self.network, self.passed_sec = folder, Network(), 0
        shutil.copytree(template, folder, symlinks=True)
        self.callback(shutil.rmtree, folder)
        for name in ("time", "monotonic", "clock_gettime"):
            self.enter_context(mock.patch.object(time, name, self._later(getattr(time, name))))
        for module in ("hub", "member"):
            self.enter_context(
                mock.patch(f"edge_runtime.fleet.{module}.Mqtt", self.network.connect)
            )
        self.enter_context(mock.patch("edge_runtime.fleet.broker.BrokerCredentials.tls"))
        self.enter_context(mock.patch("edge_runtime.install.sealed_file._SCRYPT_COST", 2))
        # No power is cut here, and waiting for the disk would take most of the time.
        self.enter_context(mock.patch("os.fsync"))
        unsynced = (*connection._SETTINGS, "synchronous=OFF")
        self.enter_context(mock.patch.object(connection, "_SETTINGS", unsynced))
        self.hub = RunningSite(folder / "hub", models, is_hub=True)
        self.callback(self.hub.stop)
        self.hall = RunningSite(folder / "hall", models, is_hub=False)
        self.callback(self.hall.stop)

    def _later(self, clock):
        return lambda *arguments: clock(*arguments) + self.passed_sec
