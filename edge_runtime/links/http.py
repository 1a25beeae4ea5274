"""HTTP requests that are made in time or not at all, and whose addresses are never shown."""

import logging
import socket
import ssl
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx

from edge_runtime.base.errors import NightgateError

logging.getLogger("httpx").setLevel(logging.WARNING)  # below that it logs each URL whole

# After an ordinary close the kernel goes on sending what it holds, for minutes. With this option
# a close resets the connection, and throws that away.
_RESET_ON_CLOSE = socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
_MIN_WAIT_SEC = 0.5
_MAX_REPLY_BYTES = 65536


class Unreachable(NightgateError):
    """The request was never sent."""

    @classmethod
    def from_error(cls, error: Exception) -> "Unreachable":
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        return cls("its certificate is not trusted" if untrusted else "it cannot be reached")


def tls_for(url: str, ca_file: Path | None = None) -> ssl.SSLContext:
    """Make it once: loading the system's CAs takes longer than a request."""
    if not url.lower().startswith("https"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise NightgateError(f"Cannot read a certificate from {ca_file}.") from error


def require_awake(url: str, tls: ssl.SSLContext, deadline: float) -> None:
    """Raises unless the server's own program answers, and not only its operating system.

    It sends no request, since a simple relay opens on any. A server that is awake completes a TLS
    handshake, and hangs up on a plain connection that has ended with nothing in it.
    """
    parts = urlsplit(url)
    secure = parts.scheme == "https"
    address = parts.hostname, parts.port or (443 if secure else 80)
    try:
        with socket.create_connection(address, _wait_sec(deadline)) as connection:
            if secure:
                tls.wrap_socket(connection, server_hostname=parts.hostname).close()
                return
            connection.shutdown(socket.SHUT_WR)
            with suppress(ConnectionResetError):
                connection.recv(1)
    except TimeoutError:
        raise Unreachable("it did not answer in time") from None
    except (OSError, ValueError) as error:
        raise Unreachable.from_error(error) from None


def _wait_sec(deadline: float) -> float:
    return max(deadline - time.monotonic(), _MIN_WAIT_SEC)


class Exchange:
    """Requests on one connection, of which none is sent after `deadline`.

    It follows no redirect and uses no proxy. An error's message is a clause with no address in it.
    """

    def __init__(
        self, tls: ssl.SSLContext, deadline: float, login: httpx.Auth | None = None
    ) -> None:
        self._deadline = deadline
        transport = httpx.HTTPTransport(verify=tls, socket_options=[_RESET_ON_CLOSE])
        self._client = httpx.Client(transport=transport, auth=login, trust_env=False)

    def request(self, method: str, url: str, body: bytes, headers: dict[str, str]) -> str:
        """The start of the reply. It raises unless the status is 2xx."""
        with (
            self._explained(),
            self._client.stream(
                method,
                url,
                content=body or None,
                headers=headers,
                timeout=_wait_sec(self._deadline),
                extensions={"trace": self._before_step},
            ) as response,
        ):
            if response.status_code in (401, 403):
                raise NightgateError(f"it refused the login (status {response.status_code})")
            if not response.is_success:
                raise NightgateError(f"it answered with status {response.status_code}")
            return self._start_of(response)

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Unreachable.from_error(error) from None
        except httpx.TimeoutException:
            raise NightgateError("it did not answer in time") from None
        # Digest login raises the last two on a challenge that it does not know.
        except (httpx.HTTPError, httpx.InvalidURL, OSError, KeyError, NotImplementedError) as error:
            raise NightgateError(f"the request failed ({type(error).__name__})") from None

    def _before_step(self, step: str, _details: dict[str, Any]) -> None:
        # No timeout covers the look-up of a name, and a digest login sends the request twice.
        if step.endswith("send_request_headers.started") and time.monotonic() > self._deadline:
            raise Unreachable("it could not be reached in time")

    def _start_of(self, response: httpx.Response) -> str:
        reply = b""
        for chunk in response.iter_bytes():
            reply += chunk
            if len(reply) > _MAX_REPLY_BYTES or time.monotonic() > self._deadline + _MIN_WAIT_SEC:
                break
        return reply.decode(errors="replace")
