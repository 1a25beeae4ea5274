"""A bundle, running."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import numpy as np

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.bundle.manifest import Role
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.detect import Detector, Face
from edge_runtime.faces.embed import Encoder
from edge_runtime.faces.fused import FusedDetector, FusedEncoder
from edge_runtime.inference.backends import open_runner
from edge_runtime.inference.runner import Runner
from edge_runtime.inference.self_test import self_test


class Models:
    """The three graphs on one back end. Each has passed its self-test."""

    def __init__(
        self,
        bundle: Bundle,
        opener: Callable[..., Runner] = open_runner,
        consume: bool = False,
        fused_wh: tuple[int, int] | None = None,
    ) -> None:
        """`consume` takes each graph out of `bundle` once it is read, which saves memory.

        Frames of the size `fused_wh` go through one graph, from pixels to embedding.
        """
        fused_graph = _fuse(bundle, fused_wh) if fused_wh else None
        take = bundle.graphs.pop if consume else bundle.graphs.__getitem__
        self.manifest, self.signer = bundle.manifest, bundle.signer
        self.heavy = bool(self.manifest.translator and self.manifest.translator.heavy)
        self.worker = ThreadPoolExecutor(1)  # for a heavy translator; it starts on first use
        with ExitStack() as opened:

            def start(role: Role) -> Runner:
                precision = self.manifest.precision[role]
                # Rounding barely moves an embedding, but it shifts landmarks and Fourier phases.
                delicate = role == "detector" or (role == "night_encoder" and self.heavy)
                inputs, outputs = (bundle.self_test[f"{role}_{x}"] for x in ("inputs", "outputs"))
                check = partial(
                    self_test, role, inputs=inputs, outputs=outputs, precision=precision
                )
                graph = take(role)
                if precision == "int8":
                    runner = opened.enter_context(opener(graph, not delicate, int8_test=check))
                else:
                    runner = opened.enter_context(opener(graph, not delicate))
                check(runner)
                return runner

            detector_runner = start("detector")
            sample = bundle.self_test["detector_inputs"][0, 0, 0]
            self.detector = Detector(detector_runner)
            self.detector.self_test(sample)
            self.photo_encoder = Encoder(start("photo_encoder"), self.manifest.photo_crop)
            self.night_encoder = Encoder(start("night_encoder"), self.manifest.night_crop)
            if fused_graph and fused_wh:
                fused_runner = opened.enter_context(opener(fused_graph, False))
                self.detector = FusedDetector(detector_runner, fused_runner, fused_wh)
                self.detector.check_against(self.night_encoder, sample)
                self.night_encoder = FusedEncoder(self.night_encoder, self.detector)
            self._runners = opened.pop_all()

    def embed(self, picture: Picture, face: Face, colour: bool) -> np.ndarray:
        return self.encoder(colour).embed(picture, face.landmarks_xy)

    def encoder(self, colour: bool) -> Encoder:
        """A face in colour needs no translation, so it goes the way of a photo."""
        return self.photo_encoder if colour else self.night_encoder

    def close(self) -> None:
        self.worker.shutdown(cancel_futures=True)
        self._runners.close()


def _fuse(bundle: Bundle, size_wh: tuple[int, int]) -> bytes:
    from edge_runtime.faces.fused_graph import fuse  # onnx is slow to import

    manifest = bundle.manifest
    if manifest.night_crop.channels != "grey" or (
        manifest.translator and manifest.translator.heavy
    ):
        raise NightgateError("This bundle's encoder cannot be fused. Unset inference.fused_size.")
    graphs = bundle.graphs
    return fuse(graphs["detector"], graphs["night_encoder"], manifest.night_crop, size_wh)
