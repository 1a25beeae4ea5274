"""Signs engines into a bundle, with the key that signed the bundle."""

from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.bundle.engine_pack import Engine, EnginePack, Target, write_pack
from edge_runtime.bundle.signing import ENGINES_CONTEXT, sign
from edge_runtime.bundle.store import ENGINE_PACK
from edge_runtime.install.engines import build_engines, manifest_sha256, signed_pack, this_target
from export.owner import owned_bundle, owner_key


def build_into(folder: Path) -> None:
    """Builds engines on this machine."""
    bundle = owned_bundle(folder)
    _add(folder, bundle.signer, build_engines(bundle), {this_target()})


def add_into(folder: Path, file: Path) -> None:
    """Takes the engines that another machine built from the same bundle."""
    bundle = owned_bundle(folder)
    pack = EnginePack.load(file)
    if pack.index.manifest_sha256 != manifest_sha256(folder):
        raise NightgateError(f"{file} was built from another bundle than {folder}.")
    engines = ((engine, pack.plan(engine)) for engine in pack.index.engines)
    _add(folder, bundle.signer, engines, {engine.target for engine in pack.index.engines})


def _add(
    folder: Path, owner: str | None, engines: Iterable[tuple[Engine, bytes]], targets: set[Target]
) -> None:
    """The bundle keeps its engines for other kinds of machine."""
    if (folder / ENGINE_PACK).exists():
        try:
            earlier = signed_pack(folder, owner)
        except NightgateError as error:
            raise NightgateError(f"{error} Delete it, and repeat the command.") from error
        kept = [engine for engine in earlier.index.engines if engine.target not in targets]
        engines = chain(((engine, earlier.plan(engine)) for engine in kept), engines)
    signer = partial(sign, owner_key(), context=ENGINES_CONTEXT)
    write_pack(folder / ENGINE_PACK, manifest_sha256(folder), engines, signer)
