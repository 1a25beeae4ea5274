"""The owner's signing key, which stays on the workstation."""

import logging
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import config_folder, write_atomically
from edge_runtime.bundle.store import Bundle

log = logging.getLogger(__name__)


def owner_key() -> Ed25519PrivateKey:
    """Made on first use."""
    path = _key_file()
    if not path.exists():
        write_atomically(path, Ed25519PrivateKey.generate().private_bytes_raw(), mode=0o600)
        log.info("Made the signing key %s. Back it up: doors will accept no other.", path)
    try:
        return Ed25519PrivateKey.from_private_bytes(path.read_bytes())
    except ValueError as error:
        raise NightgateError(f"The signing key {path} is damaged. Restore it.") from error


def owned_bundle(folder: Path) -> Bundle:
    """The bundle, if this workstation's key signed it."""
    bundle = Bundle.load(folder)
    # With no key here nothing is ours, and a door must not come to make one.
    if (
        not _key_file().exists()
        or bundle.signer != owner_key().public_key().public_bytes_raw().hex()
    ):
        raise NightgateError(
            f"{folder} is not signed with your key. Make it with `nightgate export`."
        )
    return bundle


def _key_file() -> Path:
    return config_folder() / "owner.key"
