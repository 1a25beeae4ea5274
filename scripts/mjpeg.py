"""An MJPEG camera on loopback, which a test feeds with frames while a door watches."""

import base64
import hashlib
import secrets
import ssl
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import quote
from urllib.request import parse_http_list, parse_keqv_list

import cv2
import numpy as np

USER = "admin"
_REALM = "camera"


class MjpegCamera:
    """Sends its newest picture `fps` times a second, so it never stalls between two clips.

    with MjpegCamera() as camera:
        ...  # start a door on camera.url
        camera.play(frames)
    """

    def __init__(
        self,
        first: np.ndarray | None = None,
        fps: float = 25,
        login: str = "",
        password: str = "secret",
        upside_down: bool = False,
        certificate: Path | None = None,
        port: int = 0,
    ) -> None:
        """`login` is "", "basic" or "digest". `certificate` is a PEM file that has the key too."""
        self.fps = fps
        self.login = login
        self.password = password
        self.nonce = secrets.token_hex(8)
        self.logins_seen: list[str] = []  # the Authorization header of each request
        self.watched = threading.Event()  # set once a client has taken a picture
        self.stalled = False  # while True, connections stay open and nothing is sent
        self.closed = False
        self._upside_down = upside_down
        self._changed = threading.Condition()
        self.show(np.full((320, 320), 60, np.uint8) if first is None else first)

        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.camera = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        scheme = "https" if certificate else "http"
        credentials = f"{USER}:{quote(password, safe='')}@" if login else ""
        self.url = f"{scheme}://{credentials}127.0.0.1:{self.port}/stream"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def show(self, image: np.ndarray) -> None:
        """A grey or RGB uint8 picture. It goes out at once, and stays until the next."""
        if self._upside_down:
            image = cv2.rotate(image, cv2.ROTATE_180)
        if image.ndim == 3:
            image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()
        with self._changed:
            self._jpeg = jpeg
            self._changed.notify_all()

    def play(self, images: Iterable[np.ndarray]) -> None:
        """Shows each in real time, and returns after the last. `images` may be a generator."""
        due = time.monotonic()
        for image in images:
            self.show(image)
            due = max(due + 1 / self.fps, time.monotonic())
            time.sleep(max(due - time.monotonic(), 0))

    def next_jpeg(self, sent: bytes | None) -> bytes:
        """Waits a little longer than a frame, so that nothing is repeated while a clip plays."""
        with self._changed:
            self._changed.wait_for(lambda: self._jpeg is not sent, 1.5 / self.fps)
            return self._jpeg

    def close(self) -> None:
        self.closed = True
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> "MjpegCamera":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Server(ThreadingHTTPServer):
    camera: MjpegCamera


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        camera = self.server.camera
        camera.logins_seen.append(offered := self.headers.get("Authorization", ""))
        if not self._admits(offered):
            challenge = f'Basic realm="{_REALM}"'
            if camera.login == "digest":
                challenge = f'Digest realm="{_REALM}", nonce="{camera.nonce}", qop="auth"'
            self._answer(401, "WWW-Authenticate", challenge)
        elif self.path.partition("?")[0] != "/stream":
            self._answer(200 if self.path == "/" else 404, "Content-Type", "text/html")
        else:
            self._answer(200, "Content-Type", "multipart/x-mixed-replace; boundary=frame")
            with suppress(OSError):
                self._stream(camera)

    def _answer(self, status: int, header: str, value: str) -> None:
        self.send_response(status)
        self.send_header(header, value)
        self.end_headers()

    def _stream(self, camera: MjpegCamera) -> None:
        jpeg = None
        while not camera.closed:
            jpeg = camera.next_jpeg(jpeg)
            if not camera.stalled:
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                camera.watched.set()

    def _admits(self, offered: str) -> bool:
        camera = self.server.camera
        kind, _, proof = offered.partition(" ")
        if kind.lower() != camera.login:
            return not camera.login
        if camera.login == "basic":
            return base64.b64decode(proof).decode() == f"{USER}:{camera.password}"
        if camera.login == "digest":  # RFC 7616, section 3.4.1
            given = parse_keqv_list(parse_http_list(proof))
            secret, request = _md5(USER, _REALM, camera.password), _md5("GET", self.path)
            expected = _md5(secret, camera.nonce, given["nc"], given["cnonce"], "auth", request)
            return given["response"] == expected
        return True

    def log_message(self, *_: Any) -> None:
        pass


def _md5(*parts: str) -> str:
    return hashlib.md5(":".join(parts).encode()).hexdigest()
