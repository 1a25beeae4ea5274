"""The one training loop."""

import copy
import logging
import math
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from calibration.progress import progress
from edge_runtime.base.errors import NightgateError
from train import checkpoints
from train.batch import Batch
from train.checkpoints import BEST, LAST
from train.journal import Journal
from train.methods.method import Method
from train.presets import Settings
from train.state import State
from train.team import Team

log = logging.getLogger(__name__)

_SAVE_EVERY_SEC = 600
_PREVIEWS = 8

Draw = Callable[[int, np.random.Generator], Batch]
Validate = Callable[[nn.Module], dict[str, float]]  # its "score" picks the best checkpoint


@dataclass
class Trainer:
    method: Method
    settings: Settings
    draw: Draw
    team: Team

    def train(self, folder: Path, validate: Validate | None) -> None:
        """Trains to the end, from `folder`'s last checkpoint if it has one."""
        settings, team = self.settings, self.team
        self.method.learners.to(team.device).train()
        self.method.frozen.to(team.device).eval().requires_grad_(False)
        state = State(self.method, settings)
        if (folder / LAST).exists():
            state.load(folder / LAST)
            log.info("%s is at step %d of %d.", folder, state.step, settings.steps)
        if state.finished:
            return
        self._estimate(settings.steps - state.step)
        milestones = set(np.linspace(0, settings.steps, settings.checkpoints + 1).round().tolist())
        steps, saved_at = range(state.step, settings.steps), time.monotonic()

        with Journal(folder, state.step, write=team.leads) as journal:
            for step in progress(steps, f"Training {folder.name}") if team.leads else steps:
                losses = self._differentiate(step)
                if broken := [name for name, value in losses.items() if not math.isfinite(value)]:
                    raise NightgateError(
                        f"Training stopped at step {step}: {broken[0]} is not finite. The "
                        f"checkpoints in {folder} are from before. Try a lower learning_rate."
                    )
                state.advance()
                journal.losses(state.step, losses)
                if self.method.stops_on in losses:
                    state.plateau.add(losses[self.method.stops_on or ""], state.step in milestones)
                if team.leads and state.step in milestones:
                    self._review(state, folder, validate, journal)
                overdue = time.monotonic() - saved_at > _SAVE_EVERY_SEC
                if team.leads and (overdue or state.step in milestones):
                    state.save(folder / LAST)
                    saved_at = time.monotonic()
                if state.finished:
                    break
        team.wait()

    def _differentiate(self, step: int) -> dict[str, float]:
        """Leaves the whole team's gradients on the learners, and returns the mean losses."""
        settings, team, learners = self.settings, self.team, self.method.learners
        if settings.batch % team.size:
            raise NightgateError(f"A batch of {settings.batch} does not divide among {team.size}.")
        rng = np.random.default_rng((settings.seed, step, team.rank))
        torch.manual_seed(int(rng.integers(2**63)))
        share, means = settings.batch // team.size, dict[str, Tensor]()
        for done in range(0, share, settings.micro_batch):
            count = min(settings.micro_batch, share - done)
            with torch.autocast(team.device.type, torch.bfloat16, settings.mixed_precision):
                found = list(self.method.losses(self.draw(count, rng), step))
            for name, terms in filter(lambda each: each[1], found):
                total = torch.stack(list(terms.values())).sum() * count / share
                # Learners share parts of one graph, and each takes only its own gradients.
                own = list(learners[name].parameters())
                total.backward(inputs=own, retain_graph=name != found[-1][0])
                for term, value in terms.items():
                    key = f"{name}/{term}"
                    means[key] = means.get(key, 0) + value.detach() * count / share

        gradients = [each.grad for each in learners.parameters() if each.grad is not None]
        running = [x for x in learners.state_dict(keep_vars=True).values() if _is_statistic(x)]
        team.average([*gradients, *running, *means.values()])
        means["gradient"] = torch.nn.utils.get_total_norm(gradients)
        return dict(zip(means, torch.stack(list(means.values())).tolist(), strict=True))

    def _estimate(self, steps: int) -> None:
        """From trial steps that leave no trace."""
        learners, device = self.method.learners, self.team.device
        before, took_sec = copy.deepcopy(learners.state_dict()), []
        for step in (0, 0, 1):  # a warm-up, then with and without the lazy terms
            start = time.perf_counter()
            self._differentiate(step)
            took_sec.append(time.perf_counter() - start)
        learners.load_state_dict(before)
        learners.zero_grad()
        lazy = (
            self.settings.style_interval
            if self.settings.style_interval > 1
            else self.settings.r1_interval
        )
        step_sec = took_sec[2] + max(took_sec[1] - took_sec[2], 0) / lazy
        peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        if device.type == "cuda":
            peak = torch.cuda.max_memory_allocated(device)
        moments = 2 * sum(each.nbytes for each in learners.parameters())
        if self.team.leads:
            estimate = steps, device, steps * step_sec / 3600, (peak + moments) / 1e9
            log.info("%d steps on %s: about %.2f hours and %.1f GB.", *estimate)

    @torch.no_grad()
    def _review(
        self, state: State, folder: Path, validate: Validate | None, journal: Journal
    ) -> None:
        shown = self.draw(_PREVIEWS, np.random.default_rng(0))
        journal.samples(state.step, self.method.preview(state.averaged, shown))
        results = validate(state.averaged) if validate else {}
        journal.validation(state.step, self.settings.steps, results)
        score = results.get("score", state.step)  # with nobody to validate on, the latest is best
        if score > state.best_score or not (folder / BEST).exists():
            state.best_score = score
            checkpoints.save(folder / BEST, state.averaged.state_dict(), step=state.step, **results)


def _is_statistic(tensor: Tensor) -> bool:
    return tensor.is_floating_point() and not isinstance(tensor, nn.Parameter)
