"""The master key, where it lives, and the keys that come from it."""

import hmac
import os
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import config_folder, write_private

KEY_BYTES = 32
_NONCE_BYTES = 12
_CREDENTIAL = "nightgate.key"


class Cipher:
    """AES-GCM. `label` ties a sealed value to its row, so it cannot be moved to another."""

    def __init__(self, key: bytes) -> None:
        self._aes = AESGCM(key)

    def seal(self, plain: bytes, label: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._aes.encrypt(nonce, plain, label.encode())

    def open(self, sealed: bytes, label: str) -> bytes:
        try:
            return self._aes.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], label.encode())
        except (InvalidTag, ValueError, TypeError) as error:
            raise NightgateError(f"The database is damaged ({label}). Restore a backup.") from error


class MasterKey:
    def __init__(self, secret: bytes) -> None:
        self.secret = secret
        self.check = self.derived("check")
        self.events = self.derived("events")
        self.seals = self.derived("seals")
        self.people = Cipher(self.derived("people"))

    def derived(self, purpose: str) -> bytes:
        return hmac.digest(self.secret, purpose.encode(), "sha256")

    @classmethod
    def create(cls, path: Path, secret: bytes | None = None) -> "MasterKey":
        secret = secret or os.urandom(KEY_BYTES)
        write_private(path, secret)
        return cls(secret)

    @classmethod
    def load(cls, path: Path, check: bytes) -> "MasterKey":
        """From the service's systemd credential if it has one, else from `path`."""
        credentials = os.environ.get("CREDENTIALS_DIRECTORY")
        if credentials and Path(credentials, _CREDENTIAL).exists():
            path = Path(credentials, _CREDENTIAL)
        elif not path.exists():
            raise NightgateError(
                f"The site's master key {path} is missing. Run as the user who made the site, "
                "or set key_file in site.toml."
            )
        elif path.stat().st_mode & 0o077:
            raise NightgateError(f"Other users can open the master key. Run: chmod 600 {path}")
        key = cls(path.read_bytes())
        if not hmac.compare_digest(key.check, check):
            raise NightgateError(f"{path} is not this site's master key.")
        return key


def default_key_file(site_id: str) -> Path:
    return config_folder() / "keys" / f"{site_id}.key"
