"""A message on the wire: AES-GCM under the door's own key, and signed if it is the hub's."""

import hashlib
from typing import Annotated, Literal

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import Field, TypeAdapter

from edge_runtime.base.errors import NightgateError
from edge_runtime.fleet.first_format import FirstDown, FirstUp
from edge_runtime.fleet.messages import Down, Page, Up
from edge_runtime.store.keys import Cipher, MasterKey

_SIGNATURE_BYTES = 64
_ANY_UP: TypeAdapter[Up | FirstUp] = TypeAdapter(
    Annotated[Up | FirstUp, Field(discriminator="format")]
)


def topic(door: str, way: Literal["up", "down"]) -> str:
    """By id, so that no name is ever part of a topic."""
    return f"nightgate/{door}/{way}"


def proof_of(secret: bytes) -> bytes:
    """Shows that a door once held a secret, and is no use as that secret."""
    return hashlib.sha256(b"former door " + secret).digest()


def digest_of(hub_state: bytes) -> bytes:
    return hashlib.sha256(hub_state).digest()[:16]


class HubSeal:
    """Every key comes from the master key, so a backup holds them all."""

    def __init__(self, master: MasterKey) -> None:
        self._master = master
        self._signer = Ed25519PrivateKey.from_private_bytes(master.derived("hub"))
        self.public = self._signer.public_key().public_bytes_raw()

    def secret_of(self, door: str) -> bytes:
        return self._master.derived(f"door {door}")

    def seal(self, door: str, message: Down | FirstDown, page_json: bytes = b"") -> bytes:
        plain = message.model_dump_json().encode() + b"\n" + page_json
        sealed = Cipher(self.secret_of(door)).seal(plain, topic(door, "down"))
        return self._signer.sign(sealed) + sealed

    def open(self, door: str, payload: bytes) -> Up | FirstUp | None:
        """None for what that door did not send. Raises ValueError on another format."""
        try:
            plain = Cipher(self.secret_of(door)).open(payload, topic(door, "up"))
        except NightgateError:
            return None
        return _ANY_UP.validate_json(plain)


class DoorSeal:
    def __init__(self, door: str, secret: bytes, hub: bytes) -> None:
        self._door = door
        self._cipher = Cipher(secret)
        self._hub = Ed25519PublicKey.from_public_bytes(hub)

    def seal(self, message: Up) -> bytes:
        return self._cipher.seal(message.model_dump_json().encode(), topic(self._door, "up"))

    def open(self, payload: bytes) -> tuple[Down, Page | None] | None:
        """None for what the hub did not send to this door. Raises ValueError on another format."""
        signature = payload[:_SIGNATURE_BYTES]
        sealed = payload[_SIGNATURE_BYTES:]
        try:
            self._hub.verify(signature, sealed)
            plain = self._cipher.open(sealed, topic(self._door, "down"))
        except (InvalidSignature, NightgateError):
            return None
        message, _, page = plain.partition(b"\n")
        return Down.model_validate_json(message), Page.model_validate_json(page) if page else None
