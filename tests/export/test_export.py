import copy
import itertools
import threading
import time
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from PIL import Image

from benchmarks.data import NIR_CALIBRATION, NIR_TEST, nir_frames, play
from calibration.evaluation.subject import Subject
from calibration.frames import read_shots
from calibration.impostors import carried_over
from calibration.metrics import Scores
from calibration.simulator import head_clip, head_frame
from edge_runtime import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.bundle.manifest import ROLES
from edge_runtime.bundle.store import Bundle
from edge_runtime.capture.frame import Frame
from edge_runtime.faces.models import Models
from edge_runtime.faces.photos import read_photo
from edge_runtime.inference.qdq import keep_depthwise_float
from export.assemble import ExportOptions, export_bundle, export_run
from export.equalize import equalize
from export.gate import Gate
from export.lower import lower
from export.precision import _worst_first, to_fp16
from export.probe import activations, channel_peaks
from export.quantize import weighted_layers
from export.translator import best_of
from tests.support.cli import nightgate_here, traced
from tests.support.doors import SMALL
from tests.support.soak import cases, only_in_soak


def write_frames(folder, portraits, seeds, change=lambda grey: grey):
    for name, portrait in portraits.items():
        (folder / name).mkdir(parents=True)
        for seed in seeds:
            Image.fromarray(change(head_frame(portrait, seed, SMALL))).save(
                folder / name / f"{seed}.png"
            )
    return folder


@pytest.fixture(scope="module")
def frames(collins, hopper, tmp_path_factory):
    folder, both = tmp_path_factory.mktemp("frames"), {"collins": collins, "hopper": hopper}
    return {
        "calibration": write_frames(folder / "a", both, range(10)),
        "check": write_frames(folder / "b", both, range(10, 15)),
    }


@pytest.fixture(scope="module")
def exported(trained, frames, tmp_path_factory):
    made = {}

    def export(translator, precision):
        if (translator, precision) not in made:
            out = tmp_path_factory.mktemp("exported") / "bundle"
            export_run(trained, ExportOptions(out, precision, translator, **frames))
            made[translator, precision] = out
        return made[translator, precision]

    return export


@pytest.mark.parametrize(
    ("translator", "precision"),
    cases(
        every=itertools.product(["none", "student", "full"], ["fp32", "fp16", "int8"]),
        quick=[("none", "fp16"), ("student", "int8"), ("full", "fp32")],
    ),
)
def test_every_export_builds_on_tensorrt_and_admits_the_enrolled(
    exported, enrolled, collins, translator, precision
):
    folder = exported(translator, precision)
    bundle = Bundle.load(folder)
    built = nightgate_here("engines", "build", folder, "--json").lines
    assert [line["graph"] for line in built] == ["detector"] * 4 + [*ROLES[1:]]
    for line in built:
        graph = bundle.graphs[line["graph"]]
        assert onnx.load_from_string(graph).opset_import[0].version == 19
        assert line["size_bytes"] > len(graph) / 8
        assert (line["signed"], line["precision"]) == (
            True,
            bundle.manifest.precision[line["graph"]],
        )
    shown = nightgate_here("engines", "inspect", folder, "--graph", "night_encoder", "--json").lines
    layers = [line["layer"] for line in shown]
    assert sum(layer["precision"] == precision for layer in layers) >= 10
    assert len(layers) >= 28  # the recogniser's own, also where TensorRT has fused them
    depthwise = [layer for layer in layers if "_dw_" in layer["name"]]
    assert len(depthwise) == 13
    assert not any(layer["precision"] == "int8" for layer in depthwise)
    assert any(layer["fell_back"] for layer in depthwise) == (precision == "int8")
    assert bundle.signer
    assert "checked on" in bundle.manifest.impostors.night.measured_on
    enrolled.recogniser.models = Models(bundle)
    assert [
        made.person for made in play(enrolled, head_clip(collins, 4, 2, SMALL)) if made.granted
    ] == ["Collins"]


