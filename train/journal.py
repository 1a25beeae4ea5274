"""What a run shows of itself: progress, TensorBoard and sample grids."""

import logging
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from calibration.evaluation.grid import image_grid
from calibration.progress import Meter, duration
from edge_runtime.base.files import private_file
from train import memory
from train.pairs import to_pixels
from train.processes import ProcessGroup

log = logging.getLogger(__name__)

_LOSSES_SHOWN = 4
_LOSS_MEMORY = 0.99
_STEPS_BEFORE_ESTIMATE = 3


class Journal:
    """Only the leader's writes anything."""

    def __init__(self, folder: Path, first_step: int, steps: int, group: ProcessGroup) -> None:
        self._folder = folder
        self._group = group
        self._steps = steps
        self._estimate_at = first_step + _STEPS_BEFORE_ESTIMATE
        self._losses: dict[str, float] = {}
        self._loss_steps = 0.0
        self._validation = ""
        self._open = ExitStack()
        if group.is_leader:
            # Steps past `first_step` are from before a kill, and are about to be done again.
            board = SummaryWriter(folder / "tensorboard", purge_step=first_step + 1)
            self._board = self._open.enter_context(board)
            meter = Meter(f"Stage {folder.name}", steps, first_step)
            self._meter = self._open.enter_context(meter)

    def step(self, step: int, losses: dict[str, float]) -> None:
        if not self._group.is_leader:
            return
        # Decaying sums, in which a lazy term counts 0 on the steps that skip it.
        self._loss_steps = _LOSS_MEMORY * self._loss_steps + 1
        self._losses = {term: _LOSS_MEMORY * total for term, total in self._losses.items()}
        for name, value in losses.items():
            self._board.add_scalar(name, value, step)
            learner, _, term = name.partition("/")
            if learner == "generator":
                self._losses[term] = self._losses.get(term, 0) + value
        self._meter.advance(self._detail())
        if step == self._estimate_at and step < self._steps:
            log.info(
                "%d more steps on %s: about %s and %.1f GB.",
                self._steps - step,
                self._group.device,
                duration(self._meter.left_sec()),
                memory.peak_bytes(self._group.device) / 1e9,
            )

    def validation(self, step: int, results: dict[str, float]) -> None:
        for name, value in results.items():
            self._board.add_scalar(f"validation/{name}", value, step)
        if results:
            self._validation = (
                f"; validation d' {results['score']:.2f} at step {step}, "
                f"untranslated {results['score_untranslated']:.2f}"
            )
        log.info("%s", self._meter.line(self._detail()))

    def samples(self, step: int, rows: dict[str, Tensor]) -> None:
        grid = image_grid([(title, to_pixels(row)) for title, row in rows.items()])
        with private_file(self._folder / "samples" / f"{step:07d}.png") as file:
            grid.save(file, "PNG")
        self._board.add_image("samples", np.asarray(grid), step, dataformats="HWC")

    def _detail(self) -> str:
        """The generator's largest losses, smoothed, and the latest validation."""
        largest = sorted(self._losses, key=lambda term: -self._losses[term])[:_LOSSES_SHOWN]
        shown = [f"{term} {self._losses[term] / self._loss_steps:.3g}" for term in largest]
        return f"losses: {', '.join(shown)}{self._validation}"

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()
