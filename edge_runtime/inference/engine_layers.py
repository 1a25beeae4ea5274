"""What each layer of a built engine computes in, from the list that TensorRT logs as it builds.

TensorRT's inspector gives the same list, but only from an engine that is loaded on a GPU.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

LISTING_START = "Layers:"
_LAYER = re.compile(r"^Name: (.*?), LayerType: (\w+), Inputs: \[(.*)$", re.MULTILINE)
_DATATYPE = re.compile(r"Datatype: ([^,}]*)")
_ONNX_NODE = re.compile(r"\[ONNX Layer: ([^\]]+)\]")
# Such as CaskConvolution or CaskGemmConvolution. TensorRT-RTX calls a convolution a correlation,
# or a fusion once it has joined it with what follows.
_MULTIPLYING_KIND = re.compile("conv|correlation|fusion|gemm|matrixmultiply|^fc$", re.IGNORECASE)
_PRECISIONS = {"int8": "int8", "half": "fp16", "fp16": "fp16", "float": "fp32", "fp32": "fp32"}


@dataclass(frozen=True)
class EngineLayer:
    name: str
    kind: str
    precision: str  # of its first input
    multiplies: bool  # whether it is a convolution or a matrix product
    fell_back: bool  # whether the graph has it in INT8, and the engine does not


def parse_layers(listing: str, int8_nodes: Collection[str]) -> list[EngineLayer]:
    """`int8_nodes` names the ONNX nodes that the graph quantizes."""
    layers = []
    for name, kind, rest in _LAYER.findall(listing):
        precision = _precision(rest.partition("Outputs: [")[0])
        multiplies = bool(_MULTIPLYING_KIND.search(kind))
        nodes = [*_ONNX_NODE.findall(rest), *name.split(" + ")]
        wanted_int8 = multiplies and any(node in int8_nodes for node in nodes)
        fell_back = wanted_int8 and precision != "int8"
        layers.append(EngineLayer(name, kind, precision, multiplies, fell_back))
    return layers


def _precision(inputs: str) -> str:
    datatype = _DATATYPE.search(inputs)
    words = datatype[1].lower().split() if datatype else []
    return next((_PRECISIONS[word] for word in words if word in _PRECISIONS), "other")
