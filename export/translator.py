"""Decides whether a run's translator goes to the door, and puts it in the bundle."""

from dataclasses import dataclass
from pathlib import Path

import onnx
from torch import nn

from calibration.datasets.protocol import Trial, people_of
from calibration.evaluation.rows import PLAIN, fused_name
from calibration.metrics import ERRORS_TO_SHOW_A_RATE, FPIR, Scores, fnir_change
from edge_runtime.base.errors import NightgateError
from edge_runtime.bundle.graphs import multiply_adds
from edge_runtime.bundle.manifest import Licence, Translator
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.self_test_vectors import with_self_test
from export.compose import night_encoder
from export.from_torch import translator_graph
from export.tuned import tuned_graph
from train.methods.encoder import NightEncoder
from train.run import Run

MIN_PEOPLE = 6  # five who all gain would do so by chance once in 32 times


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
    if (count := len(people_of(validation.probes))) < MIN_PEOPLE:
        return Choice(None, f"There are {count} real validation people, and it takes {MIN_PEOPLE}.")
    subject = run.subject(checkpoint)
    rows = {stage: fused_name(stage) for stage in reversed(subject.translators)}
    return best_of(subject.scores(validation), rows | {stage: stage for stage in subject.encoders})


@dataclass(frozen=True)
class Verdict:
    """One way of embedding against another, on the same people."""

    people: int
    fpir: float
    fnir_before: float
    fnir_after: float
    change: tuple[float, float]  # the paired 95% interval

    @classmethod
    def of(cls, before: Scores, after: Scores) -> "Verdict":
        # With few probes, the strictest rate that they can show.
        fpir = min(max(FPIR, ERRORS_TO_SHOW_A_RATE / max(before.searches, 1)), 0.5)
        return cls(
            people=before.people,
            fpir=fpir,
            fnir_before=before.rates(fpir)["fnir"],
            fnir_after=after.rates(fpir)["fnir"],
            change=fnir_change(before, after, fpir),
        )

    @property
    def won(self) -> bool:
        return self.people >= MIN_PEOPLE and self.change[1] < 0

    @property
    def text(self) -> str:
        low, high = self.change
        return (
            f"takes FNIR at FPIR {100 * self.fpir:.2g}% from {self.fnir_before:.1%} to "
            f"{self.fnir_after:.1%} (95% interval of the change {100 * low:+.1f} to "
            f"{100 * high:+.1f} points)"
        )


def best_of(scores: dict[str, Scores], rows: dict[str, str]) -> Choice:
    """The first candidate that surely lowers FNIR. `rows` gives each one's row, cheapest first."""
    findings = []
    for stage, row in rows.items():
        verdict = Verdict.of(scores[PLAIN], scores[row])
        findings.append(f'On real validation people, "{row}" {verdict.text}.')
        if verdict.won:
            return Choice(stage, findings[-1])
    return Choice(None, " ".join([*findings, "No gain is certain."]))


def with_translator(base: Bundle, run: Run, stage: str, network: nn.Module) -> Bundle:
    """The run's bundle with one more part. Its impostor statistics are still the old encoder's."""
    if base.manifest.photo_crop.channels != "rgb":
        raise NightgateError("A translator needs a recogniser that takes colour.")
    side_px = recogniser_px = base.manifest.photo_crop.side_px
    if isinstance(network, NightEncoder):
        encoder, gmac = tuned_graph(network, base.graphs["photo_encoder"]), 0.0
    else:
        translator = translator_graph(network, side_px := run.side_px, recogniser_px)
        encoder = night_encoder(translator, onnx.load_from_string(base.graphs["photo_encoder"]))
        gmac = multiply_adds(translator) / 1e9
    inherited = [Licence(covers=covers, terms=terms) for covers, terms in run.licences.items()]
    changes = {
        "night_crop": base.manifest.night_crop.model_copy(update={"side_px": side_px}),
        "precision": base.manifest.precision | {"night_encoder": "fp32"},
        "licences": base.manifest.licences + inherited,
        "translator": Translator(
            method=f"{run.preset} {stage}",
            fused=run.draws,
            draws=run.draws,
            simulated=run.simulated,
            gmac=round(gmac, 3),
            heavy=stage == "full" and run.draws,
            seen=run.seen,
        ),
    }
    graphs = dict(base.graphs)
    graphs["night_encoder"] = encoder.SerializeToString()
    return with_self_test(base.manifest.model_copy(update=changes), graphs)
