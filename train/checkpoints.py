"""Tensors on the disk, as safetensors: nothing here runs code when it is loaded."""

import json
import os
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from edge_runtime.base.errors import NightgateError

FORMAT = 1
BEST = "best.safetensors"  # the averaged weights that validated best
LAST = "last.safetensors"  # all that a run needs to resume
Tensors = dict[str, Tensor]


def save(path: Path, tensors: Tensors, **notes: Any) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {"nightgate": json.dumps({"format": FORMAT, **notes})}
    # Straight to the disk: as bytes, a full-size checkpoint would take 6 GB more memory.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        safetensors.torch.save_file(plain, draft, metadata)
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except safetensors.SafetensorError as error:
        raise NightgateError(f"Cannot write {path} ({error}). The one before is kept.") from error
    finally:
        draft.unlink(missing_ok=True)


def load(path: Path) -> tuple[Tensors, dict[str, Any]]:
    """The tensors, and the notes if the file is ours."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            notes = json.loads((file.metadata() or {}).get("nightgate", "{}"))
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, OSError) as error:
        raise NightgateError(f"{path} is not a readable safetensors file ({error}).") from error
    if notes.get("format", FORMAT) > FORMAT:
        raise NightgateError(f"{path} has format {notes['format']}. Upgrade Nightgate.")
    return tensors, notes


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Tensors) -> Tensors:
    start = f"{prefix}/"
    return {name.removeprefix(start): x for name, x in tensors.items() if name.startswith(start)}
