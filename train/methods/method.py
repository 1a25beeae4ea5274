"""What the loop needs from a method."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor, nn

from train.anchors import Anchors
from train.batch import Batch
from train.networks.recogniser import Recogniser
from train.presets import Settings

Losses = dict[str, Tensor]  # weighted terms, by name


@dataclass(frozen=True)
class Parts:
    """What a method may build on."""

    side_px: int  # of the crops
    recogniser: Recogniser
    vgg: nn.Module | None = None
    teacher: nn.Module | None = None
    people: Tensor | None = None  # the mean embedding of each training person
    anchors: Anchors | None = None


class Method(ABC):
    """`learners` are trained and stored, each by its own optimiser. `frozen` are neither."""

    learners: nn.ModuleDict  # its "generator" is the one that is averaged and used afterwards
    frozen: nn.ModuleDict
    betas = (0.0, 0.99)
    draws = True  # whether the generator gives an image; else it gives an embedding
    stops_on: str | None = None  # the loss whose plateau ends the run

    @abstractmethod
    def __init__(self, settings: Settings, parts: Parts) -> None: ...

    @staticmethod
    @abstractmethod
    def translator(settings: Settings, parts: Parts) -> nn.Module:
        """An untrained generator, to train or to load a checkpoint into."""

    @abstractmethod
    def losses(self, batch: Batch, step: int) -> Iterator[tuple[str, Losses]]:
        """Each learner's name and its losses, the generator's last."""

    def preview(self, generator: nn.Module, batch: Batch) -> dict[str, Tensor]:
        """The rows of a sample grid, by title."""
        rows = {
            "NIR input": batch.nir,
            "Synthesized colour": generator(batch.nir),
            "Colour photo": batch.vis,
        }
        if isinstance(generator, TwoWay):
            rows["Synthesized NIR"] = generator.to_nir(batch.vis)
        return rows


class TwoWay(nn.Module):
    """A translator that also draws NIR from colour."""

    @abstractmethod
    def to_nir(self, vis: Tensor) -> Tensor: ...
