"""Trust in one certificate, by its SHA-256 fingerprint, for cameras that sign their own."""

import hashlib
import ssl
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from edge_runtime.base.errors import NightgateError
from edge_runtime.capture.gst import gi_module

PIN_ADVICE = "If it is the camera's own certificate, trust it with `nightgate cameras pin`."
_PORTS = {"rtsps": 322, "https": 443}
_TIMEOUT_SEC = 3


def fingerprint(der: bytes) -> str:
    return hashlib.sha256(der).hexdigest()


def fetch_certificate(url: str) -> bytes:
    """The certificate that the server shows, in DER and unverified. No login is sent."""
    parts = urlsplit(url)
    if parts.scheme not in _PORTS:
        raise NightgateError("Only rtsps:// and https:// cameras have a certificate.")
    address = parts.hostname or "", parts.port or _PORTS[parts.scheme]
    try:
        return ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(address, timeout=_TIMEOUT_SEC))
    except OSError as error:
        raise NightgateError(f"Cannot get the certificate of {parts.netloc}: {error}.") from error


def pinned_context(url: str, pinned: str) -> ssl.SSLContext:
    """A context that trusts the pinned certificate, under any name and at any date."""
    der = fetch_certificate(url)
    if fingerprint(der) != pinned:
        raise NightgateError(f"its certificate is not the pinned one. {PIN_ADVICE}")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    # A camera's certificate often dates from 1970, or has expired. This is OpenSSL's
    # X509_V_FLAG_NO_CHECK_TIME, which Python does not name.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | 0x200000
    context.load_verify_locations(cadata=der)
    return context


def set_rtsp_trust(rtspsrc: Any, pinned: str) -> None:
    """With a fingerprint, that certificate alone is trusted. Without, the system's authorities."""
    authorities = _take_authorities()
    if pinned:
        rtspsrc.connect("accept-certificate", _is_pinned, pinned)
    else:
        rtspsrc.set_property("tls-database", authorities)


@cache
def _take_authorities() -> Any:
    """Empties GIO's default database, and returns the one that it had.

    rtspsrc asks about a certificate only if the default database refuses it. Otherwise any
    certificate from an authority would pass in place of the pinned one.
    """
    gio = gi_module("Gio", "2.0")
    backend = gio.TlsBackend.get_default()
    if not backend.supports_tls():
        raise NightgateError("rtsps:// needs TLS. Run: sudo apt install glib-networking")

    class NoAuthorities(gio.TlsDatabase):  # type: ignore[name-defined]
        def do_verify_chain(self, *_: Any) -> Any:
            return gio.TlsCertificateFlags.UNKNOWN_CA

    authorities = backend.get_default_database()
    backend.set_default_database(NoAuthorities())
    return authorities


def _is_pinned(_source: Any, _connection: Any, certificate: Any, _errors: Any, pinned: str) -> bool:
    return fingerprint(ssl.PEM_cert_to_DER_cert(certificate.props.certificate_pem)) == pinned
