"""Prebuilt TensorRT engines as one zip file: an index, its signature, and the engines.

An engine is machine code that a door runs, so a door reads none before it has checked the
signature on the index, which holds the hash of each engine and of the bundle's manifest.
"""

import hashlib
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import replacing
from edge_runtime.bundle.manifest import Precision, Role, Strict
from edge_runtime.bundle.signing import ENGINES_CONTEXT, signer_of

FORMAT = 1
_INDEX = "index.json"
_SIGNATURE = "index.sig"
_MAX_INDEX_BYTES = 20_000_000
_MAX_ENGINE_BYTES = 2 << 30


class Target(Strict):
    """What an engine runs on, and on nothing else."""

    tensorrt: str = Field(description="The package and its version.")
    machine: str = Field(description="The CPU's architecture.")
    gpu: str | None = Field(description="None for TensorRT-RTX, which builds for all its GPUs.")


class Layer(Strict):
    name: str
    kind: str
    precision: str
    multiplies: bool
    fell_back: bool


class Engine(Strict):
    graph: Role
    shape: tuple[int, ...]
    precision: Precision
    target: Target
    size_bytes: int = Field(ge=0, le=_MAX_ENGINE_BYTES)
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    layers: list[Layer]


class Index(Strict):
    format: Literal[1] = 1
    manifest_sha256: str = Field(description="Of the bundle that the engines were built from.")
    engines: list[Engine]


@dataclass(frozen=True)
class EnginePack:
    path: Path
    index: Index
    signer: str | None  # the public key that signed the index

    @classmethod
    def load(cls, path: Path) -> "EnginePack":
        with _reading(path) as archive:
            text = _read(archive, _INDEX, _MAX_INDEX_BYTES)
            signer = None
            if _SIGNATURE in archive.namelist():
                signature = _read(archive, _SIGNATURE, _MAX_INDEX_BYTES)
                signer = signer_of(signature, text, ENGINES_CONTEXT)
                if signer is None:
                    raise ValueError("its index does not match its signature")
            fields = json.loads(text)
            version = fields.get("format") if isinstance(fields, dict) else None
            if isinstance(version, int) and version > FORMAT:
                raise NightgateError(f"{path} has format {version}. Upgrade Nightgate.")
            return cls(path, Index.model_validate(fields), signer)

    def plan(self, engine: Engine) -> bytes:
        """The serialized engine, checked against its hash."""
        with _reading(self.path) as archive:
            plan = _read(archive, _file_name(engine), engine.size_bytes)
            if hashlib.sha256(plan).hexdigest() != engine.sha256:
                raise ValueError(f"the {engine.graph}'s engine does not match its hash")
            return plan


def write_pack(
    path: Path,
    manifest_sha256: str,
    engines: Iterable[tuple[Engine, bytes]],
    sign: Callable[[bytes], bytes] | None = None,
) -> None:
    """Whole or not at all."""
    listed = []
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for engine, plan in engines:
            listed.append(engine)
            if _file_name(engine) not in archive.namelist():
                archive.writestr(_file_name(engine), plan)
        text = Index(manifest_sha256=manifest_sha256, engines=listed).model_dump_json().encode()
        archive.writestr(_INDEX, text)
        if sign:
            archive.writestr(_SIGNATURE, sign(text))


def _file_name(engine: Engine) -> str:
    return f"{engine.sha256}.engine"


def _read(archive: zipfile.ZipFile, name: str, most_bytes: int) -> bytes:
    with archive.open(name) as file:
        return file.read(most_bytes)


@contextmanager
def _reading(path: Path) -> Iterator[zipfile.ZipFile]:
    if not path.is_file():
        raise NightgateError(f"There is no file of engines at {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except NightgateError:
        raise
    except Exception as error:  # zipfile, its codecs, json and pydantic have no common base
        cause = str(error).partition("\n")[0]
        raise NightgateError(f"{path} is not a whole file of engines ({cause}).") from error