def test_int8_is_explicit_symmetric_and_mostly_int8(exported):
    graph = onnx.load_from_string(
        Bundle.load(exported("student", "int8")).graphs["night_encoder"]
    ).graph
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    zeros = [weights[node.input[2]] for node in graph.node if node.op_type == "QuantizeLinear"]
    assert len(zeros) >= 28
    assert all(zero.dtype == np.int8 and not zero.any() for zero in zeros)


def test_int8_with_float_depthwise_layers_as_tensorrt_gets_it_passes_the_self_test(exported):
    bundle = Bundle.load(exported("student", "int8"))
    for role in ("detector", "night_encoder"):
        model = onnx.load_from_string(bundle.graphs[role])
        keep_depthwise_float(model)
        assert model.SerializeToString() != bundle.graphs[role]
        bundle.graphs[role] = model.SerializeToString()
    Models(bundle).close()


def test_the_search_finds_the_worst_layers_in_few_measurements():
    errors = {f"layer{number}": 1.0 for number in range(64)} | {"layer5": 40.0, "layer50": 60.0}
    measured = []

    def error_with(layers):
        measured.append(layers)
        return sum(map(errors.get, layers))

    ranked = _worst_first([*errors], sum(errors.values()), error_with)
    assert [next(ranked), next(ranked)] == [("layer50", 60), ("layer5", 40)]
    assert len(measured) <= 12
    assert len(list(ranked)) == 62


def test_a_translators_bundle_says_what_it_is_and_gives_its_picture(exported):
    bundle = Bundle.load(exported("student", "int8"))
    manifest = bundle.manifest
    assert (manifest.translator.simulated, manifest.translator.heavy) == (True, False)
    assert "toys only" in [each.terms for each in manifest.licences]
    (translate,) = Subject.of_bundle(bundle).translators.values()
    assert translate(np.zeros((2, 1, 112, 112), np.uint8)).shape == (2, 3, 112, 112)


def test_the_full_generator_runs_beside_a_live_doors_loop(exported, enrolled, collins, monkeypatch):
    enrolled.recogniser.models = models = Models(Bundle.load(exported("full", "fp32")))
    threads, embed = [], models.night_encoder.embed
    monkeypatch.setattr(
        models.night_encoder, "embed", lambda *x: threads.append(threading.get_ident()) or embed(*x)
    )
    door, decisions, start = enrolled.decider(), [], time.monotonic() + 1000
    for index, grey in enumerate(head_clip(collins, 4, 4, SMALL)):
        decisions += door.step(Frame(Picture(grey), index, start + index / 25, replay=False))
        models.worker.submit(int).result()  # so that the outcome does not depend on speed
    assert [made.granted for made in decisions] == [True]
    assert 4 <= len(threads) <= 6
    assert threading.get_ident() not in threads


