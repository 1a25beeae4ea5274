"""A bundle's photo encoder as a frozen torch module, so that losses can pass through it."""

from collections.abc import Callable
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional as F

from edge_runtime.base.errors import NightgateError
from train.networks.layers import Resize


def _conv(x: Tensor, weight: Tensor, bias: Tensor | None = None, **given: Any) -> Tensor:
    top, left, bottom, right = given.get("pads", [0] * 4)
    if (top, left) != (bottom, right):
        x, top, left = F.pad(x, (left, right, top, bottom)), 0, 0
    strides, dilations = given.get("strides", 1), given.get("dilations", 1)
    return F.conv2d(x, weight, bias, strides, (top, left), dilations, given.get("group", 1))


def _gemm(x: Tensor, weight: Tensor, bias: Tensor | float = 0, **given: Any) -> Tensor:
    product = x @ (weight.T if given.get("transB") else weight)
    return given.get("alpha", 1) * product + given.get("beta", 1) * bias


def _batch_norm(x: Tensor, scale: Tensor, bias: Tensor, *moments: Tensor, **given: Any) -> Tensor:
    return F.batch_norm(x, moments[0], moments[1], scale, bias, eps=given.get("epsilon", 1e-5))


def _max_pool(x: Tensor, **given: Any) -> Tensor:
    return F.max_pool2d(
        x, given["kernel_shape"], given.get("strides", 1), given.get("pads", [0])[0]
    )


class _FrozenPRelu(torch.autograd.Function):
    """torch's own also differentiates the slope, which costs more than the convolutions."""

    @staticmethod
    def forward(context: Any, x: Tensor, slope: Tensor) -> Tensor:
        context.save_for_backward(x, slope := slope.reshape(-1, *[1] * (x.ndim - 2)).to(x.dtype))
        return F.prelu(x, slope.flatten())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        x, slope = context.saved_tensors
        where_positive = torch.ops.aten.threshold_backward(gradient, x, 0)
        return where_positive.mul_(1 - slope).addcmul_(gradient, slope), None


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "BatchNormalization": _batch_norm,
    "Concat": lambda *xs, axis: torch.cat(xs, axis),
    "Conv": _conv,
    "Div": torch.div,
    "Flatten": lambda x, axis=1: x.flatten(axis),
    "Gemm": _gemm,
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "MatMul": torch.matmul,
    "MaxPool": _max_pool,
    "Mul": torch.mul,
    "PRelu": _FrozenPRelu.apply,
    "Relu": F.relu,
    "Reshape": lambda x, shape, **_: x.reshape(len(x), *shape.tolist()[1:]),
    "Sigmoid": torch.sigmoid,
    "Sub": torch.sub,
    "Transpose": lambda x, perm: x.permute(perm),
}


class Recogniser(nn.Module):
    def __init__(self, graph: bytes) -> None:
        super().__init__()
        parsed = onnx.load_from_string(graph).graph
        if unknown := sorted({node.op_type for node in parsed.node} - set(_OPERATORS)):
            raise NightgateError(
                f"Training cannot pass through this recogniser's {', '.join(unknown)}. "
                "Train against an FP32 bundle of a convolutional recogniser."
            )
        self.side_px = parsed.input[0].type.tensor_type.shape.dim[3].dim_value
        self._input, self._output = parsed.input[0].name, parsed.output[0].name
        self._weights = [tensor.name for tensor in parsed.initializer]
        for index, tensor in enumerate(parsed.initializer):
            self.register_buffer(f"w{index}", torch.tensor(numpy_helper.to_array(tensor)))
        self._steps = [
            (
                _OPERATORS[node.op_type],
                [name for name in node.input if name],
                {each.name: helper.get_attribute_value(each) for each in node.attribute},
                node.output[0],
            )
            for node in parsed.node
        ]

    def weight(self, name: str) -> Tensor:
        return self.get_buffer(f"w{self._weights.index(name)}")

    def first_weights(self, layers: int) -> list[str]:
        """The names of the first convolutions' kernels and biases."""
        convolutions = [inputs for operator, inputs, _, _ in self._steps if operator is _conv]
        return [name for inputs in convolutions[:layers] for name in inputs[1:]]

    def forward(
        self,
        image: Tensor,
        tuned: dict[str, Tensor] | None = None,
        rounded: Callable[[Tensor, int], Tensor] | None = None,
    ) -> Tensor:
        """Unit embeddings of grey or RGB aligned faces of any side.

        `tuned` stands in for some weights. `rounded` gets each convolution's input and kernel, with
        its channel axis.
        """
        image = Resize(image.shape[-1], self.side_px).to(image.device)(image).float()
        pixels = ((image + 1) * 127.5).expand(-1, 3, -1, -1)
        values = dict(zip(self._weights, self.buffers(), strict=True)) | (tuned or {})
        values[self._input] = pixels.contiguous(memory_format=torch.channels_last)
        for operator, inputs, attributes, output in self._steps:
            operands = [values[name] for name in inputs]
            if rounded and operator is _conv:
                operands[:2] = rounded(operands[0], 1), rounded(operands[1], 0)
            values[output] = operator(*operands, **attributes)
        return F.normalize(values[self._output].float().flatten(1))
