"""Decides whether a run's translator goes to the door, and puts it in the bundle."""

from dataclasses import dataclass
from pathlib import Path

import onnx
from torch import nn

from calibration.datasets.protocol import Trial, people_of
from calibration.evaluation.rows import PLAIN, fused_name
from calibration.metrics import FPIR, Scores, fnir_change
from edge_runtime.bundle.graphs import multiply_adds
from edge_runtime.bundle.manifest import Licence, Translator
from edge_runtime.bundle.store import Bundle
from edge_runtime.bundle.vectors import with_self_test
from edge_runtime.errors import NightgateError
from export.compose import night_encoder
from export.from_torch import translator_graph
from train.run import Run

_MIN_PEOPLE = 5  # resampling fewer gives an interval that means nothing


@dataclass(frozen=True)
class Choice:
    stage: str | None
    why: str


def choose(run: Run, wanted: str, validation: Trial | None, checkpoint: Path | None) -> Choice:
    """`validation` must not be a test fold."""
    if checkpoint and wanted not in ("auto", "none", checkpoint.parent.name):
        raise NightgateError(f"{checkpoint} is not a {wanted} translator.")
    if wanted != "auto":
        return Choice(None if wanted == "none" else wanted, f"--translator {wanted} was asked for.")
    if run.simulated or validation is None:
        return Choice(None, "The validation night is simulated, which proves no gain on real NIR.")
    if (count := len(people_of(validation.probes))) < _MIN_PEOPLE:
        return Choice(
            None, f"There are {count} real validation people, and it takes {_MIN_PEOPLE}."
        )
    subject = run.subject(checkpoint)
    scores = subject.embedder.scores(validation, subject.translators)
    return best_of(scores, list(subject.translators))


def best_of(scores: dict[str, Scores], stages: list[str]) -> Choice:
    """The cheapest stage whose fusion surely lowers FNIR."""
    findings, before = [], scores[PLAIN].rates()["fnir"]
    for stage in reversed(stages):
        fused = scores[fused_name(stage)]
        low, high = fnir_change(scores[PLAIN], fused)
        findings.append(
            f"On real validation people the {stage} translator takes FNIR at FPIR {FPIR:.0%} from "
            f"{before:.1%} to {fused.rates()['fnir']:.1%} (95% interval of the change "
            f"{100 * low:+.1f} to {100 * high:+.1f} points)."
        )
        if high < 0:
            return Choice(stage, findings[-1])
    return Choice(None, " ".join([*findings, "No gain is certain."]))


def with_translator(base: Bundle, run: Run, stage: str, network: nn.Module) -> Bundle:
    """The run's bundle with one more part. Its impostor statistics are still the old encoder's."""
    if base.manifest.photo_crop.channels != "rgb":
        raise NightgateError("A translator needs a recogniser that takes colour.")
    translator = translator_graph(network, run.side_px, base.manifest.photo_crop.side_px)
    encoder = night_encoder(translator, onnx.load_from_string(base.graphs["photo_encoder"]))
    gmac = multiply_adds(translator) / 1e9
    inherited = [Licence(covers=covers, terms=terms) for covers, terms in run.licences.items()]
    changes = {
        "night_crop": base.manifest.night_crop.model_copy(update={"side_px": run.side_px}),
        "precision": base.manifest.precision | {"night_encoder": "fp32"},
        "licences": base.manifest.licences + inherited,
        "translator": Translator(
            method=f"{run.preset} {stage}",
            fused=True,
            simulated=run.simulated,
            gmac=round(gmac, 3),
            heavy=stage == "full",
            seen=run.seen,
        ),
    }
    graphs = dict(base.graphs)
    graphs["night_encoder"] = encoder.SerializeToString()
    return with_self_test(base.manifest.model_copy(update=changes), graphs)
