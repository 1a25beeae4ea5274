"""What a run shows of itself: TensorBoard, sample grids and log lines."""

import logging
from pathlib import Path

import numpy as np
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from calibration.evaluation.grid import image_grid
from train.pairs import to_pixels

log = logging.getLogger(__name__)


class Journal:
    def __init__(self, folder: Path, first_step: int, write: bool) -> None:
        self._folder = folder
        # Steps past `first_step` are from before a kill, and are about to be done again.
        board = folder / "tensorboard"
        self._board = SummaryWriter(board, purge_step=first_step + 1) if write else None

    def losses(self, step: int, losses: dict[str, float]) -> None:
        for name, value in losses.items():
            self._scalar(name, value, step)

    def validation(self, step: int, steps: int, results: dict[str, float]) -> None:
        for name, value in results.items():
            self._scalar(f"validation/{name}", value, step)
        shown = "".join(f", {name} {value:.3f}" for name, value in results.items())
        log.info("%s: step %d of %d%s", self._folder.name, step, steps, shown)

    def samples(self, step: int, rows: list[Tensor]) -> None:
        grid = image_grid([("", to_pixels(row)) for row in rows], "Includes synthesized faces")
        (self._folder / "samples").mkdir(parents=True, exist_ok=True)
        grid.save(self._folder / "samples" / f"{step:07d}.png")
        if self._board:
            self._board.add_image("samples", np.asarray(grid), step, dataformats="HWC")

    def _scalar(self, name: str, value: float, step: int) -> None:
        if self._board:
            self._board.add_scalar(name, value, step)

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, *_: object) -> None:
        if self._board:
            self._board.close()
