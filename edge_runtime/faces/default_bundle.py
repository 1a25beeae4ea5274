"""Makes the bundle that a new site starts with: YuNet and a recogniser, with no translator."""

import hashlib
from pathlib import Path

import onnx

from edge_runtime.base.errors import NightgateError
from edge_runtime.bundle import graphs
from edge_runtime.bundle.manifest import (
    ROLES,
    Crop,
    Impostors,
    ImpostorsBySpectra,
    Licence,
    Manifest,
)
from edge_runtime.bundle.pretrained import AURAFACE, SFACE, YUNET
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.align import TEMPLATE_XY
from edge_runtime.faces.self_test_vectors import with_self_test

# `python -m benchmarks.impostors` measures these; docs/accuracy.md explains the choice.
_SFACE_IMPOSTORS = ImpostorsBySpectra(
    night=Impostors(
        mean=0.107, std=0.089, floor=0.46, measured_on="simulated night, as worse than real NIR"
    ),
    day=Impostors(mean=0.141, std=0.088, floor=0.50, measured_on="colour studio portraits"),
    mono=Impostors(
        mean=0.201, std=0.099, floor=0.60, measured_on="simulated night, as worse than real NIR"
    ),
)
_INSIGHTFACE_MEAN = _INSIGHTFACE_STD = 127.5


def default_bundle(
    models: Path | None = None, recognizer: Path | None = None, detector: bytes | None = None
) -> Bundle:
    """`models` is a folder to read in place of the hub.

    `recognizer` replaces SFace. It is an ONNX file, or the name "auraface". `detector` is another
    bundle's FP32 graph, which saves fetching YuNet.
    """
    detector = detector or _yunet(models)
    if recognizer is None:
        encoder = graphs.simplified(graphs.dequantized(onnx.load_from_string(SFACE.read(models))))
        space, impostors = f"sface-{SFACE.sha256[:16]}", _SFACE_IMPOSTORS
        licence = Licence(covers="SFace recogniser", terms="Apache-2.0")
    else:
        data, licence = _read_recognizer(recognizer, models)
        encoder = _insightface_encoder(recognizer, data)
        space, impostors = f"custom-{hashlib.sha256(data).hexdigest()[:16]}", ImpostorsBySpectra()

    side_px = encoder.graph.input[0].type.tensor_type.shape.dim[3].dim_value
    template = TEMPLATE_XY.tolist()
    manifest = Manifest(
        embedding_space=space,
        photo_crop=Crop(side_px=side_px, channels="rgb", template_xy=template),
        night_crop=Crop(side_px=side_px, channels="grey", template_xy=template),
        precision=dict.fromkeys(ROLES, "fp32"),
        impostors=impostors,
        licences=[Licence(covers="YuNet detector", terms="MIT"), licence],
    )
    return with_self_test(
        manifest,
        {
            "detector": detector,
            "photo_encoder": encoder.SerializeToString(),
            "night_encoder": graphs.with_grey_input(encoder).SerializeToString(),
        },
    )


def _yunet(models: Path | None) -> bytes:
    yunet = graphs.simplified(graphs.dequantized(onnx.load_from_string(YUNET.read(models))))
    return graphs.as_detector(graphs.with_grey_input(yunet)).SerializeToString()


def _read_recognizer(recognizer: Path, models: Path | None) -> tuple[bytes, Licence]:
    if str(recognizer).lower() == "auraface":
        return AURAFACE.read(models), Licence(covers="AuraFace recogniser", terms="Apache-2.0")
    if not recognizer.is_file():
        raise NightgateError(f'There is no recogniser at {recognizer}. Name a file, or "auraface".')
    return recognizer.read_bytes(), Licence(covers=recognizer.name, terms="as its publisher states")


def _insightface_encoder(path: Path, data: bytes) -> onnx.ModelProto:
    try:
        model = onnx.load_from_string(data)
        encoder = graphs.simplified(graphs.as_encoder(model, _INSIGHTFACE_MEAN, _INSIGHTFACE_STD))
    except Exception as error:  # protobuf, the checker and the converter each raise their own
        raise NightgateError(f"{path} is not a usable ONNX model ({error!r:.200}).") from error
    shape = [dim.dim_value for dim in encoder.graph.input[0].type.tensor_type.shape.dim]
    single = len(encoder.graph.input) == len(encoder.graph.output) == 1
    if not single or len(shape) != 4 or shape[1] != 3 or not 16 <= shape[2] == shape[3] <= 1024:
        raise NightgateError(f"{path} must take one square NCHW RGB image and give one embedding.")
    return encoder
