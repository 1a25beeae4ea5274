"""CFC, the baselines and the night encoder."""

import itertools
import json
import math
import shutil

import numpy as np
import onnx
import pytest
import torch
from torch import tensor

from benchmarks.data import play
from calibration.evaluation.subject import Subject
from calibration.simulator import head_clip
from edge_runtime import NightgateError
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.bundle.graphs import multiply_adds
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.models import Models
from export.assemble import ExportOptions, export_run
from nightgate import evaluate
from tests.support.bundles import plan_of
from tests.support.cli import nightgate_here
from tests.support.doors import SMALL
from tests.support.soak import cases
from tests.support.training import train_like
from train import losses
from train.batch import FrontalBatch
from train.face_mesh import uv_field
from train.methods.cfc import Cfc
from train.methods.encoder import NightEncoder
from train.methods.method import Parts
from train.networks.cfc import haar, inverse_haar, warp
from train.networks.recogniser import Recogniser
from train.presets import resolve
from train.state import Plateau

PRESETS = ["pix2pix", "cyclegan", "cfc", "encoder"]


def test_haar_by_hand_and_its_exact_inverse():
    low, high = haar(tensor([[[[1.0, 2], [3, 6]]]]))
    assert (low.item(), high.flatten().tolist()) == (6, [-2, -3, 1])
    image = torch.randint(256, (2, 3, 8, 6)).float()
    assert torch.equal(inverse_haar(*haar(image)), image)


def test_warping_through_a_rasterised_field_reproduces_a_known_image():
    uv = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]], np.float32)
    mirrored = np.column_stack([uv * (-1, 1), np.zeros(4)])
    field, texture = tensor(uv_field(mirrored, uv, 8))[None], torch.rand(1, 3, 8, 8)
    assert field[0, 2].all()
    assert torch.allclose(warp(texture, field[:, :2]), texture.flip(3), atol=1e-5)


@pytest.mark.parametrize(("depth", "side"), [(-1, 1), (1, -1)])
def test_the_nearer_surface_hides_the_farther(depth, side):
    # A sheet folded along u = 0, so that its halves lie one behind the other.
    uv = np.array([[u, v] for u in (-1, 0, 1) for v in (-1, 1)], np.float32)
    folded = np.column_stack([2 * np.abs(uv[:, 0]) - 1, uv[:, 1], depth * uv[:, 0]])
    assert (np.sign(uv_field(folded, uv, 8)[0]) == side).all()


def test_each_loss_by_hand():
    field, target = tensor([[1.0, 9], [0, 9], [1, 1]]), tensor([[0.0, 0], [3, 0], [1, 0]])
    assert losses.uv(field[None, :, None], target[None, :, None]) == (1 + 3) / 2 + 1 / 2
    assert losses.wavelet(tensor([0.0]), tensor([math.log(3)])) == pytest.approx(
        math.log(2) + 10 * math.log(4 / 3)
    )
    assert losses.wavelet(tensor([0.0])) == pytest.approx(math.log(2))
    assert losses.squared_distance(tensor([[1.0, 0], [0, 1]]), tensor([[0.0, 1], [0, 1]])) == 1
    assert losses.least_squares(tensor([0.0, 3]), 1) == 2.5


@pytest.fixture(scope="module")
def parts(bundle):
    return Parts(112, Recogniser(bundle.graphs["photo_encoder"]))


@pytest.mark.parametrize(
    ("size", "change", "lacks", "bands"),
    [
        (256, {}, set(), 2),
        (128, {"logistic_weight": 0}, {"wavelet"}, 0),
        (128, {"wavelet": False}, set(), 1),
        (128, {"identity_weight": 0}, {"identity"}, 2),
    ],
)
def test_the_papers_cfc_has_five_losses_and_three_ablations(parts, size, change, lacks, bands):
    method = Cfc(resolve("cfc-paper", size, change | {"width": 4, "blocks": 1}), parts)
    nir, vis, vectors, points = (
        torch.rand(1, 1, 112, 112),
        torch.rand(1, 3, 112, 112),
        torch.rand(1, 128),
        torch.rand(1, 9, 2),
    )
    batch = FrontalBatch(
        nir, vis, vectors, vectors, vis, torch.rand(1, 3, size, size), points, points, points
    )
    found = dict(method.losses(batch, step=0))
    assert set(found["generator"]) == {"uv", "pixel", "identity", "wavelet", "pair"} - lacks
    assert len(found.get("image_critic", ())) == bands
    network = method.learners["generator"]
    expected = 0.01 * (network(nir) - network.resize(vis)).abs().mean()
    assert found["generator"]["pixel"].item() == pytest.approx(expected.item())


