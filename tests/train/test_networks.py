import numpy as np
import pytest
import safetensors.torch
import torch
from torch.nn import functional as F

from edge_runtime import NightgateError
from edge_runtime.bundle.graphs import multiply_adds
from export.from_torch import translator_graph
from train.methods.csgan import CsGanGenerators
from train.networks.filters import schedule
from train.networks.generator import Generator
from train.networks.recogniser import Recogniser
from train.networks.student import Student
from train.presets import Settings, resolve
from train.pretrained import start_from


def test_the_schedule_at_256_is_the_published_one():
    bands = schedule(256, layers=14, margin=10, base=16384, cap=512)
    sizes = [36, 36, 36, 52, 52, 84, 84, 148, 148, 148, 276, 276, 276, 256, 256]
    assert [x.size for x in bands] == sizes
    assert [x.channels for x in bands[:-1]] == [512] * 7 + [362, 256, 181, 128, 91, 64, 64]


def equivariance_db(generator, shift_px):
    """Against an ideal shift of the unshifted image, away from the edges, relative to each
    channel's own range."""
    w = generator.mapping(torch.randn(4, 32))
    still, moved = (generator.synthesis(w, {}, (x / 64, y / 64)) for x, y in ((0, 0), shift_px))
    gaps = torch.arange(64.0)[:, None] - torch.arange(64)
    across, down = (
        torch.sinc(gaps - s) * torch.sinc((gaps - s) / 8) * ((gaps - s).abs() < 8) for s in shift_px
    )
    error = (down @ still @ across.T - moved)[..., 12:-12, 12:-12]
    inner = still[..., 12:-12, 12:-12]
    ranges = inner.amax((2, 3), keepdim=True) - inner.amin((2, 3), keepdim=True)
    return -10 * torch.log10((error / ranges).square().mean())


@torch.no_grad()
def test_synthesis_is_equivariant_to_sub_pixel_shifts_and_its_filters_are_why():
    torch.manual_seed(0)
    generator = Generator(
        Settings(resolution=64, channel_base=1024, channel_cap=32, latent=32), 3, {}
    )
    assert min(equivariance_db(generator.eval(), x) for x in ((0.5, 0.25), (-1.3, 2.6))) >= 40
    for layer in generator.synthesis.layers[:-1]:  # nearest-neighbour in place of the low-pass
        for taps in (layer.activation.up.taps, layer.activation.down.taps):
            width = len(taps) // 6
            box = F.pad(torch.ones(width), [(len(taps) - width) // 2] * 2)
            taps.copy_(box * taps.sum() / width)
    assert equivariance_db(generator, (0.5, 0.25)) < 40


def test_the_full_size_networks_have_the_published_shapes_and_cost():
    with torch.device("meta"):
        generator = Generator(resolve("csgan-paper"), 3, {}).eval()
    shapes = {name: tuple(x.shape) for name, x in generator.state_dict().items()}
    assert shapes["synthesis.L7_148_362.weight"] == (362, 512, 3, 3)
    assert shapes["synthesis.L14_256_3.weight"] == (3, 64, 1, 1)
    layers = generator.synthesis.layers
    macs = sum(x.weight.numel() * (x.before.size + x.weight.shape[-1] - 1) ** 2 for x in layers)
    assert macs / 1e9 == pytest.approx(105, abs=1)


def test_the_student_is_within_its_budget_and_of_plain_operators():
    graph = translator_graph(Student().eval(), 112, 112)
    assert 0.05 < multiply_adds(graph) / 1e9 <= 0.15
    assert not {"PRelu", "InstanceNormalization", "BatchNormalization"} & {
        n.op_type for n in graph.graph.node
    }


def test_the_torch_recogniser_is_the_bundles_and_has_true_gradients(bundle):
    recogniser = Recogniser(bundle.graphs["photo_encoder"])
    pixels, expected = (bundle.self_test[f"photo_encoder_{x}"][:, 0] for x in ("inputs", "outputs"))
    images = (torch.tensor(pixels) / 127.5 - 1).requires_grad_()
    embeddings = recogniser(images)
    assert np.allclose(
        embeddings.detach(), expected / np.linalg.norm(expected, axis=1)[:, None], atol=1e-4
    )
    (slope,) = torch.autograd.grad(embeddings[0, 0], images)
    step = 1e-2 * slope / slope.norm()
    rise = recogniser(images + step)[0, 0] - recogniser(images - step)[0, 0]
    assert rise.item() == pytest.approx(2e-2 * slope.norm().item(), rel=0.05)


@torch.no_grad()
def test_stylegan3_tensors_start_both_generators_and_pickles_are_refused(tmp_path):
    source = Generator(resolve("pretrain", 32), 3, {}).eval()
    extras = {"mapping.w_avg": torch.zeros(64), "synthesis.input.transform": torch.eye(3)}
    safetensors.torch.save_file(source.state_dict() | extras, file := tmp_path / "g.safetensors")
    networks = CsGanGenerators(resolve("csgan-paper", 32), 112).eval()
    start_from(file, networks)
    z = torch.randn(2, 64)
    colour, vis, nir = (
        g.synthesis(g.mapping(z), {})
        for g in (source, networks.vis.generator, networks.nir.generator)
    )
    assert torch.equal(vis, colour)
    assert torch.allclose(nir, colour.mean(1, keepdim=True), atol=1e-5)
    with pytest.raises(NightgateError, match="does not fit"):
        start_from(file, CsGanGenerators(resolve("csgan", 64), 112))
    with pytest.raises(NightgateError, match="pickle"):
        start_from(tmp_path / "g.pkl", networks)


@pytest.mark.parametrize(
    "change", ["nonsense=1", "batch=0", "kimg=nan", "augment=maybe", "batch=1.5"]
)
def test_a_bad_setting_is_named(change):
    with pytest.raises(NightgateError, match=change.split("=")[0]):
        resolve("csgan", 32, dict([change.split("=")]))
