"""Reads and writes bundle folders. Every bundle that runs has passed through `Bundle.load`."""

import hashlib
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from edge_runtime.base.errors import NightgateError, explain
from edge_runtime.base.files import new_folder, write_atomically
from edge_runtime.base.layout import ACTIVE, MANIFEST, SIGNATURE
from edge_runtime.bundle.manifest import FORMAT, ROLES, Manifest, Role
from edge_runtime.bundle.signing import signer_of

ENGINE_PACK = "engines.zip"  # optional, and signed apart from the manifest
_SELF_TEST = "self_test.npz"
FILES = (MANIFEST, SIGNATURE, ENGINE_PACK, _SELF_TEST, *(f"{role}.onnx" for role in ROLES))


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    graphs: dict[Role, bytes]
    self_test: dict[str, np.ndarray]  # "<role>_inputs" and "<role>_outputs"
    signer: str | None = None  # the public key that signed the folder it was loaded from

    @classmethod
    def load(cls, folder: Path) -> "Bundle":
        source = folder.resolve()  # an activation may move a link while this reads
        if source.is_dir() and not any((source / name).exists() for name in FILES):
            raise NightgateError(f"{folder} is not a bundle. `nightgate export` makes one.")
        text = _read(source, MANIFEST)
        manifest = _parse(folder, text)
        signer = None
        if (source / SIGNATURE).exists():
            signer = signer_of(_read(source, SIGNATURE), text)
            if signer is None:
                raise _damaged(folder, f"{MANIFEST} does not match its signature")

        def verified(name: str) -> bytes:
            data = _read(source, name)
            if hashlib.sha256(data).hexdigest() != manifest.sha256.get(name):
                raise _damaged(folder, f"{name} does not match its hash")
            return data

        graphs = {role: verified(f"{role}.onnx") for role in ROLES}
        with np.load(io.BytesIO(verified(_SELF_TEST)), allow_pickle=False) as vectors:
            return cls(manifest, graphs, dict(vectors), signer)

    def save(self, folder: Path, sign: Callable[[bytes], bytes] | None = None) -> None:
        """Writes a new folder, whole or not at all. It is unsigned unless `sign` is given."""
        vectors = io.BytesIO()
        np.savez_compressed(vectors, **self.self_test)  # type: ignore[arg-type]
        files = {f"{role}.onnx": graph for role, graph in self.graphs.items()}
        files[_SELF_TEST] = vectors.getvalue()
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        manifest = self.manifest.model_copy(update={"sha256": hashes})
        files[MANIFEST] = manifest.model_dump_json(indent=2).encode()
        if sign:
            files[SIGNATURE] = sign(files[MANIFEST])
        with new_folder(folder) as draft:
            for name, data in files.items():
                write_atomically(draft / name, data)


def bundle_folder_at(path: Path) -> Path:
    """A bundle's own folder, or that of the bundle in a site or a run."""
    return path / ACTIVE if (path / ACTIVE).is_dir() else path


def bundle_at(path: Path) -> Bundle:
    return Bundle.load(bundle_folder_at(path))


def copy_bundle(source: Path, folder: Path) -> None:
    """Checks it, and copies it with its signature."""
    Bundle.load(source)
    for name in FILES:
        if (source / name).exists():
            write_atomically(folder / name, (source / name).read_bytes())


def _parse(folder: Path, text: bytes) -> Manifest:
    try:
        fields = json.loads(text)
        version = fields.get("format") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise NightgateError(f"The bundle {folder} has format {version}. Upgrade Nightgate.")
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise _damaged(folder, f"{MANIFEST}: {explain(error)}") from error
    except ValueError as error:
        raise _damaged(folder, f"{MANIFEST} is not JSON") from error


def _read(folder: Path, name: str) -> bytes:
    if not folder.is_dir():
        raise NightgateError(f"There is no bundle at {folder}. A bundle is a folder.")
    try:
        return (folder / name).read_bytes()
    except OSError as error:
        raise _damaged(folder, f"{name}: {error.strerror}") from error


def _damaged(folder: Path, cause: str) -> NightgateError:
    return NightgateError(f"The bundle {folder} is damaged ({cause}). Replace it with a good copy.")