def test_the_stopping_rule_counts_checkpoints_without_a_fall():
    plateau, stalls = Plateau(), []
    for step, loss in enumerate([9, 7, 6, 6, 5, 9, 7, 6, 1, 1]):
        plateau.add(loss, at_checkpoint=step % 2)
        stalls += [plateau.stalls] * (step % 2)
    assert stalls == [0, 0, 1, 2, 0]


def test_the_night_encoder_starts_as_the_recogniser_and_can_round_as_int8_does(parts, bundle):
    faces = tensor(bundle.self_test["night_encoder_inputs"][:, 0]) / 127.5 - 1
    network = NightEncoder(resolve("encoder", 64, {"quantization_aware": True}), parts)
    assert torch.equal(network.eval()(faces), parts.recogniser(faces))
    cosine = (network.train()(faces) * parts.recogniser(faces)).sum(1).min()
    assert 0.99 < cosine < 0.99999
    cosine.backward()
    assert all(change.grad.any() for change in network.changes)


@pytest.fixture(scope="module")
def compared(light_train_command, tmp_path_factory):
    out = tmp_path_factory.mktemp("compared")
    options = (
        "--presets",
        ",".join(PRESETS),
        "--set",
        "student_kimg=0",
        "--set",
        "kimg=0.016",
        "--json",
    )
    ran = nightgate_here("compare", *light_train_command[1:], *options, "--out", out)
    assert ran.status == 0, ran.err
    return out


def test_one_command_compares_them_all(compared):
    summary = json.loads((compared / "results.json").read_text())
    fused = [f"{name}, fused" for name in PRESETS[:3]]
    assert set(summary["rows"]) == {"no translation", *PRESETS, *fused}
    costs = {row: cost["gmac"] for row, cost in summary["costs"].items()}
    assert costs["encoder"] == costs["no translation"] < costs["cfc, fused"] / 2
    assert summary["recommendation"].startswith("Use no translation")
    assert "Milliseconds" in (compared / "report.html").read_text()


@pytest.mark.parametrize(
    ("preset", "precision"),
    cases(itertools.product(PRESETS, ["fp32", "fp16"]), [("cfc", "fp16"), ("encoder", "fp32")]),
)
def test_each_exports_builds_on_tensorrt_and_runs(
    compared, train_command, new_site, collins, tmp_path, preset, precision
):
    run = compared / preset
    if preset == "encoder":  # it is to admit someone, so it needs the real recogniser
        short = {"kimg": 0.008, "batch": 4, "checkpoints": 1}
        run = train_like(train_command, tmp_path / "run", short, preset=preset).folder
    enrolled = new_site("site", light=preset != "encoder")
    enrolled.enroll("Collins", COLLINS)
    export_run(run, ExportOptions(tmp_path / "out", precision, "full"))
    bundle = Bundle.load(tmp_path / "out")
    graph = onnx.load_from_string(bundle.graphs["night_encoder"])
    assert ("GridSample" in {node.op_type for node in graph.graph.node}) == (preset == "cfc")
    plain = onnx.load_from_string(bundle.graphs["photo_encoder"])
    assert (multiply_adds(graph) <= multiply_adds(plain)) == (preset == "encoder")
    assert plan_of(bundle, "night_encoder")
    assert bool(Subject.of_bundle(bundle).translators) == (preset != "encoder")
    enrolled.recogniser.models = Models(bundle)
    (made,) = play(enrolled, head_clip(collins, 4, 1, SMALL))
    assert made.granted if preset == "encoder" else made.score is not None


def test_cfc_teaches_a_student_and_csgan_draws_nir_for_the_encoder(
    light_train_command, trained, tmp_path
):
    short = {"kimg": 0.004, "student_kimg": 0.004, "checkpoints": 1}
    cfc = train_like(light_train_command, tmp_path / "a", short, preset="cfc")
    assert cfc.stages() == ["full", "student"]
    with pytest.raises(NightgateError, match="draws no NIR"):
        train_like(light_train_command, tmp_path / "c", preset="encoder", teacher=cfc)
    (frames := tmp_path / "frames" / "someone").mkdir(parents=True)
    shutil.copy(HOPPER, frames)
    short = {"kimg": 0.008, "batch": 4, "checkpoints": 1}
    encoder = train_like(
        light_train_command,
        tmp_path / "b",
        short,
        preset="encoder",
        teacher=trained,
        nir=frames.parent,
    )
    with pytest.raises(NightgateError, match="no strangers"):
        evaluate(encoder, strangers=frames.parent)
    assert "toys only" in encoder.licences.values()
