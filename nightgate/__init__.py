"""The command line, and the workstation's Python API. Each imports what it needs when called."""

import importlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from calibration.datasets.spec import DataSpec
    from edge_runtime import NightgateError
    from export.api import export
    from train.api import evaluate, train, translate

__all__ = ["DataSpec", "NightgateError", "evaluate", "export", "train", "translate"]

_HOMES = {
    "DataSpec": "calibration.datasets.spec",
    "NightgateError": "edge_runtime",
    "evaluate": "train.api",
    "export": "export.api",
    "train": "train.api",
    "translate": "train.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nightgate' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def _import_own_packages() -> None:
    """Python looks in the user's folder first, where a `train.py` or `export.py` is common."""
    beside = Path(__file__).parents[1]
    sys.path.insert(0, str(beside))
    try:
        for name in ("edge_runtime", "calibration", "train", "export"):
            found = Path(importlib.import_module(name).__file__ or name)
            if found.resolve() != (beside / name / "__init__.py").resolve():
                raise ImportError(f"{found} hides Nightgate's package {name}. Rename it.")
    finally:
        sys.path.remove(str(beside))


_import_own_packages()
