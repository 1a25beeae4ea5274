"""Ed25519 signatures over a manifest, which holds the hash of every other file."""

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

# What is signed starts with one of these, so that one kind never passes for the other.
_BUNDLE_CONTEXT = b"nightgate bundle\n"
ENGINES_CONTEXT = b"nightgate engines\n"
_KEY_BYTES = 32


def sign(key: Ed25519PrivateKey, manifest: bytes, context: bytes = _BUNDLE_CONTEXT) -> bytes:
    """The public key, then the signature."""
    return key.public_key().public_bytes_raw() + key.sign(context + manifest)


def signer_of(signature: bytes, manifest: bytes, context: bytes = _BUNDLE_CONTEXT) -> str | None:
    """The public key in hex, or None if the signature is not valid."""
    public, proof = signature[:_KEY_BYTES], signature[_KEY_BYTES:]
    try:
        Ed25519PublicKey.from_public_bytes(public).verify(proof, context + manifest)
    except (InvalidSignature, ValueError):
        return None
    return public.hex()
