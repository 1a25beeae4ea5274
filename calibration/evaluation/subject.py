"""What is being evaluated: a bundle, or a run's translators beside its bundle."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from calibration.datasets.crops import Crops
from calibration.datasets.protocol import Sample, Trial
from calibration.evaluation.rows import PLAIN, Embedder, Translate, embed_faces, fused_name
from calibration.metrics import Scores
from edge_runtime.bundle.graphs import translator_of
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.models import Models
from edge_runtime.inference.openvino_runner import OpenVinoRunner


@dataclass(frozen=True)
class Subject:
    embedder: Embedder
    translators: dict[str, Translate] = field(default_factory=dict)
    seen: frozenset[str] = frozenset()  # the identities that they were trained on
    simulated: bool = False  # whether that was on simulated night
    door_row: str | None = None  # the row to take from the bundle's own night encoder
    encoders: dict[str, Translate] = field(default_factory=dict)  # these give unit embeddings

    @classmethod
    def of_bundle(cls, bundle: Bundle) -> "Subject":
        models, translator = Models(bundle), bundle.manifest.translator
        embedder = Embedder(models, Crops(models, bundle.manifest.night_crop.side_px))
        if translator is None:
            return cls(embedder, door_row=PLAIN)
        name, seen = translator.method, frozenset(translator.seen)
        row = fused_name(name) if translator.fused else name
        drawn = {name: bundle_translator(bundle)} if translator.draws else {}
        return cls(embedder, drawn, seen, translator.simulated, row)

    def rows(self, probes: Sequence[Sample]) -> dict[str, np.ndarray]:
        # With no translator, the bundle's own night encoder gives the one row.
        rows = {} if self.door_row == PLAIN else self.embedder.rows(probes, self.translators)
        rows |= {name: self.embedder.through(probes, call) for name, call in self.encoders.items()}
        if self.door_row:
            embed = partial(embed_faces, self.embedder.models.night_encoder)
            rows[self.door_row] = self.embedder.through(probes, embed)
        return rows

    def scores(self, trial: Trial) -> dict[str, Scores]:
        return {name: self.embedder.score(trial, x) for name, x in self.rows(trial.probes).items()}


def bundle_translator(bundle: Bundle) -> Translate:
    runner = OpenVinoRunner(translator_of(bundle.graphs["night_encoder"]))
    return lambda faces: np.concatenate([runner.run(face[None]) for face in faces])
