"""The console, served on loopback: in this process, or as the command."""

import itertools
import socket
import threading
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from unittest import mock

import httpx
import uvicorn

from edge_runtime.console.app import make_app
from edge_runtime.store import accounts

PASSWORD = "correct horse battery"
MARKUP = "=<img src=x onerror=alert(1)> \"&' {{7*7}} #/+"


@cache
def _password_hash():
    return accounts._new_hash(PASSWORD)


def add_staff(site):
    """One user of each role. They share a hash, since each is slow to make."""
    with mock.patch.object(accounts, "_new_hash", return_value=_password_hash()):
        for name, role in (("ada", "admin"), ("gus", "guard"), ("vic", "viewer")):
            site.store.accounts.add(name, role, PASSWORD)


def client(url, site=None, user=None, **options):
    headers = (
        {"Authorization": f"Bearer {site.store.accounts.issue(user, 'test')[1]}"} if user else {}
    )
    return httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False, **options)


@contextmanager
def console_thread(site, runner=None):
    app = make_app(site, runner)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    app.state.stopping = lambda: server.should_exit
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def looping(camera, frames):
    """Plays `frames` round and round. Set `frames` on what it yields to change the scene."""
    scene = SimpleNamespace(frames=frames)

    def endless():
        for number in itertools.count():
            if not (current := scene.frames):
                return
            yield current[number % len(current)]

    thread = threading.Thread(target=camera.play, args=(endless(),))
    thread.start()
    try:
        yield scene
    finally:
        scene.frames = []
        thread.join()
