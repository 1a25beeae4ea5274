"""The loop on a method of one weight: memory, progress and several processes."""

import logging
import re
import subprocess

import pytest
import torch
from torch import nn

from calibration import progress
from edge_runtime import NightgateError
from tests.support.training import TORCHRUN
from train import checkpoints, memory
from train.loop import Trainer
from train.presets import Settings
from train.processes import ProcessGroup

ALONE = ProcessGroup(0, 1, torch.device("cpu"))
KEPT_BYTES_PER_PAIR = 4000


class Line:
    betas = (0.9, 0.99)
    stops_on = None

    def __init__(self, fails_at=None):
        self.learners = nn.ModuleDict({"generator": nn.Linear(KEPT_BYTES_PER_PAIR // 4, 1)})
        self.frozen = nn.ModuleDict()
        self.sizes = []
        self._fails_at = fails_at

    def losses(self, batch, step):
        self.sizes.append(len(batch))
        if step == self._fails_at:
            torch.empty(2**60, dtype=torch.uint8)
        yield "generator", {"height": self.learners["generator"](batch).mean()}


def train(method, folder, **changes):
    settings = Settings(**{"kimg": 0.024, "batch": 4, "checkpoints": 2} | changes)

    def draw(count, rng):
        return torch.ones(count, KEPT_BYTES_PER_PAIR // 4)

    trainer = Trainer(method, settings, draw, ALONE, previews=False)
    trainer.train(folder, lambda network: {"score": 2.5, "score_untranslated": 1.5})


@pytest.mark.parametrize(("free_bytes", "pairs"), [(10**9, 4), (32_000, 2), (0, 1)])
def test_micro_batch_follows_the_free_memory(tmp_path, monkeypatch, free_bytes, pairs):
    monkeypatch.setattr(memory, "free_bytes", lambda *_: free_bytes)
    train(method := Line(), tmp_path)
    assert set(method.sizes[1:]) == {pairs}
    # With more memory, a resumed run still keeps its size, and so its arithmetic.
    monkeypatch.undo()
    train(method := Line(), tmp_path, kimg=0.032)
    assert set(method.sizes[1:]) == {pairs}


def test_running_out_of_memory_gives_advice_and_keeps_the_checkpoint(tmp_path):
    with pytest.raises(NightgateError, match=r"ran out of memory.*--set micro_batch=2"):
        train(Line(fails_at=4), tmp_path, micro_batch=4)
    assert checkpoints.load(tmp_path / "last.safetensors")[1]["step"] == 3
    train(method := Line(), tmp_path, micro_batch=2)
    assert method.sizes == [2] * 6


def test_a_log_shows_the_stage_the_losses_the_validation_and_the_time_left(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(progress, "_LOG_EVERY_SEC", 0)
    with caplog.at_level(logging.INFO):
        train(Line(), tmp_path / "full")
    assert re.search(
        r"Stage full: 4 of 6, \d+ s left; losses: height \S+; validation d' 2.50 at step 3",
        caplog.text,
    )
    assert re.search(r"3 more steps on cpu: about \d+ s and [\d.]+ GB", caplog.text)


TWO_PROCESSES = """
import torch
from torch import nn
from train.loop import Trainer
from train.presets import Settings
from train.processes import process_group

class Slope:
    learners, frozen = nn.ModuleDict({"generator": nn.Linear(1, 1, bias=False)}), nn.ModuleDict()
    def losses(self, batch, step):
        yield "generator", {"loss": self.learners["generator"](batch).mean()}

with process_group() as group:
    draw = lambda count, rng: torch.full((count, 1), 1.0 + 2 * group.rank)
    Trainer(Slope(), Settings(batch=6, micro_batch=2), draw, group)._differentiate(0)
    assert group.size == 2 and abs(Slope.learners["generator"].weight.grad.item() - 2) < 1e-6
    assert group.least(4 - group.rank) == 3
"""


def test_gradients_are_the_mean_over_pieces_and_processes(tmp_path):
    (tmp_path / "two.py").write_text(TWO_PROCESSES)
    assert subprocess.run([*TORCHRUN, tmp_path / "two.py"], timeout=600).returncode == 0
