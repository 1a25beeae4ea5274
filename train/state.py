"""Everything that changes during training, so that a run resumes exactly."""

import copy
import math
from dataclasses import dataclass
from pathlib import Path

import torch

from train import checkpoints
from train.checkpoints import prefixed, under
from train.methods.method import Method
from train.presets import Settings


@dataclass
class Plateau:
    """Watches one loss, by its mean between checkpoints."""

    total: float = 0
    steps: int = 0
    lowest: float = math.inf
    stalls: int = 0

    def add(self, loss: float, at_checkpoint: bool) -> None:
        self.total += loss
        self.steps += 1
        if at_checkpoint:
            mean = self.total / self.steps
            self.total = self.steps = 0
            self.stalls = 0 if mean < self.lowest else self.stalls + 1
            self.lowest = min(self.lowest, mean)


class State:
    """No random state is kept: each step seeds itself from its number."""

    def __init__(self, method: Method, settings: Settings) -> None:
        self.step = 0
        self.best_score = -math.inf
        self.plateau = Plateau()
        self.micro_batch = 0  # the size last used
        self.learners = method.learners
        self.averaged = copy.deepcopy(method.learners["generator"]).eval().requires_grad_(False)
        self.optimisers = {
            name: torch.optim.Adam(learner.parameters(), betas=method.betas, fused=True)
            for name, learner in method.learners.items()
        }
        self._settings = settings

    @property
    def finished(self) -> bool:
        return (
            self.step >= self._settings.steps or 0 < self._settings.patience <= self.plateau.stalls
        )

    @torch.no_grad()
    def advance(self) -> None:
        """Applies the gradients, and moves the averaged weights after the trained ones."""
        settings = self._settings
        rate = settings.learning_rate
        if settings.decay:
            rate *= (1 + math.cos(math.pi * self.step / settings.steps)) / 2
        for optimiser in self.optimisers.values():
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
        self.step += 1

        # A short memory at first, so that the average does not keep the random start.
        half_life = min(1000 * settings.ema_kimg, 0.05 * self.step * settings.batch)
        share = 1 - 0.5 ** (settings.batch / max(half_life, 1e-8))
        trained = self.learners["generator"].state_dict().values()
        for mean, now in zip(self.averaged.state_dict().values(), trained, strict=True):
            if mean.is_floating_point():
                mean.lerp_(now, share)
            else:
                mean.copy_(now)

    def save(self, path: Path) -> None:
        tensors = prefixed("learners", self.learners.state_dict())
        tensors |= prefixed("averaged", self.averaged.state_dict())
        for name, optimiser in self.optimisers.items():
            for index, moments in optimiser.state_dict()["state"].items():
                tensors |= prefixed(f"{name}/{index}", moments)
        checkpoints.save(
            path,
            tensors,
            step=self.step,
            best_score=self.best_score,
            plateau=vars(self.plateau),
            micro_batch=self.micro_batch,
        )

    def load(self, path: Path) -> None:
        tensors, notes = checkpoints.load(path)
        self.step = notes["step"]
        self.best_score = notes["best_score"]
        self.micro_batch = notes.get("micro_batch", 0)
        self.plateau = Plateau(**notes.get("plateau", {}))
        self.learners.load_state_dict(under("learners", tensors))
        self.averaged.load_state_dict(under("averaged", tensors))
        for name, optimiser in self.optimisers.items():
            moments: dict[int, checkpoints.Tensors] = {}
            for key, tensor in under(name, tensors).items():
                index, part = key.split("/")
                moments.setdefault(int(index), {})[part] = tensor
            optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})


def forget_plateau(path: Path) -> None:
    """Lets a run that stopped for lack of progress go on."""
    tensors, notes = checkpoints.load(path)
    checkpoints.save(path, tensors, **notes | {"plateau": {}})
