"""Prebuilt engines. TensorRT-RTX really builds them; with no GPU, OpenVINO stands in to run."""

import hashlib
import json
import logging
import os
import shutil
import zipfile
from functools import partial
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge_runtime import NightgateError
from edge_runtime.bundle.engine_pack import EnginePack, write_pack
from edge_runtime.bundle.signing import ENGINES_CONTEXT, sign
from edge_runtime.bundle.store import ENGINE_PACK
from edge_runtime.inference import tensorrt_engine
from edge_runtime.inference.engine_layers import parse_layers
from edge_runtime.inference.openvino_runner import OpenVinoRunner
from edge_runtime.inference.tensorrt_engine import cached_plan, engine_path
from edge_runtime.inference.tensorrt_runner import TensorRtRunner
from edge_runtime.install import engines
from edge_runtime.install.activate import stage
from export.engines import add_into
from export.owner import owner_key
from tests.support.bundles import owner, variant
from tests.support.cli import nightgate

pytest.importorskip("tensorrt_rtx")
GPU = "Orin (SM 8.7)"


@pytest.fixture(scope="module")
def built(light_bundle, tmp_path_factory):
    """A bundle whose engines a machine with no key has built, and the owner has signed."""
    folder = tmp_path_factory.mktemp("engines")
    signed, file = variant(light_bundle, folder / "bundle"), folder / "board.zip"
    ran = nightgate("engines", "build", signed, "--out", file, "--json")
    assert [line["signed"] for line in ran.lines] == [False] * 6
    ran = nightgate("engines", "add", signed, file)
    assert "signed with their bundle" in ran.out
    return signed


@pytest.fixture
def copy(built, tmp_path):
    folder = shutil.copytree(built, tmp_path / "copy", copy_function=os.link)
    (folder / ENGINE_PACK).unlink()
    shutil.copy(built / ENGINE_PACK, folder)
    return folder


@pytest.fixture
def door(tmp_path, monkeypatch):
    """A TensorRT site. Its runner asks for engines as the real one does, but may build none."""

    class Runner(OpenVinoRunner):
        sizes_hw = TensorRtRunner.sizes_hw

        def __init__(self, graph, bfloat16, backend, engines):
            super().__init__(graph)
            self.plan = lambda x: cached_plan(graph, x, engine_path(graph, x, GPU, engines))

        def run(self, batch):
            sign = -1 if self.plan(batch.shape) == b"computes wrongly" else 1
            return sign * super().run(batch)

    monkeypatch.setattr(engines, "open_gpu", lambda: SimpleNamespace(name=GPU))
    monkeypatch.setattr(engines, "open_runner", Runner)
    monkeypatch.setattr(tensorrt_engine, "build_plan", lambda *_: pytest.fail("it built its own"))
    (site := tmp_path / "site").mkdir()
    (site / "site.toml").write_text('[inference]\nbackend = "tensorrt"\n')
    return site


def cached(site):
    return list(site.rglob("*.engine"))


def repack(folder, key=None, plan=None, manifest=None, **target):
    """The same engines, signed properly after a change."""
    pack, changed = EnginePack.load(folder / ENGINE_PACK), []
    for engine in pack.index.engines:
        data = plan or pack.plan(engine)
        fields = {"target": engine.target.model_copy(update=target), "size_bytes": len(data)}
        fields["sha256"] = hashlib.sha256(data).hexdigest()
        changed.append((engine.model_copy(update=fields), data))
    signer = partial(sign, key or owner_key(), context=ENGINES_CONTEXT)
    write_pack(pack.path, manifest or pack.index.manifest_sha256, changed, signer)


def rewrite(folder, suffix, change):
    """Changes the archive's files of one kind, and leaves the signature as it is."""
    with zipfile.ZipFile(folder / ENGINE_PACK) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(folder / ENGINE_PACK, "w") as archive:
        for name, data in files.items():
            if data := change(data) if name.endswith(suffix) else data:
                archive.writestr(name, data)


