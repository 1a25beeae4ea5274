"""Frame in to match out on a GPU, in FP16, beside a plain TensorRT loop. It needs no data."""

import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks import peers
from benchmarks.race import first_person, race
from calibration.bench import sample_frames, stage_times
from calibration.frames import Shot
from calibration.simulator import head_clip, head_frame
from edge_runtime import Site
from edge_runtime.base.layout import CONFIG
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.faces.default_bundle import default_bundle
from edge_runtime.inference.gpu import open_gpu
from edge_runtime.inference.tensorrt_engine import build_plan, import_tensorrt, tensorrt_logger
from edge_runtime.settings.file import change_settings
from export.lower import lower
from export.precision import to_fp16
from scripts.fetch_test_models import TEST_MODELS
from scripts.scratch import add_crowd, load_portrait, scratch_site


def plain_tensorrt(graph: bytes, shape: tuple[int, ...]) -> peers.Network:
    """With blocking copies, and no CUDA graph. The GPU's context must be current."""
    cuda, runtime = open_gpu().cuda, import_tensorrt().Runtime(tensorrt_logger())
    engine = runtime.deserialize_cuda_engine(build_plan(graph, shape))
    context, stream = engine.create_execution_context(), cuda.Stream()
    names = [engine.get_tensor_name(i) for i in range(2)]
    output = np.empty(tuple(context.get_tensor_shape(names[1])), np.float32)
    blocks = cuda.mem_alloc(4 * int(np.prod(shape))), cuda.mem_alloc(output.nbytes)
    for name, block in zip(names, blocks, strict=True):
        context.set_tensor_address(name, int(block))

    def network(blob: np.ndarray, _alive: object = (runtime, engine)) -> np.ndarray:
        cuda.memcpy_htod(blocks[0], blob)
        context.execute_async_v3(stream.handle)
        stream.synchronize()
        cuda.memcpy_dtoh(output, blocks[1])
        return output.copy()

    return network


def plain_loop(site: Site, bgr: np.ndarray) -> peers.Embed:
    blobs = cv2.dnn.blobFromImage(bgr), cv2.dnn.blobFromImage(bgr, size=(112, 112))
    networks = (
        plain_tensorrt(to_fp16(model, [blob]).graph, blob.shape)
        for model, blob in zip(
            peers.colour_graphs(site.recogniser.bundle_folder), blobs, strict=True
        )
    )
    return peers.plain_loop(*networks)


def compare(site: Site, grey: list[np.ndarray]) -> None:
    bgr = [cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) for frame in grey]
    photos = {
        name: cv2.resize(np.asarray(cv2.imread(str(file))), (480, 480))
        for name, file in (("Collins", COLLINS), ("Hopper", HOPPER))
    }
    photos = {name: np.pad(x, ((0, 0), (0, 160), (0, 0))) for name, x in photos.items()}
    with open_gpu().active():
        contenders = {
            "Site.identify": (first_person(site), grey),
            "plain TensorRT": (peers.searching(plain_loop(site, bgr[0]), photos), bgr),
        }
        race("640x480", contenders, ["Collins"] * len(grey), 20)
    crowd = [np.block([[frame[120:360, 160:480]] * 2] * 2) for frame in grey]
    assert len(site.identify(crowd[0])) == 4
    race("Four faces", {"Site.identify": (first_person(site), crowd)}, ["Collins"] * len(grey), 10)
    stages = stage_times(site, sample_frames(site, 50))
    print("By stage:", {name: round(times["median_ms"], 2) for name, times in stages.items()})


def main() -> None:
    with scratch_site() as cpu:
        collins = load_portrait(COLLINS, cpu.models.detector)
    shots = [Shot(head_frame(collins, seed), "", None) for seed in range(10)]
    with tempfile.TemporaryDirectory() as folder:
        lower(default_bundle(TEST_MODELS), "fp16", shots)[0].save(bundle := Path(folder, "fp16"))
        with scratch_site(bundle, "tensorrt") as site:
            for engines in ("cold", "warm"):
                site.recogniser.close()
                start = time.perf_counter()
                site.enroll("Collins", COLLINS)
                print(
                    f"{open_gpu().name}, {engines}: started in {time.perf_counter() - start:.1f} s"
                )
            add_crowd(site, 71)
            compare(site, grey := list(head_clip(collins, 4, 2)))
            print("With the fused graph:")
            fused = {"inference": {"fused_size": [640, 480]}}
            site.store.config = change_settings(site.folder / CONFIG, fused)
            site.recogniser.close()
            compare(site, grey)


if __name__ == "__main__":
    main()
