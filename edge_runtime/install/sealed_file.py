"""A file under a passphrase, written and read in pieces: a hub's database can outgrow memory."""

import os
from pathlib import Path
from typing import IO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import replacing
from edge_runtime.store.keys import KEY_BYTES

_MAGIC, FORMAT = b"nightgate backup ", b"1\n"
_SALT_BYTES, _NONCE_BYTES, _TAG_BYTES = 16, 12, 16
_LABEL, _PIECE_BYTES = b"backup", 1 << 20


def seal(plain: IO[bytes], file: Path, passphrase: str) -> None:
    salt, nonce = os.urandom(_SALT_BYTES), os.urandom(_NONCE_BYTES)
    encryptor = _cipher(passphrase, salt, nonce).encryptor()
    encryptor.authenticate_additional_data(_LABEL)
    with replacing(file, mode=0o600) as sealed:
        sealed.write(_MAGIC + FORMAT + salt + nonce)
        while piece := plain.read(_PIECE_BYTES):
            sealed.write(encryptor.update(piece))
        sealed.write(encryptor.finalize() + encryptor.tag)


def unseal(file: Path, plain: IO[bytes], passphrase: str) -> None:
    """What it has written to `plain` is not to be trusted if it raises."""
    with file.open("rb") as sealed:
        if (start := sealed.read(len(_MAGIC + FORMAT))) != _MAGIC + FORMAT:
            later = start.startswith(_MAGIC)
            cause = "of a later format. Upgrade Nightgate" if later else "not a backup"
            raise NightgateError(f"{file} is {cause}.")
        try:
            salt, nonce = sealed.read(_SALT_BYTES), sealed.read(_NONCE_BYTES)
            decryptor = _cipher(passphrase, salt, nonce).decryptor()
            decryptor.authenticate_additional_data(_LABEL)
            end = file.stat().st_size - _TAG_BYTES
            while (left := end - sealed.tell()) > 0:
                plain.write(decryptor.update(sealed.read(min(left, _PIECE_BYTES))))
            decryptor.finalize_with_tag(sealed.read())
        except (InvalidTag, ValueError) as error:
            raise NightgateError(f"The passphrase is wrong, or {file} is damaged.") from error


def _cipher(passphrase: str, salt: bytes, nonce: bytes) -> "Cipher[modes.GCM]":
    key = Scrypt(salt, KEY_BYTES, n=2**17, r=8, p=1).derive(passphrase.encode())
    return Cipher(algorithms.AES(key), modes.GCM(nonce))
