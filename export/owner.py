"""The owner's signing key, which stays on the workstation."""

import logging

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import config_folder, write_atomically

log = logging.getLogger(__name__)


def owner_key() -> Ed25519PrivateKey:
    """Made on first use."""
    path = config_folder() / "owner.key"
    if not path.exists():
        write_atomically(path, Ed25519PrivateKey.generate().private_bytes_raw(), mode=0o600)
        log.info("Made the signing key %s. Back it up: doors will accept no other.", path)
    try:
        return Ed25519PrivateKey.from_private_bytes(path.read_bytes())
    except ValueError as error:
        raise NightgateError(f"The signing key {path} is damaged. Restore it.") from error
