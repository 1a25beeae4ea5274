"""MJPEG over HTTP: logs in, and cuts the stream into JPEGs.

GStreamer's own HTTP source can neither pin a certificate nor answer a SHA-256 digest.
"""

import ssl
from collections.abc import Iterable, Iterator

from edge_runtime.base.errors import NightgateError
from edge_runtime.capture.appsrc import Buffers
from edge_runtime.capture.certificate import PIN_ADVICE, pinned_context

MAX_JPEG_BYTES = 16_000_000
_TIMEOUT_SEC = 5
_START_OF_IMAGE, _END_OF_IMAGE = b"\xff\xd8\xff", b"\xff\xd9"
_MARKER, _START_OF_SCAN = 0xFF, 0xDA


def split_jpegs(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Goes by JPEG's own markers, since cameras get boundaries and lengths wrong.

    A picture is given as soon as its last byte comes. One that was cut short is dropped.
    """
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        while (start := pending.find(_START_OF_IMAGE)) >= 0:
            scan = _end_of_headers(pending, start)
            end = pending.find(_END_OF_IMAGE, scan)
            if end < 0:
                break
            next_start = pending.find(_START_OF_IMAGE, scan, end)
            if next_start >= 0:
                del pending[:next_start]
                continue
            end += len(_END_OF_IMAGE)
            yield bytes(pending[start:end])
            del pending[:end]
        if len(pending) > MAX_JPEG_BYTES:
            raise NightgateError(f"it sent {MAX_JPEG_BYTES // 10**6} MB with no whole JPEG.")


def _end_of_headers(data: bytearray, start: int) -> int:
    """Steps over each header by its length, since EXIF can hold a small JPEG of its own."""
    at = start + 2
    while at + 4 <= len(data):
        if data[at] != _MARKER or data[at + 1] == _START_OF_SCAN:
            return at
        is_padding = data[at + 1] == _MARKER
        at += 1 if is_padding else 2 + int.from_bytes(data[at + 2 : at + 4], "big")
    return len(data)


def read_mjpeg(url: str, user: str, password: str, pinned: str) -> Buffers:
    import httpx

    trust = pinned_context(url, pinned) if pinned else ssl.create_default_context()
    try:
        # A camera is on the local network, so no proxy from the environment is used.
        with httpx.Client(verify=trust, timeout=_TIMEOUT_SEC, trust_env=False) as client:
            request = client.build_request("GET", url, headers={"Accept-Encoding": "identity"})
            response = client.send(request, stream=True)
            if response.status_code == httpx.codes.UNAUTHORIZED and user:
                # The camera says which login it wants, so a digest's password is never sent.
                response.close()
                digest = "digest" in response.headers.get("WWW-Authenticate", "").lower()
                login = (httpx.DigestAuth if digest else httpx.BasicAuth)(user, password)
                response = client.send(request, stream=True, auth=login)
            _require_stream(response.status_code, response.headers.get("Content-Type", ""))
            for jpeg in split_jpegs(response.iter_raw()):
                yield "image/jpeg,framerate=0/1", jpeg
    except (httpx.HTTPError, httpx.InvalidURL, KeyError, NotImplementedError) as error:
        # The last two are how httpx refuses a digest of a kind that it lacks.
        cause = f"{str(error).rstrip('.') or type(error).__name__}."
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            cause = f"its certificate is not trusted. {PIN_ADVICE}"
        raise NightgateError(cause) from error


def _require_stream(status: int, content_type: str) -> None:
    if status in (401, 403):
        raise NightgateError("it refused the login. Check the user and password in the address.")
    if status != 200:
        raise NightgateError(f"it answered HTTP {status}. Check the path of its MJPEG stream.")
    if not content_type.lower().startswith(("multipart/", "video/x-motion-jpeg")):
        kind = content_type.partition(";")[0][:40] or "no content type"
        raise NightgateError(f"it serves {kind}, not MJPEG. Give the address of its stream.")
