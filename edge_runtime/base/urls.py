"""Addresses that may hold a password, in a form that is safe to show."""

from urllib.parse import urlsplit


def masked(url: str) -> str:
    """The scheme, host and port alone. A login, a path or a query may each hold a secret."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    hidden = "/..." if parts.path.strip("/") or parts.query else ""
    return f"{parts.scheme}://{host}{hidden}"
