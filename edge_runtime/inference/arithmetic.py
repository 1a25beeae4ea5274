"""Chooses, by timing both, whether this CPU runs an INT8 graph in integers or in floats.

Without VNNI or Arm's dot products, integers can be the slower. The choice is made when a site
first starts a bundle, which is on activation, and is kept beside its engines.
"""

import hashlib
import logging
import math
import time
from collections.abc import Callable
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import write_atomically
from edge_runtime.inference.openvino_runner import OpenVinoRunner, describe_cpu
from edge_runtime.inference.runner import Runner

log = logging.getLogger(__name__)
SelfTest = Callable[[Runner], None]
_ROUNDS = 9


def quicker_runner(
    graph: bytes, self_test: SelfTest, folder: Path, threads: int, bfloat16: bool
) -> Runner:
    """A form that fails `self_test` is chosen only if both do."""

    def start(form: str) -> Runner:
        runnable = without_quantization(graph) if form == "float" else graph
        return OpenVinoRunner(runnable, threads, bfloat16)

    key = hashlib.sha256(graph)
    key.update(f"{describe_cpu()} {threads}".encode())
    path = folder / f"{key.hexdigest()[:32]}.arithmetic"
    if path.exists():
        return start(path.read_text(errors="replace"))

    runners = {form: start(form) for form in ("int8", "float")}
    best_sec = dict.fromkeys(runners, math.inf)
    # In turns, and by the best time of each, so that other work on the machine decides nothing.
    for _ in range(_ROUNDS):
        for form, runner in runners.items():
            best_sec[form] = min(best_sec[form], _time(self_test, runner))
    chosen = min(best_sec, key=best_sec.__getitem__)
    log.debug("Seconds for a self-test: %s. Chose %s.", best_sec, chosen)
    write_atomically(path, chosen.encode())
    return runners[chosen]


def without_quantization(graph: bytes) -> bytes:
    """The graph with each pair of QuantizeLinear and DequantizeLinear taken out."""
    import onnx  # slow to import

    model = onnx.load_from_string(graph)
    nodes = list(model.graph.node)
    unrounded = {x.output[0]: x.input[0] for x in nodes if x.op_type == "QuantizeLinear"}
    bypasses = {
        node.output[0]: unrounded[node.input[0]]
        for node in nodes
        if node.op_type == "DequantizeLinear" and node.input[0] in unrounded
    }
    for node in nodes:  # OpenVINO drops the nodes that nothing reads any more
        node.input[:] = [bypasses.get(name, name) for name in node.input]
    return model.SerializeToString()


def _time(self_test: SelfTest, runner: Runner) -> float:
    started = time.perf_counter()
    try:
        self_test(runner)
    except NightgateError:
        return math.inf
    return time.perf_counter() - started
