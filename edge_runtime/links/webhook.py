"""Posts events, signed, from a thread of its own."""

import hmac
import json
import logging
import queue
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from edge_runtime.base.errors import NightgateError
from edge_runtime.links.http import Exchange, tls_for
from edge_runtime.settings.links import WebhookConfig

log = logging.getLogger(__name__)

_TRY_SEC = 2
_RETRY_AFTER_SEC = 0.5
_EXPIRES_SEC = 5  # a receiver may unlock on a grant, so none is sent late
_MIN_SECRET_BYTES = 16


def read_secret(path: Path) -> bytes:
    secret = path.read_bytes().strip() if path.is_file() else b""
    if len(secret) < _MIN_SECRET_BYTES:
        raise NightgateError(f"The webhook needs a secret: openssl rand -hex 32 > {path}")
    return secret


class Webhook:
    def __init__(self, config: WebhookConfig, secret_file: Path) -> None:
        self._config = config
        self._secret = read_secret(secret_file)
        self._tls = tls_for(config.url)
        self._queue: queue.SimpleQueue[tuple[float, bytes] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="webhook", daemon=True)
        self._thread.start()

    def send(self, event: dict[str, Any]) -> None:
        """If it is of a kind that the receiver asked for."""
        if event["decision"] in self._config.events:
            body = json.dumps(event | {"time": time.time()}).encode()
            self._queue.put((time.monotonic() + _EXPIRES_SEC, body))

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join(_TRY_SEC)

    def _work(self) -> None:
        for waiting in iter(self._queue.get, None):
            self._deliver(*waiting)
            del waiting  # it holds a name

    def _deliver(self, deadline: float, body: bytes) -> None:
        signature = hmac.new(self._secret, body, "sha256").hexdigest()
        headers = {
            "Content-Type": "application/json",
            "X-Nightgate-Signature": f"sha256={signature}",
        }
        fault = "it waited too long"
        while (now := time.monotonic()) < deadline:
            try:
                with closing(Exchange(self._tls, min(now + _TRY_SEC, deadline))) as exchange:
                    exchange.request("POST", self._config.url, body, headers)
                return
            except NightgateError as error:
                fault = str(error)
                time.sleep(_RETRY_AFTER_SEC)
        log.warning("The webhook missed an event: %s.", fault)
