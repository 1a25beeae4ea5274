"""A run's folder: what it was trained on and how, and the networks that came of it."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from calibration.datasets.crops import Crops
from calibration.datasets.spec import DataSpec
from calibration.evaluation.rows import Embedder, Translate
from calibration.evaluation.subject import Subject
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import write_atomically
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.models import Models
from train import checkpoints
from train.checkpoints import BEST
from train.methods.method import Parts, TwoWay
from train.methods.registry import METHODS
from train.networks.recogniser import Recogniser
from train.pairs import to_images, to_pixels
from train.presets import Settings, current

FORMAT = 2  # format 1 lacks some settings, whose defaults are what it did
RECORD = "run.json"
STAGES = ("full", "student")


@dataclass(frozen=True)
class Run:
    folder: Path
    preset: str
    settings: Settings
    data: DataSpec
    fold: int
    simulated: bool
    seen: list[str]  # the identities that it trained or validated on
    licences: dict[str, str]  # terms, by what they cover
    side_px: int  # of the crops that its translators take

    @classmethod
    def load(cls, path: Path) -> "Run":
        """From its folder, or from a checkpoint in it."""
        folder = path.parent.parent if path.is_file() else path
        if not (folder / RECORD).is_file():
            raise NightgateError(f"{path} is not a training run: there is no {RECORD}.")
        try:
            fields = json.loads((folder / RECORD).read_bytes())
            if (version := fields.pop("format")) > FORMAT:
                raise NightgateError(f"{folder} has format {version}. Upgrade Nightgate.")
            fields["settings"] = Settings(**current(fields["settings"]))
            fields["data"] = DataSpec(**fields["data"])
            return cls(folder, **fields)
        except (ValueError, KeyError, TypeError) as error:
            raise NightgateError(f"{folder / RECORD} is damaged ({error!r}).") from error

    def __fspath__(self) -> str:
        return str(self.folder)

    def save(self) -> None:
        fields = {"format": FORMAT} | asdict(self)
        del fields["folder"]
        write_atomically(self.folder / RECORD, json.dumps(fields, indent=2).encode())

    @property
    def bundle_folder(self) -> Path:
        """A copy of the bundle whose recogniser it was trained against."""
        return self.folder / "bundle"

    def stages(self) -> list[str]:
        """Those that have a translator so far."""
        translates = self.settings.method != "pretrain"
        return [stage for stage in STAGES if translates and (self.folder / stage / BEST).exists()]

    @property
    def draws(self) -> bool:
        """Whether its networks give images. The night encoder gives embeddings."""
        return METHODS[self.settings.method].draws

    def network(self, stage: str, checkpoint: Path | None = None) -> nn.Module:
        """A stage's best network, or the averaged weights in one of its checkpoints."""
        if stage not in self.stages():
            raise NightgateError(f"{self.folder} has no {stage} translator. Train it to the end.")
        method = METHODS["student" if stage == "student" else self.settings.method]
        recogniser = Recogniser(Bundle.load(self.bundle_folder).graphs["photo_encoder"])
        network = method.translator(self.settings, Parts(self.side_px, recogniser))
        tensors = checkpoints.load(checkpoint or self.folder / stage / BEST)[0]
        network.load_state_dict(checkpoints.under("averaged", tensors) or tensors)
        return network.eval().requires_grad_(False)

    def embedder(self) -> Embedder:
        models = Models(Bundle.load(self.bundle_folder))
        return Embedder(models, Crops(models, self.side_px))

    def subject(self, checkpoint: Path | None = None) -> Subject:
        """For evaluation: every stage's best, or one checkpoint."""
        stages = [checkpoint.parent.name] if checkpoint else self.stages() or ["full"]
        networks = {stage: self.network(stage, checkpoint) for stage in stages}
        subject = subject_of(self.embedder(), networks, self.draws)
        return replace(subject, seen=frozenset(self.seen), simulated=self.simulated)


def subject_of(embedder: Embedder, networks: dict[str, nn.Module], draws: bool) -> Subject:
    calls = {name: on_arrays(network) for name, network in networks.items()}
    return Subject(embedder, calls) if draws else Subject(embedder, encoders=calls)


def on_arrays(network: nn.Module, reverse: bool = False) -> Translate:
    """The network as a function on pixels in 0..255, on the GPU if there is one."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    call: Callable[[Tensor], Tensor] = network.to(device)
    if reverse:
        if not isinstance(network, TwoWay):
            raise NightgateError("Only CS-GAN and CycleGAN draw NIR.")
        call = network.to_nir

    @torch.no_grad()
    def run(pixels: np.ndarray) -> np.ndarray:
        result = call(to_images(pixels, device))
        return to_pixels(result) if result.ndim == 4 else result.cpu().numpy()

    return run
