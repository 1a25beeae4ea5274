"""Proves at start-up that a runner computes what its graph did when the bundle was made."""

import numpy as np

from edge_runtime.base.errors import NightgateError
from edge_runtime.inference.runner import Runner

# The allowed error, as a share of the expected output's length.
_TOLERANCE = {"fp32": 0.04, "fp16": 0.05, "int8": 0.15}


def self_test(
    name: str, runner: Runner, inputs: np.ndarray, outputs: np.ndarray, precision: str
) -> None:
    """`inputs` and `outputs` stack two or more different batches and their results."""
    # Every result is collected first, so a buffer that the runner reuses shows up.
    results = [runner.run(batch) for batch in inputs]
    for index, (result, expected) in enumerate(zip(results, outputs, strict=True)):
        fits = result.shape == expected.shape
        error = np.linalg.norm(result - expected) / np.linalg.norm(expected) if fits else np.inf
        repeats = np.array_equal(result, results[index - 1])
        if repeats or not error <= _TOLERANCE[precision]:
            cause = "two inputs gave one output" if repeats else f"off by {error:.1%}"
            raise NightgateError(
                f"The {name} failed its self-test ({cause}). "
                "Delete the site's engines folder, or try the other back end."
            )