def test_a_bad_calibration_is_caught_and_its_layers_are_named(bundle, frames, collins, tmp_path):
    faint = write_frames(tmp_path / "faint", {"a": collins}, range(12), lambda grey: grey // 3)
    with pytest.raises(NightgateError, match=r"gate failed.*cosine.*most is lost at \w+"):
        export_bundle(
            bundle,
            ExportOptions(tmp_path / "out", "int8", calibration=faint, check=frames["check"]),
        )
    assert not (tmp_path / "out").exists()


def test_the_gate_catches_a_graph_that_is_not_what_was_trained(models, frames):
    gate = Gate(models, read_shots(frames["check"]))
    assert not gate.against_torch(lambda crop: gate.templates[:1]).passed


def test_the_gate_refuses_the_calibration_frames(bundle, frames, tmp_path):
    same = frames["calibration"]
    with pytest.raises(NightgateError, match="in both"):
        export_bundle(bundle, ExportOptions(tmp_path / "out", "int8", calibration=same, check=same))


@only_in_soak
def test_real_nir_keeps_its_embeddings_and_its_faces_in_int8(data, bundle, models):
    shots = [shot for name in NIR_CALIBRATION for shot in read_shots(data / "nir" / name)]
    int8 = Models(lower(bundle, "int8", shots)[0])
    assert all(int8.detector.detect(read_photo(file)) for file in nir_frames())
    faces = [(p := read_photo(file), models.detector.detect(p)[0]) for file in nir_frames(NIR_TEST)]
    assert np.mean([int8.embed(*x, False) @ models.embed(*x, False) for x in faces]) >= 0.995


def test_equalizing_changes_no_output(bundle):
    model = onnx.load_from_string(bundle.graphs["night_encoder"])
    inputs, expected = (bundle.self_test[f"night_encoder_{x}"] for x in ("inputs", "outputs"))
    even = copy.deepcopy(model)
    names = [layer.input[0] for layer in weighted_layers(model)]
    peaks = channel_peaks(model, names, inputs[:1])
    equalize(even, peaks)
    assert even != model
    for name, measured in channel_peaks(even, names, inputs[:1]).items():
        assert np.allclose(peaks[name], measured, rtol=1e-2, atol=1e-3)
    (output,) = next(activations(even, [even.graph.output[0].name], inputs[1:])).values()
    assert np.allclose(output, expected[1], atol=1e-3)


def test_auto_leaves_out_a_translator_that_only_simulated_night_speaks_for(trained, tmp_path):
    (line,) = nightgate_here("export", trained, "--out", tmp_path / "out", "--json").lines
    assert line["translator"] is None
    assert "simulated" in line["why"]


@pytest.mark.parametrize(
    ("student", "full", "kept"), [(0.1, 0.2, "student"), (0, 0.1, "full"), (0.001, -0.1, None)]
)
def test_auto_keeps_the_cheapest_sure_gain(student, full, kept):
    mates = np.arange(400) % 20
    own = mates[:, None] == np.arange(50)
    base = np.random.default_rng(0).normal(0.1, 0.1, own.shape) + 0.35 * own
    gains = {"no translation": 0, "student, fused": student, "full, fused": full}
    scores = {name: Scores(base + gain * own, mates) for name, gain in gains.items()}
    assert best_of(scores, {x: f"{x}, fused" for x in ("student", "full")}).stage == kept


def test_impostor_statistics_follow_a_rise_and_ignore_a_fall(bundle):
    known, before = bundle.manifest.impostors.night, np.random.default_rng(0).normal(0, 0.1, 99)
    risen, fallen = (carried_over(known, before, before + x, "") for x in (0.05, -0.05))
    assert (risen.mean, risen.floor) == pytest.approx((known.mean + 0.05, known.floor + 0.05))
    assert (fallen.mean, fallen.floor) == pytest.approx((known.mean, known.floor))


def test_a_recogniser_with_no_statistics_takes_the_same_path_and_still_has_none(
    light_bundle, night_video, tmp_path
):
    own = replace(
        light_bundle,
        manifest=light_bundle.manifest.model_copy(
            update={"impostors": type(light_bundle.manifest.impostors)()}
        ),
    )
    own.save(tmp_path / "own")
    options = "--precision", "fp16", "--check", night_video, "--out", tmp_path / "out"
    assert traced(tmp_path / "trace", "export", tmp_path / "own", *options).status == 0
    assert "AF_INET" not in (tmp_path / "trace").read_text()
    assert Bundle.load(tmp_path / "out").manifest.impostors.night is None


def test_fp16_leaves_in_fp32_what_would_overflow():
    text = """<ir_version: 9, opset_import: ["": 19]>
    g (float[1, 2] x) => (float[1, 2] y) <float big = {1000.0}, float two = {2.0}> {
        wide = Mul(x, big)  narrow = Div(wide, big)  y = Mul(narrow, two)
    }"""
    half = to_fp16(onnx.parser.parse_model(text), [batch := np.array([[1, 255]], np.float32)])
    # The reference evaluator really computes in FP16, where 255,000 is infinite.
    (result,) = ReferenceEvaluator(model := onnx.load_from_string(half.graph)).run(
        None, {"x": batch}
    )
    assert result.tolist() == [[2, 510]]
    assert onnx.TensorProto.FLOAT16 in {tensor.data_type for tensor in model.graph.initializer}