def test_a_door_takes_the_engines_that_its_owner_signed(built, door):
    stage(door, built, owner())
    assert len(cached(door)) == 6
    assert {file.parent for file in cached(door)} == {door / "engines"}


HARMS = {
    "does not match its hash": lambda x: rewrite(x, ".engine", lambda data: data[::-1]),
    "does not match its signature": lambda x: rewrite(x, ".json", lambda data: data + b" "),
    "not signed with the owner's key": lambda x: repack(x, key=Ed25519PrivateKey.generate()),
    "is not signed": lambda x: rewrite(x, ".sig", lambda data: b""),
    "another bundle": lambda x: repack(x, manifest="0" * 64),
    "None was built for tensorrt_rtx": lambda x: repack(x, tensorrt="tensorrt 10.3.0"),
    "None was built": lambda x: repack(x, gpu="Thor (SM 11.0)"),
    "failed its self-test": lambda x: repack(x, plan=b"computes wrongly"),
    "not a whole file": lambda x: (x / ENGINE_PACK).write_bytes(b"PK"),
}


@pytest.mark.parametrize("cause", HARMS)
def test_a_door_refuses_a_changed_or_foreign_engine_without_an_error(copy, door, caplog, cause):
    HARMS[cause](copy)
    with caplog.at_level(logging.WARNING):
        engines.take_prebuilt(door, copy, owner())
    assert cause in caplog.text
    assert not cached(door)


def test_a_site_with_no_owner_runs_nobodys_engines(built, door):
    assert stage(door, built).is_dir()
    assert not cached(door)


def test_adding_keeps_other_machines_engines_and_refuses_another_bundles(built, copy, light_bundle):
    repack(copy, gpu="Thor (SM 11.0)", plan=b"for Thor")
    for _ in range(2):
        add_into(copy, built / ENGINE_PACK)
    gpus = [engine.target.gpu for engine in engines.signed_pack(copy, owner()).index.engines]
    assert gpus == ["Thor (SM 11.0)"] * 6 + [None] * 6
    with pytest.raises(NightgateError, match="another bundle"):
        add_into(variant(light_bundle, copy.parent / "other"), built / ENGINE_PACK)


def test_the_commands_refuse_a_changed_engine_and_an_unsigned_bundle(copy, bundle_folder):
    HARMS["does not match its hash"](copy)
    nightgate("engines", "list", copy).failed_with("does not match its hash")
    nightgate("engines", "build", bundle_folder).failed_with("not signed with your key")


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "later.zip", "w") as archive:
        archive.writestr("index.json", json.dumps({"format": 2}))
    with pytest.raises(NightgateError, match="Upgrade"):
        EnginePack.load(tmp_path / "later.zip")


def test_the_layers_are_read_in_the_wordings_of_jetpacks_tensorrt_too():
    def line(name, kind, datatype):
        tensor = "[ {{ Name: x, Location: Device, Dimensions: [1,8], Format/Datatype: {} }}]".format
        return f"Name: {name}, LayerType: {kind}, Inputs: {tensor(datatype)}, Outputs: {tensor('Int8')}"  # noqa: E501

    listing = [
        line("w + a", "CaskConvolution", "Channel major Int8 format"),
        line("w + b + relu", "CaskConvolution", "Row major linear FP16 format"),
        line("c", "CaskGemmConvolution", "Half"),
        line("a", "Reformat", "Float"),
    ]
    layers = parse_layers("\n".join(["Layers:", *listing]), int8_nodes={"a", "b"})
    assert [(x.precision, x.multiplies, x.fell_back) for x in layers] == [
        ("int8", True, False),
        ("fp16", True, True),
        ("fp16", True, False),
        ("fp32", False, False),
    ]


def test_tensorrts_errors_stay_off_stdout(capfd, caplog):
    trt = tensorrt_engine.import_tensorrt()
    assert trt.Runtime(tensorrt_engine.tensorrt_logger()).deserialize_cuda_engine(b"x" * 99) is None
    assert "TensorRT: " in caplog.text
    assert capfd.readouterr().out == ""
