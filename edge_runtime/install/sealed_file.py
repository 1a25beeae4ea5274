"""A file under a passphrase, written and read as a stream: no plain copy touches the disk."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import private_file
from edge_runtime.store.keys import KEY_BYTES

_MAGIC = b"nightgate backup "
FORMAT = b"2\n"
_READABLE_FORMATS = (b"1\n", FORMAT)  # they differ only in what the archive holds
_SALT_BYTES = 16
_NONCE_BYTES = 12
_TAG_BYTES = 16
_BLOCK_BYTES = 16
_HEADER_BYTES = len(_MAGIC + FORMAT) + _SALT_BYTES + _NONCE_BYTES
_LABEL = b"backup"
_PIECE_BYTES = 1 << 20
_SCRYPT_COST = 2**17


@contextmanager
def sealing(file: Path, passphrase: str) -> Iterator[IO[bytes]]:
    """What is written becomes `file`, under AES-GCM, if the block succeeds."""
    salt = os.urandom(_SALT_BYTES)
    nonce = os.urandom(_NONCE_BYTES)
    encryptor = Cipher(_aes(passphrase, salt), modes.GCM(nonce)).encryptor()
    encryptor.authenticate_additional_data(_LABEL)
    with private_file(file) as sealed:
        sealed.write(_MAGIC + FORMAT + salt + nonce)
        with io.BufferedWriter(_Encrypting(sealed, encryptor)) as plain:
            yield plain
        sealed.write(encryptor.finalize() + encryptor.tag)


@contextmanager
def unsealed(file: Path, passphrase: str) -> Iterator[IO[bytes]]:
    """Authenticates the whole file, and then gives its content, in which one can seek."""
    with file.open("rb") as sealed:
        if sealed.read(len(_MAGIC)) != _MAGIC:
            raise NightgateError(f"{file} is not a backup.")
        if sealed.read(len(FORMAT)) not in _READABLE_FORMATS:
            raise NightgateError(f"{file} is of a later format. Upgrade Nightgate.")
        aes = _aes(passphrase, sealed.read(_SALT_BYTES))
        nonce = sealed.read(_NONCE_BYTES)
        end = file.stat().st_size - _TAG_BYTES
        try:
            decryptor = Cipher(aes, modes.GCM(nonce)).decryptor()
            decryptor.authenticate_additional_data(_LABEL)
            while (left := end - sealed.tell()) > 0:
                decryptor.update(sealed.read(min(left, _PIECE_BYTES)))
            decryptor.finalize_with_tag(sealed.read())
        except (InvalidTag, ValueError) as error:
            raise NightgateError(f"The passphrase is wrong, or {file} is damaged.") from error
        yield io.BufferedReader(_Decrypting(sealed, aes, nonce, end - _HEADER_BYTES), _PIECE_BYTES)


class _Encrypting(io.RawIOBase):
    def __init__(self, sealed: IO[bytes], encryptor: CipherContext) -> None:
        self._sealed = sealed
        self._encryptor = encryptor

    def writable(self) -> bool:
        return True

    def write(self, plain: Any) -> int:
        return self._sealed.write(self._encryptor.update(plain))


class _Decrypting(io.RawIOBase):
    """GCM encrypts in counter mode, so any part can be read alone once the tag has been checked."""

    def __init__(self, sealed: IO[bytes], aes: algorithms.AES, nonce: bytes, size: int) -> None:
        self._sealed = sealed
        self._aes = aes
        self._nonce = nonce
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        self._position = max(origin + offset, 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        length = max(min(len(buffer), self._size - self._position), 0)
        block, skipped = divmod(self._position, _BLOCK_BYTES)
        counter = self._nonce + (block + 2).to_bytes(4, "big")  # NIST SP 800-38D, section 7.1
        decryptor = Cipher(self._aes, modes.CTR(counter)).decryptor()
        self._sealed.seek(_HEADER_BYTES + self._position - skipped)
        plain = decryptor.update(self._sealed.read(skipped + length))[skipped:]
        buffer[: len(plain)] = plain
        self._position += len(plain)
        return len(plain)


def _aes(passphrase: str, salt: bytes) -> algorithms.AES:
    scrypt = Scrypt(salt, KEY_BYTES, n=_SCRYPT_COST, r=8, p=1)
    return algorithms.AES(scrypt.derive(passphrase.encode()))
