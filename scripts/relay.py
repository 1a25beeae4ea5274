"""A relay on loopback that is driven over HTTP, for the tests and the benchmarks."""

import base64
import hashlib
import secrets
import ssl
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.request import parse_http_list, parse_keqv_list

USER = "admin"
# A Shelly's command and status page.
COMMAND = "/rpc/Switch.Set"
STATUS_PAGE = "/rpc/Switch.GetStatus"
_REALM = "shellyplus1-000000000000"


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes
    time_sec: float


class Relay:
    """It keeps each request that passes its login, and answers it with `status` and `reply`."""

    def __init__(
        self, login: str = "none", secret: str = "", port: int = 0, certificate: Path | None = None
    ) -> None:
        """`login` is "none", "basic", "bearer" or "digest", which is with SHA-256."""
        self.login = login
        self.secret = secret
        self.nonce = secrets.token_hex(8)
        self.status = 200
        self.reply = "{}"
        self.requests: list[Request] = []
        # While `awake` is clear it reads nothing, as a device that hangs. While `answering` is
        # clear it acts on a request, but does not reply.
        self.awake = threading.Event()
        self.answering = threading.Event()
        self.awake.set()
        self.answering.set()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.relay = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def calls(self, target: str | tuple[str, ...] = ("/open", COMMAND)) -> list[Request]:
        return [request for request in self.requests if request.target.startswith(target)]

    def __enter__(self) -> "Relay":
        return self

    def __exit__(self, *_: object) -> None:
        self.awake.set()
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    relay: Relay

    def handle_error(self, *_: Any) -> None:
        pass  # the door ends each connection with a reset


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_one_request(self) -> None:
        self.server.relay.awake.wait()
        super().handle_one_request()

    def do_GET(self) -> None:
        relay = self.server.relay
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self._admits(self.headers.get("Authorization", "")):
            challenge = f'Digest qop="auth", realm="{_REALM}", nonce="{relay.nonce}"'
            self._answer(401, "", {"WWW-Authenticate": f"{challenge}, algorithm=SHA-256"})
            return
        request = Request(self.command, self.path, dict(self.headers), body, time.monotonic())
        relay.requests.append(request)
        relay.answering.wait()
        self._answer(relay.status, relay.reply, {"Location": f"{relay.url}/elsewhere"})

    do_POST = do_PUT = do_HEAD = do_OPTIONS = do_GET

    def log_message(self, *_: Any) -> None:
        pass

    def _answer(self, status: int, text: str, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(text.encode()))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def _admits(self, offered: str) -> bool:
        relay = self.server.relay
        if relay.login == "basic":
            return (
                offered == "Basic " + base64.b64encode(f"{USER}:{relay.secret}".encode()).decode()
            )
        if relay.login == "bearer":
            return offered == f"Bearer {relay.secret}"
        if relay.login == "digest":
            return offered.startswith("Digest ") and self._digest_is_right(offered)
        return True

    def _digest_is_right(self, offered: str) -> bool:
        """RFC 7616, section 3.4.1."""
        relay = self.server.relay
        fields = parse_keqv_list(parse_http_list(offered.removeprefix("Digest ")))
        user = _sha256(USER, _REALM, relay.secret)
        request = _sha256(self.command, self.path)
        session = relay.nonce, fields["nc"], fields["cnonce"], "auth"
        return fields["response"] == _sha256(user, *session, request)


def _sha256(*parts: str) -> str:
    return hashlib.sha256(":".join(parts).encode()).hexdigest()
