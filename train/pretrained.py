"""Starts CS-GAN's generators from a pretraining run, or from a user's StyleGAN3 tensors."""

from pathlib import Path

import torch

from edge_runtime.base.errors import NightgateError
from train import checkpoints
from train.methods.csgan import CsGanGenerators
from train.networks.generator import Generator

STYLEGAN3_TERMS = "NVIDIA Source Code License: research or evaluation only, derivatives included"


def start_from(file: Path, generators: CsGanGenerators) -> None:
    if file.suffix in (".pkl", ".pt", ".pth"):
        raise NightgateError(
            f"{file} is a pickle, which can run code. See docs/training-reference.md to convert it."
        )
    tensors = {name: tensor.float() for name, tensor in checkpoints.load(file)[0].items()}
    for domain in (generators.vis, generators.nir):
        _copy(file, tensors, domain.generator)


@torch.no_grad()
def _copy(file: Path, tensors: checkpoints.Tensors, generator: Generator) -> None:
    last = f"synthesis.L{len(generator.synthesis.layers) - 1}_"
    for name, target in generator.state_dict().items():
        if ".feed." in name:
            target.zero_()  # so that the generator starts by drawing what it drew
            continue
        to_grey = name.startswith(last) and "_1." in name
        source = tensors.get(name.replace("_1.", "_3.") if to_grey else name)
        if source is not None and to_grey and name.split(".")[2] in ("weight", "bias"):
            source = source.mean(0, keepdim=True)
        if source is None or source.shape != target.shape:
            raise NightgateError(
                f"{file} does not fit at {name}. It must be StyleGAN3-T, at the same size."
            )
        target.copy_(source)
