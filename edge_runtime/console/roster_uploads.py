"""The photos that each administrator has sent ahead of a roster."""

import secrets
import threading
from dataclasses import dataclass
from pathlib import Path

from fastapi import HTTPException

from edge_runtime.enrolment.staging import Staging

_KEPT_SEC = 3600  # after its last use


@dataclass
class _Upload:
    name: str
    staging: Staging
    expiry: threading.Timer


class RosterUploads:
    """A session or a token has one upload at a time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_token: dict[str, _Upload] = {}
        self._lock = threading.RLock()

    def start(self, token_id: str) -> str:
        """Returns the new upload's name."""
        name = secrets.token_urlsafe()
        self._keep(token_id, name, Staging(self._folder))
        return name

    def get(self, token_id: str, name: str) -> Staging:
        with self._lock:
            upload = self._by_token.get(token_id)
            if upload is None or upload.name != name:
                raise HTTPException(409, "The photos are no longer held. Preview it again.")
            self._keep(token_id, name, upload.staging)
            return upload.staging

    def drop(self, token_id: str) -> None:
        with self._lock:
            if upload := self._by_token.pop(token_id, None):
                upload.expiry.cancel()

    def _keep(self, token_id: str, name: str, staging: Staging) -> None:
        expiry = threading.Timer(_KEPT_SEC, self.drop, [token_id])
        expiry.daemon = True
        with self._lock:
            self.drop(token_id)
            self._by_token[token_id] = _Upload(name, staging, expiry)
            expiry.start()
