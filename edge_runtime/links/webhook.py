"""Posts events, signed, from a thread of its own."""

import hmac
import http.client
import json
import logging
import queue
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from edge_runtime.base.errors import NightgateError

log = logging.getLogger(__name__)

_TIMEOUT_SEC = 2
_EXPIRES_SEC = 5  # a receiver may unlock on a grant, so none is sent late
_MIN_SECRET_BYTES = 16


class Webhook:
    def __init__(self, url: str, secret_file: Path) -> None:
        self._url = urlsplit(url)
        self._secret = secret_file.read_bytes().strip() if secret_file.is_file() else b""
        if len(self._secret) < _MIN_SECRET_BYTES:
            raise NightgateError(
                f"The webhook needs a secret: openssl rand -hex 32 > {secret_file}"
            )
        self._queue: queue.SimpleQueue[tuple[float, bytes] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._deliver, name="webhook", daemon=True)
        self._thread.start()

    def send(self, event: dict[str, Any]) -> None:
        body = json.dumps(event | {"time": time.time()}).encode()
        self._queue.put((time.monotonic() + _EXPIRES_SEC, body))

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join(_TIMEOUT_SEC)

    def _deliver(self) -> None:
        for deadline, body in iter(self._queue.get, None):
            fault = "it waited too long"
            while fault and time.monotonic() < deadline:
                if fault := self._post(body):
                    time.sleep(0.5)
            if fault:
                log.warning("The webhook missed an event: %s.", fault)

    def _post(self, body: bytes) -> str:
        """The fault, if any. Redirects and proxies are not followed."""
        url = self._url
        signature = hmac.new(self._secret, body, "sha256").hexdigest()
        headers = {
            "Content-Type": "application/json",
            "X-Nightgate-Signature": f"sha256={signature}",
        }
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        try:
            with closing(kind(url.hostname or "", url.port, timeout=_TIMEOUT_SEC)) as connection:
                connection.request(
                    "POST", url._replace(scheme="", netloc="").geturl() or "/", body, headers
                )
                status = connection.getresponse().status
        except (OSError, ValueError, http.client.HTTPException) as error:
            return type(error).__name__  # not its text, which may quote a token in the URL
        return "" if 200 <= status < 300 else f"status {status}"
