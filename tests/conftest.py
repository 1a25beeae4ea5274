import gc
import os
import random
import shutil
from contextlib import ExitStack
from pathlib import Path

import cv2
import hypothesis
import pytest
from hypothesis.internal.conjecture import providers

from benchmarks.data import mark_screen_blind
from calibration.simulator import FPS, head_clip
from edge_runtime import Site
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.bundle.store import Bundle
from edge_runtime.capture.writer import write_video
from edge_runtime.faces.default_bundle import default_bundle
from edge_runtime.faces.models import Models
from edge_runtime.inference import openvino_runner
from scripts.fetch_test_models import TEST_MODELS
from scripts.scratch import load_portrait
from scripts.toy_people import write_toy_people
from tests.support.bundles import lightened
from tests.support.cli import nightgate
from tests.support.compiled import SharingCore
from tests.support.gpio import PretendChip
from tests.support.training import small_training

hypothesis.settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("repeatable")


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="fail where TensorRT cannot run")
    parser.addoption("--soak", action="store_true", help="run the endurance tests at full length")


def pytest_collection_finish():
    # Each full collection would otherwise stop every thread while it walks all that is imported.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _quick_starts():
    cv2.setNumThreads(1)  # as `nightgate` sets it
    core = SharingCore(openvino_runner._core())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(openvino_runner, "_core", lambda: core)
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # hundreds of commands are started
        yield


@pytest.fixture(autouse=True)
def _same_draws_each_run(monkeypatch):
    """Of prompts, light patterns and examples. Keys and ids stay random."""
    draws = random.Random(0)
    for name in ("random.SystemRandom", "secrets.SystemRandom"):
        monkeypatch.setattr(name, lambda: random.Random(draws.random()))
    # Hypothesis also draws constants from whichever of our modules earlier tests have imported.
    monkeypatch.setattr(providers, "_get_local_constants", lambda: providers._local_constants)


@pytest.fixture(scope="session", autouse=True)
def _private_keys(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    if "NIGHTGATE_TEST_DATA" not in os.environ:
        pytest.skip("needs real faces: set NIGHTGATE_TEST_DATA")
    return Path(os.environ["NIGHTGATE_TEST_DATA"])


@pytest.fixture(scope="session")
def bundle():
    return default_bundle(TEST_MODELS)


@pytest.fixture(scope="session")
def bundle_folder(bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles") / "default"
    bundle.save(folder)
    return folder


@pytest.fixture(scope="session")
def light_bundle(bundle, tmp_path_factory):
    """For tests in which no face is recognised at a door. It is far quicker to copy and start."""
    return lightened(bundle, tmp_path_factory.mktemp("recognizers"))


@pytest.fixture(scope="session")
def light_bundle_folder(light_bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles") / "light"
    light_bundle.save(folder)
    return folder


def shared_models(bundle_folder):
    shared = Models(Bundle.load(bundle_folder))
    shared.close = lambda: None  # a door that reloads closes its first models
    return shared


@pytest.fixture(scope="session")
def models(bundle_folder):
    return shared_models(bundle_folder)


def empty_site(folder, bundle_folder):
    with Site.create(folder, bundle=bundle_folder, backend="openvino") as site:
        mark_screen_blind(site)  # so that a grey clip of a turning head needs no challenge
    return folder


@pytest.fixture(scope="session")
def _empty_sites(bundle_folder, models, light_bundle_folder, tmp_path_factory):
    """A folder to copy and its running models, by whether the bundle is the light one."""
    usual = empty_site(tmp_path_factory.mktemp("site"), bundle_folder)
    light = empty_site(tmp_path_factory.mktemp("site"), light_bundle_folder)
    return {False: (usual, models), True: (light, shared_models(light_bundle_folder))}


@pytest.fixture
def new_site(_empty_sites, tmp_path):
    """Makes empty sites. They share the running models, and hard links to the graphs."""

    def link_graphs(source, target):
        return (os.link if source.endswith(".onnx") else shutil.copy)(source, target)

    def make(name, light=False):
        empty, models = _empty_sites[light]
        shutil.copytree(empty, tmp_path / name, symlinks=True, copy_function=link_graphs)
        opened = stack.enter_context(Site(tmp_path / name))
        opened.recogniser.models = models
        stack.callback(vars(opened.recogniser).pop, "models", None)
        return opened

    with ExitStack() as stack:
        yield make


@pytest.fixture
def site(new_site, request):
    return new_site("site", light=bool(request.node.get_closest_marker("light")))


@pytest.fixture
def enrolled(site):
    assert site.enroll("Collins", COLLINS).status == "enrolled"
    return site


@pytest.fixture(scope="session")
def collins(models):
    return load_portrait(COLLINS, models.detector)


@pytest.fixture(scope="session")
def hopper(models):
    return load_portrait(HOPPER, models.detector)


@pytest.fixture(scope="session")
def night_video(collins, tmp_path_factory):
    path = tmp_path_factory.mktemp("videos") / "collins.webm"
    write_video(path, head_clip(collins, 4, 3), FPS)
    return path


@pytest.fixture(scope="session")
def toy_people(tmp_path_factory):
    return write_toy_people(tmp_path_factory.mktemp("toys"))


@pytest.fixture(scope="session")
def train_command(toy_people, bundle_folder):
    return small_training(toy_people, bundle_folder)


@pytest.fixture(scope="session")
def light_train_command(toy_people, light_bundle_folder):
    return small_training(toy_people, light_bundle_folder)


@pytest.fixture(scope="session")
def trained(train_command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "run"
    ran = nightgate(*train_command, "--out", folder, "--licence", "toys only")
    assert ran.status == 0, ran.err
    return folder


@pytest.fixture
def chip(monkeypatch):
    monkeypatch.setattr("gpiod.request_lines", (pretend := PretendChip()).request_lines)
    return pretend
