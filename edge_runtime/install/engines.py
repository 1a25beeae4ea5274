"""Builds a bundle's engines ahead of time, and decides whether a door takes prebuilt ones."""

import hashlib
import logging
import platform
import shutil
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

from edge_runtime.base import layout
from edge_runtime.base.errors import NightgateError
from edge_runtime.bundle.engine_pack import Engine, EnginePack, Layer, Target
from edge_runtime.bundle.manifest import ROLES, Role
from edge_runtime.bundle.store import ENGINE_PACK, MANIFEST, Bundle
from edge_runtime.faces.models import Models
from edge_runtime.inference.backends import open_runner
from edge_runtime.inference.gpu import open_gpu
from edge_runtime.inference.runner import Shape
from edge_runtime.inference.tensorrt_engine import (
    build_engine,
    engine_path,
    import_tensorrt,
    write_checked,
)
from edge_runtime.inference.tensorrt_runner import TensorRtRunner
from edge_runtime.settings.file import read_config

log = logging.getLogger(__name__)


def this_target() -> Target:
    trt = import_tensorrt()
    gpu = None if trt.__name__ == "tensorrt_rtx" else open_gpu().name
    return Target(tensorrt=f"{trt.__name__} {trt.__version__}", machine=platform.machine(), gpu=gpu)


def manifest_sha256(bundle_folder: Path) -> str:
    return hashlib.sha256((bundle_folder / MANIFEST).read_bytes()).hexdigest()


def shapes_of(bundle: Bundle) -> list[tuple[Role, Shape]]:
    """Every engine that a door asks for."""
    shapes: list[tuple[Role, Shape]] = [("detector", (1, 1, *hw)) for hw in TensorRtRunner.sizes_hw]
    shapes += [(role, bundle.self_test[f"{role}_inputs"].shape[1:]) for role in ROLES]
    return list(dict.fromkeys(shapes))


def build_engines(bundle: Bundle) -> Iterator[tuple[Engine, bytes]]:
    """For this machine: each engine's description, and the engine."""
    target = this_target()
    shapes = shapes_of(bundle)
    for number, (role, shape) in enumerate(shapes, 1):
        log.info("Building engine %d of %d: the %s at %s.", number, len(shapes), role, shape)
        plan, layers = build_engine(bundle.graphs[role], shape)
        engine = Engine(
            graph=role,
            shape=shape,
            precision=bundle.manifest.precision[role],
            target=target,
            size_bytes=len(plan),
            sha256=hashlib.sha256(plan).hexdigest(),
            layers=[Layer(**asdict(layer)) for layer in layers],
        )
        yield engine, plan


def signed_pack(bundle_folder: Path, owner: str | None) -> EnginePack:
    """A bundle's engines, if `owner` signed them for this very bundle."""
    pack = EnginePack.load(bundle_folder / ENGINE_PACK)
    if owner is None or pack.signer != owner:
        raise NightgateError(f"{pack.path} is not signed with the owner's key.")
    if pack.index.manifest_sha256 != manifest_sha256(bundle_folder):
        raise NightgateError(f"{pack.path} was built from another bundle.")
    return pack


def take_prebuilt(site: Path, bundle_folder: Path, owner: str | None) -> None:
    """Puts a bundle's engines in the site's cache, if they are signed, fit and pass the self-test.

    `owner` is the key that the site trusts. The site builds whatever this does not put there.
    """
    if not (bundle_folder / ENGINE_PACK).exists():
        return
    if read_config(site / layout.CONFIG).inference.backend != "tensorrt":
        return
    # Until they have passed, they lie where no door looks, even if this process is killed.
    trial = site / layout.ENGINES / "prebuilt"
    shutil.rmtree(trial, ignore_errors=True)
    try:
        _unpack_and_test(signed_pack(bundle_folder, owner), Bundle.load(bundle_folder), trial)
        for file in trial.iterdir():
            file.replace(trial.parent / file.name)
        log.info("The bundle's prebuilt engines passed the self-test.")
    except NightgateError as error:
        log.warning("This door builds its own engines, and not the bundle's: %s", error)
    finally:
        shutil.rmtree(trial, ignore_errors=True)


def _unpack_and_test(pack: EnginePack, bundle: Bundle, folder: Path) -> None:
    target = this_target()
    fitting = [engine for engine in pack.index.engines if engine.target == target]
    if not fitting:
        where = f"{target.gpu or 'an RTX GPU'}, {target.machine}"
        raise NightgateError(f"None was built for {target.tensorrt} on {where}.")
    for engine in fitting:
        path = engine_path(bundle.graphs[engine.graph], engine.shape, open_gpu().name, folder)
        write_checked(path, pack.plan(engine))
    Models(bundle, partial(open_runner, backend="tensorrt", engines=folder)).close()
