"""VGG-16's features, for the style loss."""

from functools import cache
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edge_runtime.bundle.pretrained import Pretrained

VGG16 = Pretrained(
    "timm/vgg16.tv_in1k",
    "model.safetensors",
    "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
)
_CONVS = (0, 2, 5, 7, 10, 12, 14, 17, 19)  # positions in the file's `features`, up to conv4_2
_POOL_BEFORE = (5, 10, 17)
_TAPS = (0, 2, 12, 19)  # relu1_1, relu1_2, relu3_2, relu4_2


@cache
def _weights(folder: Path | None) -> dict[str, Tensor]:
    """The twentieth of the file that is used. Reading and checking all of it takes seconds."""
    tensors = safetensors.torch.load(VGG16.read(folder))
    return {
        f"{part}{index}": tensors[f"features.{index}.{part}"]
        for index in _CONVS
        for part in ("weight", "bias")
    }


class VggFeatures(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, folder: Path | None = None) -> None:
        """`folder` holds the weights' file, in place of the hub."""
        super().__init__()
        for name, tensor in _weights(folder).items():
            self.register_buffer(name, tensor)
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406])[:, None, None])
        self.register_buffer("std", torch.tensor([0.229, 0.224, 0.225])[:, None, None])

    def forward(self, image: Tensor) -> list[Tensor]:
        """Of a grey or RGB image."""
        x = ((image + 1) / 2 - self.mean) / self.std
        x, taps = x.contiguous(memory_format=torch.channels_last), []
        for index in _CONVS:
            x = F.max_pool2d(x, 2) if index in _POOL_BEFORE else x
            weight, bias = self.get_buffer(f"weight{index}"), self.get_buffer(f"bias{index}")
            x = F.conv2d(x, weight, bias, padding=1).relu_()
            if index in _TAPS:
                taps.append(x)
        return taps
