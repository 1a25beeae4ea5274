"""A trained translator as ONNX."""

import logging
import warnings
from collections.abc import Callable

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edge_runtime.bundle.graphs import OPSET, make_model
from train.networks.layers import Resize
from train.networks.recogniser import Recogniser
from train.pairs import to_images


class _ForRecogniser(nn.Module):
    def __init__(self, translator: nn.Module, side_px: int, recogniser_px: int) -> None:
        super().__init__()
        self.translator = translator
        made_px = translator(torch.zeros(1, 1, side_px, side_px)).shape[-1]
        self.fit_made, self.fit_grey = (
            Resize(made_px, recogniser_px),
            Resize(side_px, recogniser_px),
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        made = self.fit_made(self.translator(pixels / 127.5 - 1).clamp(-1, 1))
        return (made + 1) * 127.5, torch.cat([self.fit_grey(pixels)] * 3, 1)


def translator_graph(translator: nn.Module, side_px: int, recogniser_px: int) -> onnx.ModelProto:
    """From a grey crop in 0..255 to the two images that `compose.night_encoder` takes."""
    module = _ForRecogniser(translator.cpu(), side_px, recogniser_px).eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        example = (torch.zeros(1, 1, side_px, side_px),)
        program = torch.onnx.export(module, example, opset_version=OPSET, verbose=False)
    assert program
    graph = program.model_proto.graph
    for part in (*graph.node, *graph.input, *graph.output, *graph.value_info, graph):
        del part.metadata_props[:]  # they hold this machine's source paths
    return make_model(graph)


def embedding_in_torch(
    translator: nn.Module, photo_encoder: bytes
) -> Callable[[np.ndarray], np.ndarray]:
    """What training computed, from grey crops in 0..255 to unit embeddings."""
    recogniser = Recogniser(photo_encoder)

    @torch.no_grad()
    def embed(pixels: np.ndarray) -> np.ndarray:
        grey = to_images(pixels, torch.device("cpu"))
        made = translator(grey)
        if made.ndim == 2:  # the night encoder, which draws nothing
            return made.numpy()
        return F.normalize(recogniser(made.clamp(-1, 1)) + recogniser(grey)).numpy()

    return embed
