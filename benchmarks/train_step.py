"""One FP32 training step of `csgan-paper` at 256 px, one pair at a time: seconds and peak memory.

Usage: python -m benchmarks.train_step [--threads N] [--steps N] [CHECKOUT ...]

Each checkout, such as an earlier release's, runs in a process of its own, and then this one does.
They start from the same weights, and the gradients of their first steps are compared. That step
has the R1 term and warms up. The later ones are timed, with the optimisers' moments in memory.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import torch


def measure(result: Path, steps: int, bfloat16: bool) -> None:
    """Runs with one checkout on the path, so it uses only what every release has."""
    from train import loop
    from train.methods.csgan import CsGan
    from train.methods.method import Batch, Parts
    from train.networks.vgg import VggFeatures
    from train.presets import resolve
    from train.state import State

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    group = (vars(loop).get("ProcessGroup") or vars(loop)["Team"])(0, 1, device)
    settings = replace(resolve("csgan-paper"), batch=1, micro_batch=1, mixed_precision=bfloat16)
    torch.manual_seed(0)
    no_recogniser = torch.nn.Identity()  # this preset has no identity loss
    method = CsGan(settings, Parts(256, no_recogniser, VggFeatures()))  # type: ignore[arg-type]
    method.learners.to(device).train()
    method.frozen.to(device)
    nir, vis = (torch.rand(1, channels, 256, 256).to(device) * 2 - 1 for channels in (1, 3))
    batch = Batch(nir, vis, torch.empty(0), torch.empty(0))
    trainer = loop.Trainer(method, settings, lambda count, rng: batch, group)
    state = State(method, settings)

    figures: dict = {"device": str(device), "sec": [], "cpu_sec": []}
    for step in range(1 + steps):
        start, cpu_start = time.perf_counter(), time.process_time()
        # Step 16 has R1 again, now beside the moments, which is when memory peaks.
        losses = trainer._differentiate(settings.r1_interval if step == 2 else step)
        if step == 0:
            figures["losses"] = losses
            gradients = [each.grad for each in method.learners.parameters()]
            figures["gradients"] = [x.flatten()[:64].tolist() for x in gradients if x is not None]
            del gradients
        state.advance()
        if device.type == "cuda":
            torch.cuda.synchronize()
        if step:
            figures["sec"].append(time.perf_counter() - start)
            figures["cpu_sec"].append(time.process_time() - cpu_start)
    figures["peak_gb"] = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9
    if device.type == "cuda":
        figures["peak_gb"] = torch.cuda.max_memory_allocated() / 1e9
    result.write_text(json.dumps(figures))


def in_own_process(checkout: Path) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        command = [sys.executable, __file__, *sys.argv[1:], "--result", str(result)]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": str(checkout)}, check=True)
        return json.loads(result.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="*", type=Path)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--bfloat16", action="store_true")
    parser.add_argument("--result", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.result:
        torch.set_num_threads(options.threads)
        measure(options.result, options.steps, options.bfloat16)
        return

    first = None
    for checkout in (*options.checkouts, Path(__file__).parents[1]):
        figures = in_own_process(checkout.resolve())
        print(
            f"{checkout} on {figures['device']}: {min(figures['sec']):.1f} s a step "
            f"({min(figures['cpu_sec']):.1f} s of CPU), {figures['peak_gb']:.2f} GB at most",
            flush=True,
        )
        gradients = torch.tensor([x for sample in figures["gradients"] for x in sample])
        losses = torch.tensor(list(figures["losses"].values()))
        if first is None:
            first = (losses, gradients)
            continue
        for name, ours, theirs in zip(
            ("losses", "gradients"), (losses, gradients), first, strict=True
        ):
            print(f"  {name} differ by {(ours - theirs).norm() / theirs.norm():.1e} of their norm")


if __name__ == "__main__":
    main()
