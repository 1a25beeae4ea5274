"""The loops that people write today, on the same weights: detect, align, embed, search."""

import os
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnx

from edge_runtime.bundle import graphs
from edge_runtime.bundle.pretrained import YUNET
from edge_runtime.faces.align import TEMPLATE_XY
from edge_runtime.inference.openvino_runner import has_bfloat16, import_openvino
from scripts.fetch_test_models import TEST_MODELS

Network = Callable[[np.ndarray], np.ndarray]
Embed = Callable[[np.ndarray], np.ndarray | None]  # the largest face of a BGR image, if any
_SCORE = 0.7


def opencv(bundle: Path, longest_px: int | None = None) -> Embed:
    """`FaceDetectorYN` and `FaceRecognizerSF`. A larger image is reduced for detection."""
    detector = cv2.FaceDetectorYN.create(str(TEST_MODELS / YUNET.file), "", (0, 0), _SCORE)
    # OpenCV 5 cannot run the published file, which lists weights as inputs. This is the same
    # network with its batch norms folded, which also speeds the peer up.
    recognizer = cv2.FaceRecognizerSF.create(str(bundle / "photo_encoder.onnx"), "")

    def embed(bgr: np.ndarray) -> np.ndarray | None:
        scale = min(1, (longest_px or np.inf) / max(bgr.shape))
        small = bgr if scale == 1 else cv2.resize(bgr, None, None, scale, scale)
        detector.setInputSize(small.shape[1::-1])
        if (faces := detector.detect(small)[1]) is None:
            return None
        return recognizer.feature(recognizer.alignCrop(bgr, faces[0] / scale)).ravel()

    return embed


def plain_loop(detect: Network, recognize: Network) -> Embed:
    """As InsightFace drives its networks: blobs in, and every anchor decoded in numpy."""
    anchors: dict[tuple[int, ...], np.ndarray] = {}

    def embed(bgr: np.ndarray) -> np.ndarray | None:
        height, width = size = bgr.shape[:2]
        if size not in anchors:
            levels = [(np.mgrid[:height:step, :width:step], step) for step in (8, 16, 32)]
            parts = [np.dstack([x, y, np.full_like(x, step)]) for (y, x), step in levels]
            anchors[size] = np.vstack([part.reshape(-1, 3) for part in parts]).astype(np.float32)
        origins, strides = anchors[size][:, :2], anchors[size][:, 2:]
        cells = detect(cv2.dnn.blobFromImage(bgr))[0]
        scores, sizes = np.sqrt(cells[:, 0] * cells[:, 1]), np.exp(cells[:, 4:6]) * strides
        boxes = np.hstack([origins + cells[:, 2:4] * strides - sizes / 2, sizes])
        points = origins[:, None] + cells[:, 6:].reshape(-1, 5, 2) * strides[:, None]
        hits = np.flatnonzero(scores > _SCORE)
        for kept in cv2.dnn.NMSBoxes(boxes[hits].tolist(), scores[hits].tolist(), 0, 0.3):
            to_crop = cv2.estimateAffinePartial2D(
                points[hits[kept]], TEMPLATE_XY * 112, method=cv2.LMEDS
            )[0]
            crop = cv2.warpAffine(bgr, to_crop, (112, 112))
            return recognize(cv2.dnn.blobFromImage(crop, swapRB=True)).ravel()
        return None

    return embed


def colour_graphs(bundle: Path) -> list[onnx.ModelProto]:
    """YuNet on BGR, with its outputs joined, and SFace on RGB."""
    yunet = graphs.simplified(graphs.dequantized(onnx.load(TEST_MODELS / YUNET.file)))
    return [graphs.as_detector(yunet), onnx.load(bundle / "photo_encoder.onnx")]


def onnx_runtime(bundle: Path) -> Embed:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    def network(model: onnx.ModelProto) -> Network:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        # Or each session's idle threads would take the cores from the other, and from us.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        return lambda blob: session.run(None, {model.graph.input[0].name: blob})[0]

    return plain_loop(*map(network, colour_graphs(bundle)))


def plain_openvino(bundle: Path, size_wh: tuple[int, int]) -> Embed:
    """With its own defaults, which are BF16 where the CPU has it."""
    core = import_openvino().Core()
    settings = {} if has_bfloat16() else {"INFERENCE_PRECISION_HINT": "f32"}

    def network(model: onnx.ModelProto, shape: list[int]) -> Network:
        (read := core.read_model(model.SerializeToString())).reshape(shape)
        compiled = core.compile_model(read, "CPU", settings)
        return lambda blob: compiled(blob)[0]

    shapes = [1, 3, size_wh[1], size_wh[0]], [1, 3, 112, 112]
    return plain_loop(*map(network, colour_graphs(bundle), shapes))


def searching(embed: Embed, photos: dict[str, np.ndarray]) -> Callable[[np.ndarray], str | None]:
    """Gives the nearest of these people."""
    names, gallery = list(photos), np.array([embed(photo) for photo in photos.values()])
    gallery /= np.linalg.norm(gallery, axis=1, keepdims=True)

    def identify(bgr: np.ndarray) -> str | None:
        vector = embed(bgr)
        return None if vector is None else names[int((gallery @ vector).argmax())]

    return identify
