import math

import pytest
import torch
from torch import tensor

from train import losses
from train.augment import Augment
from train.batch import Batch
from train.methods.csgan import CsGan
from train.methods.method import Parts
from train.networks.recogniser import Recogniser
from train.networks.vgg import VggFeatures
from train.presets import resolve
from train.scenes import matched_scenes

LOG3 = math.log(3)


def test_each_loss_by_hand():
    # softplus(-log 3) = log(4/3), and softplus(log 3) = log 4.
    real, fake = tensor([LOG3, 0]), tensor([LOG3])
    expected = (math.log(4 / 3) + math.log(2)) / 2 + math.log(4)
    assert losses.discriminator_logistic(real, fake) == pytest.approx(expected)
    assert losses.generator_logistic(fake) == pytest.approx(math.log(4 / 3))
    assert losses.cycle(tensor([1.0, 0]), tensor([0.0, 0]), tensor([0.0]), tensor([-2.0])) == 2.5
    assert losses.style([tensor([1.0, 3]), tensor([2.0])], [tensor([1.0, 1]), tensor([-1.0])]) == 11
    # (0.6, 0.8) against (0, -1), and a pair that differs only in length.
    pairs = tensor([[3.0, 4], [1, 1]]), tensor([[0, -5.0], [7, 7]])
    assert losses.latent(*pairs) == pytest.approx((0.6 + 1.8 + 0) / 2)
    assert losses.identity(tensor([[3.0, 4]]), tensor([[2.0, 0]])) == pytest.approx(0.4)
    # The first pixel is wrong in brightness alone.
    assert losses.colour(tensor([[5.0, 5, 5], [3, 0, 0]]), torch.zeros(2, 3)) == pytest.approx(
        4 / 6
    )
    images = torch.zeros(3, 1, 1, 2, requires_grad=True)
    assert losses.r1((images * tensor([3, 4])).sum((1, 2, 3)), images).item() == 12.5


@pytest.fixture(scope="module")
def vgg():
    return VggFeatures()


def test_vgg_gives_the_four_layers_of_the_thesis(vgg):
    features = vgg(torch.rand(1, 1, 32, 32))
    assert [tuple(x.shape[1:3]) for x in features] == [(64, 32), (64, 32), (256, 8), (512, 4)]
    assert all(x.min() == 0 < x.max() for x in features)


NIR_IN, VIS_IN = ({f"{x}.encoder", f"{x}.generator.mapping"} for x in ("nir", "vis"))
NIR_OUT, VIS_OUT = {"nir.generator.synthesis"}, {"vis.generator.synthesis"}
PARTS = NIR_IN | VIS_IN | NIR_OUT | VIS_OUT
PAPER = {
    "logistic_nir": NIR_IN | NIR_OUT,
    "logistic_vis": VIS_IN | VIS_OUT,
    "style_nir": NIR_IN | NIR_OUT,
    "style_vis": VIS_IN | VIS_OUT,
    "cycle": PARTS,
    "latent": NIR_IN | VIS_IN,
}
ADDED = {
    "translation_nir": VIS_IN | NIR_OUT,
    "translation_vis": NIR_IN | VIS_OUT,
    "identity": NIR_IN | VIS_OUT,
    "colour": NIR_IN | VIS_OUT,
}


@pytest.mark.parametrize(
    ("preset", "changes", "expected"),
    [
        ("csgan-paper", {}, PAPER),
        ("csgan", {}, PAPER | ADDED),
        (
            "csgan-paper",
            {"cycle_weight": 0, "style_weight": 0, "latent_weight": 0},
            {name: PAPER[name] for name in ("logistic_nir", "logistic_vis")},
        ),
    ],
)
def test_each_term_reaches_its_networks_and_no_others(bundle, vgg, preset, changes, expected):
    method = CsGan(
        resolve(preset, 32, changes), Parts(112, Recogniser(bundle.graphs["photo_encoder"]), vgg)
    )
    batch = Batch(torch.rand(2, 1, 112, 112), torch.rand(2, 3, 112, 112), *torch.rand(2, 2, 128))
    found = dict(method.losses(batch, step=0))

    def reaches(loss, module):
        slopes = torch.autograd.grad(
            loss, [*module.parameters()], retain_graph=True, allow_unused=True
        )
        return any(slope is not None and slope.any() for slope in slopes)

    part = method.generators.get_submodule
    reached = {
        term: {x for x in PARTS if reaches(loss, part(x))}
        for term, loss in found["generator"].items()
    }
    assert reached == expected
    for name in method.critics:
        for loss in found[f"{name}_critic"].values():
            assert [x for x, critic in method.critics.items() if reaches(loss, critic)] == [name]
    assert not list(method.frozen.parameters())


def test_likeness_counts_everyone_but_the_person():
    people = torch.eye(3)
    embeddings = torch.tensor([[0.8, 0.6, 0], [0, 1.0, 0]])
    assert losses.likeness(embeddings, people[:2], people) == pytest.approx(0.36 / 3 / 2)


def test_augmentation_follows_the_discriminators_confidence():
    augment, images = Augment(step=0.125), torch.rand(64, 3, 8, 8)
    assert torch.allclose(augment(images), images, atol=1e-5)
    augment.adapt(torch.ones(4))
    assert augment.probability == pytest.approx(0.2)
    assert not torch.allclose(augment(images), images, atol=0.1)
    augment.adapt(-torch.ones(4))
    assert augment.probability == 0


def test_the_style_loss_has_the_gradient_of_a_mean_squared_error():
    made, real = torch.rand(2, 3, requires_grad=True), torch.rand(2, 3)
    (slope,) = torch.autograd.grad(3 * losses.style([made], [real]), made)
    assert torch.allclose(slope, made - real)


def test_matched_scenes_colour_the_head_and_leave_the_backdrop_as_the_frame_has_it():
    torch.manual_seed(0)
    photo = torch.full((2, 3, 64, 64), 0.8)
    skin = tensor([0.3, -0.1, -0.3])[:, None, None]
    photo[..., 24:] = skin
    photo[..., 40:44] = 0.8  # teeth
    scene = matched_scenes(torch.zeros(2, 1, 64, 64), photo, tensor([True, False]))
    assert torch.allclose(scene.target[..., :12], scene.nir[..., :12].expand(-1, 3, -1, -1))
    assert torch.allclose(scene.target[0, ..., 26:], photo[0, ..., 26:])
    redness = scene.target[1, 0] - scene.target[1, 1]
    assert torch.allclose(redness[:, 48:], tensor(0.4))
