"""The sliced, short-filter layers against the plain definition, in outputs and in gradients."""

import math

import pytest
import torch
from torch.nn import functional as F

from train.networks import alias_free, generator
from train.networks.filters import low_pass
from train.presets import Settings


def filtered(x, taps):
    row = torch.tensor(taps, dtype=x.dtype).repeat(x.shape[1], 1, 1, 1)
    return F.conv2d(F.conv2d(x, row, groups=len(row)), row.mT, groups=len(row))


def plain_activation(layer):
    """Karras et al.'s steps one by one: insert zeros, pad, filter, activate, filter, decimate."""
    rate = 2 * max(layer.before.rate, layer.after.rate)
    up, down = rate // layer.before.rate, rate // layer.after.rate
    up_taps, down_taps = low_pass(layer.before, rate), low_pass(layer.after, rate)

    def forward(x, scale, bias):
        size = x.shape[-1]
        spread = x.new_zeros(*x.shape[:2], size * up, size * up)
        spread[..., ::up, ::up] = x * scale + bias
        total = (layer.after.size - 1) * down + 1 - size * up + len(up_taps) + len(down_taps) - 2
        lead = (total + up) // 2
        x = filtered(F.pad(spread, [lead, total - lead] * 2), up * up_taps)
        x = filtered(F.leaky_relu(x, 0.2) * math.sqrt(2), down_taps)
        return x[..., ::down, ::down].clamp(-256, 256)

    return forward


def image_and_gradients(network):
    torch.manual_seed(1)
    image = network.synthesis(network.mapping(torch.randn(3, 16)), {})
    return [image, *torch.autograd.grad(image, [*network.parameters()], torch.randn(image.shape))]


@pytest.fixture
def network():
    torch.manual_seed(0)
    shape = Settings(resolution=32, layers=5, margin=4, channel_base=512, channel_cap=20, latent=16)
    made = generator.Generator(shape, 3, {}).eval()
    made.synthesis.layers[-2].bias.data[0] = 1000  # so that the clamp has work to do
    return made


@pytest.mark.parametrize("short_filters_on", [{"cpu"}, set()])  # a CPU's way, and a GPU's
@pytest.mark.parametrize("slice_bytes", [1, 1e9])
def test_outputs_and_gradients_agree_with_the_plain_definition(
    network, monkeypatch, short_filters_on, slice_bytes
):
    monkeypatch.setattr(alias_free, "SHORT_FILTER_DEVICES", short_filters_on)
    monkeypatch.setattr(alias_free, "_CPU_SLICE_BYTES", slice_bytes)
    ours = image_and_gradients(network)
    monkeypatch.setattr(
        generator, "scaled_convolution", lambda x, scale, w: F.conv2d(x * scale, w, padding=2)
    )
    for layer in network.synthesis.layers[:-1]:
        layer.activation.forward = plain_activation(layer)
    for got, expected in zip(ours, image_and_gradients(network), strict=True):
        assert (got - expected).norm() < 1e-4 * expected.norm()


def test_mixed_precision_stays_near_full_precision(network):
    network.synthesis.layers[-2].bias.data[0] = 0
    exact = torch.cat([each.flatten() for each in image_and_gradients(network)[1:]])
    with torch.autocast("cpu", torch.bfloat16):
        rough = torch.cat([each.flatten() for each in image_and_gradients(network)[1:]])
    assert F.cosine_similarity(exact, rough, 0) > 0.98


def test_no_enlarged_map_is_kept_for_the_backward_pass(network):
    sides = []

    def note(tensor):
        sides.append(tensor.shape[-1] if tensor.ndim == 4 else 0)
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        network.synthesis(torch.randn(1, 16), {})
    assert max(sides) == max(layer.before.size for layer in network.synthesis.layers) + 2
