"""What the loop needs from a method."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor, nn

Losses = dict[str, Tensor]  # weighted terms, by name


@dataclass(frozen=True)
class Batch:
    nir: Tensor  # (n, 1, side, side) in -1..1
    vis: Tensor  # (n, 3, side, side): the same people, not pixel-aligned
    vis_embedding: Tensor  # of that photo
    person_embedding: Tensor  # the mean over all the person's photos


class Method(ABC):
    """`learners` are trained and stored, each by its own optimiser. `frozen` are neither."""

    learners: nn.ModuleDict  # its "generator" is the one that is averaged and used afterwards
    frozen: nn.ModuleDict
    betas = (0.0, 0.99)

    @abstractmethod
    def losses(self, batch: Batch, step: int) -> Iterator[tuple[str, Losses]]:
        """Each learner's name and its losses, which the loop differentiates as they come."""

    @abstractmethod
    def preview(self, generator: nn.Module, batch: Batch) -> list[Tensor]:
        """The rows of a sample grid."""
