"""A running door's or hub's Unix socket: one JSON line in, one out, for the site's user alone."""

import json
import math
import os
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.layout import RUN

Message = dict[str, Any]
DOOR, HUB = "control", "hub"
_MAX_REQUEST_BYTES = 65536
_FINISH_WITHIN_SEC = 2  # no longer, since a door that stops must lock


class NotRunning(NightgateError):
    """Nothing listens on the socket."""


class NotAnswering(NightgateError):
    """The process is there, but it gave no reply in time."""


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 128  # a Unix socket refuses at once when this is full


class _Gate:
    """Lets requests in until it is closed, so that none meets a part that has shut down."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._inside = 0
        self._closed = False

    @contextmanager
    def passing(self) -> Iterator[None]:
        with self._changed:
            if self._closed:
                raise NightgateError("It is stopping.")
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._inside, _FINISH_WITHIN_SEC)


@contextmanager
def _address(site: Path, name: str) -> Iterator[str]:
    # A socket's path may have 107 bytes, and a site's may be longer.
    folder = os.open(site / RUN, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{name}.sock"
    finally:
        os.close(folder)


@contextmanager
def serving(
    site: Path,
    answer: Callable[[Message], Message],
    hung_up: Callable[[Message], None] = lambda _: None,
    name: str = DOOR,
) -> Iterator[None]:
    """The caller holds the site's run lock. `hung_up` is called when the asker has gone."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            request: Message = {}
            try:
                request = dict(json.loads(self.rfile.readline(_MAX_REQUEST_BYTES)))
                with gate.passing():
                    reply = answer(request)
            except (NightgateError, OSError, ValueError, TypeError, KeyError) as error:
                reply = {"error": str(error)}
            with suppress(OSError):
                self.wfile.write(json.dumps(reply).encode() + b"\n")
                self.rfile.read(1)
            with suppress(NightgateError), gate.passing():
                hung_up(request)

    gate = _Gate()
    (site / RUN).chmod(0o700)
    with _address(site, name) as address:
        Path(address).unlink(missing_ok=True)
        server = _Server(address, Handler)
    threading.Thread(target=server.serve_forever, args=(0.1,), name="control", daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
        gate.close()


@contextmanager
def asking(
    site: Path, request: Message, timeout_sec: float = 30, name: str = DOOR
) -> Iterator[Message]:
    """The reply. The connection stays open for the block."""
    what = "door" if name == DOOR else "hub"
    command = "run" if name == DOOR else "serve"
    silence = f"The {what} did not answer {request['command']}."
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout_sec)
        try:
            with _address(site, name) as address:
                connection.connect(address)
        except (FileNotFoundError, ConnectionRefusedError) as error:
            raise NotRunning(
                f"No {what} is running on {site.absolute()}. Start it with `nightgate {command}`."
            ) from error
        except (TimeoutError, BlockingIOError) as error:  # its queue of connections is full
            raise NotAnswering(silence) from error
        try:
            stamped = request | {"asked_sec": time.monotonic()}
            connection.sendall(json.dumps(stamped).encode() + b"\n")
            with connection.makefile("rb") as lines:
                reply = json.loads(lines.readline())
        except (OSError, ValueError) as error:
            raise NotAnswering(silence) from error
        if "error" in reply:
            raise NightgateError(reply["error"])
        yield reply


def ask(
    site: Path, command: str, name: str = DOOR, /, *, timeout_sec: float = 30, **fields: Any
) -> Message:
    with asking(site, {"command": command, **fields}, timeout_sec, name) as reply:
        return reply


def deadline_of(request: Message, within_sec: float) -> float:
    """When a request is too old to act on, by `time.monotonic`, which all processes share."""
    return min(float(request.get("asked_sec", math.inf)), time.monotonic()) + within_sec
