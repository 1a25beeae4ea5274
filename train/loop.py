"""The one training loop."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from edge_runtime.base.errors import NightgateError
from train import checkpoints, memory
from train.batch import Batch
from train.checkpoints import BEST, LAST
from train.journal import Journal
from train.methods.method import Method
from train.presets import Settings
from train.processes import ProcessGroup
from train.state import State

log = logging.getLogger(__name__)

_SAVE_EVERY_SEC = 600
_PREVIEWS = 8
_MAX_CPU_MICRO_BATCH = 4  # more is no faster there

Draw = Callable[[int, np.random.Generator], Batch]
Validate = Callable[[nn.Module], dict[str, float]]  # its "score" picks the best checkpoint


@dataclass
class Trainer:
    method: Method
    settings: Settings
    draw: Draw
    group: ProcessGroup
    previews: bool = True  # whether sample grids, which show faces, are written
    _micro_batch: int = field(init=False)

    def __post_init__(self) -> None:
        if self.settings.batch % self.group.size:
            raise NightgateError(
                f"A batch of {self.settings.batch} does not divide among {self.group.size}."
            )
        self._micro_batch = self.settings.micro_batch or 1

    def train(self, folder: Path, validate: Validate | None) -> None:
        """Trains to the end, from `folder`'s last checkpoint if it has one."""
        try:
            self.method.learners.to(self.group.device).train()
            self.method.frozen.to(self.group.device).eval().requires_grad_(False)
            state = State(self.method, self.settings)
            if (folder / LAST).exists():
                state.load(folder / LAST)
                log.info("%s is at step %d of %d.", folder, state.step, self.settings.steps)
            if state.finished:
                return
            if not self.settings.micro_batch:
                self._micro_batch = self._fit_micro_batch(state)
            state.micro_batch = self._micro_batch
            self._run(state, folder, validate)
        except Exception as error:
            if not memory.is_out_of_memory(error):
                raise
            raise NightgateError(
                f"{self.group.device} ran out of memory. "
                f"{memory.advice(self._micro_batch, self.settings.mixed_precision)} "
                f"The checkpoints in {folder} are whole, and the run resumes from the last."
            ) from error
        self.group.wait()

    def _run(self, state: State, folder: Path, validate: Validate | None) -> None:
        settings = self.settings
        leader = self.group.is_leader
        milestones = set(np.linspace(0, settings.steps, settings.checkpoints + 1).round().tolist())
        saved_at = time.monotonic()
        with Journal(folder, state.step, settings.steps, self.group) as journal:
            while not state.finished:
                losses = self._differentiate(state.step)
                if broken := [name for name, value in losses.items() if not math.isfinite(value)]:
                    raise NightgateError(
                        f"Training stopped at step {state.step}: {broken[0]} is not finite. The "
                        f"checkpoints in {folder} are from before. Try a lower learning_rate."
                    )
                state.advance()
                journal.step(state.step, losses)
                at_milestone = state.step in milestones
                if self.method.stops_on and self.method.stops_on in losses:
                    state.plateau.add(losses[self.method.stops_on], at_milestone)
                if leader and at_milestone:
                    self._review(state, folder, validate, journal)
                if leader and (at_milestone or time.monotonic() - saved_at > _SAVE_EVERY_SEC):
                    state.save(folder / LAST)
                    saved_at = time.monotonic()

    def _differentiate(self, step: int) -> dict[str, float]:
        """Leaves the whole group's gradients on the learners, and returns the mean losses."""
        learners = self.method.learners
        rng = np.random.default_rng((self.settings.seed, step, self.group.rank))
        torch.manual_seed(int(rng.integers(2**63)))
        share = self.settings.batch // self.group.size
        means: dict[str, Tensor] = {}
        for done in range(0, share, self._micro_batch):
            count = min(self._micro_batch, share - done)
            for key, value in self._accumulate(self.draw(count, rng), step, count / share).items():
                means[key] = means.get(key, 0) + value

        gradients = [each.grad for each in learners.parameters() if each.grad is not None]
        running = [x for x in learners.state_dict(keep_vars=True).values() if _is_statistic(x)]
        self.group.average([*gradients, *running, *means.values()])
        means["gradient"] = torch.nn.utils.get_total_norm(gradients)
        return dict(zip(means, torch.stack(list(means.values())).tolist(), strict=True))

    def _accumulate(self, batch: Batch, step: int, weight: float) -> dict[str, Tensor]:
        """Adds one micro-batch's gradients to the learners, and returns its weighted losses."""
        device_type = self.group.device.type
        values: dict[str, Tensor] = {}
        with torch.autocast(device_type, torch.bfloat16, self.settings.mixed_precision):
            for name, terms in self.method.losses(batch, step):
                if not terms:
                    continue
                # Learners share parts of one graph, and each takes only its own gradients.
                own = list(self.method.learners[name].parameters())
                with torch.autocast(device_type, enabled=False):
                    total = weight * torch.stack(list(terms.values())).sum()
                    total.backward(inputs=own, retain_graph=name != "generator")
                values |= {f"{name}/{term}": weight * x.detach() for term, x in terms.items()}
                del terms, total  # frees what only this learner needed, before the next one runs
        return values

    def _fit_micro_batch(self, state: State) -> int:
        """From a trial on one pair, at step 0, which has every lazy term. It leaves no trace."""
        learners = self.method.learners
        device = self.group.device
        statistics = [buffer.clone() for buffer in learners.buffers()]
        with memory.counting_kept(learners, self.method.frozen) as kept:
            self._accumulate(self.draw(1, np.random.default_rng(0)), step=0, weight=1)
        learners.zero_grad()
        for buffer, before in zip(learners.buffers(), statistics, strict=True):
            buffer.copy_(before)

        wanted = self.settings.batch // self.group.size
        if device.type == "cpu":
            wanted = math.gcd(wanted, _MAX_CPU_MICRO_BATCH)
        # A resumed run keeps its size if it can, because the size changes the arithmetic slightly.
        wanted = min(wanted, state.micro_batch or wanted)
        copies_to_come = 1 if state.step else 3  # gradients, and Adam's two moments
        weights = sum(each.nbytes for each in learners.parameters())
        free = memory.free_bytes(device, self.group.size) - copies_to_come * weights
        count = self.group.least(memory.pairs_that_fit(wanted, sum(kept.values()), free))
        if self.group.is_leader:
            log.info("With %.1f GB free for activations, micro_batch is %d.", free / 1e9, count)
        return count

    @torch.no_grad()
    def _review(
        self, state: State, folder: Path, validate: Validate | None, journal: Journal
    ) -> None:
        if self.previews:
            shown = self.draw(_PREVIEWS, np.random.default_rng(0))
            journal.samples(state.step, self.method.preview(state.averaged, shown))
        results = validate(state.averaged) if validate else {}
        journal.validation(state.step, results)
        score = results.get("score", state.step)  # with nobody to validate on, the latest is best
        if score > state.best_score or not (folder / BEST).exists():
            state.best_score = score
            checkpoints.save(folder / BEST, state.averaged.state_dict(), step=state.step, **results)


def _is_statistic(tensor: Tensor) -> bool:
    return tensor.is_floating_point() and not isinstance(tensor, nn.Parameter)
