"""How much memory a device has free, and how many pairs fit in it at once."""

import re
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

# A pass peaks at about this many times what it keeps for its backward pass. It is an
# allowance for the gradients in flight, a GPU library's workspace and fragmentation.
_PEAK_PER_KEPT = 1.6


def free_bytes(device: torch.device, processes: int = 1) -> int:
    """What this process may still take. On a CPU, the `processes` share it."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    available = re.search(r"MemAvailable:\s*(\d+) kB", Path("/proc/meminfo").read_text())
    assert available
    return 1024 * int(available[1]) // processes


def peak_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@contextmanager
def counting_kept(*networks: nn.Module) -> Iterator[dict[int, int]]:
    """Gives the size of each block that autograd keeps, apart from these networks' own tensors."""
    own = {_address(x) for each in networks for x in (*each.parameters(), *each.buffers())}
    sizes: dict[int, int] = {}

    def note(tensor: Tensor) -> Tensor:
        if _address(tensor) not in own:
            sizes[_address(tensor)] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        yield sizes


def _address(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def pairs_that_fit(wanted: int, kept_bytes_per_pair: int, free: int) -> int:
    """The largest divisor of `wanted` that fits, so that all micro-batches are alike."""
    room = free / (_PEAK_PER_KEPT * max(kept_bytes_per_pair, 1))
    fitting = [count for count in range(1, wanted + 1) if wanted % count == 0 and count <= room]
    return max(fitting, default=1)


def is_out_of_memory(error: Exception) -> bool:
    # On a CPU, torch raises a plain RuntimeError.
    on_cpu = isinstance(error, RuntimeError) and "can't allocate memory" in str(error)
    return on_cpu or isinstance(error, torch.OutOfMemoryError | MemoryError)


def advice(micro_batch: int, mixed_precision: bool) -> str:
    """What to change when memory runs out, the least costly first."""
    if micro_batch > 1:
        return f"Repeat the command with --set micro_batch={micro_batch // 2}."
    if not mixed_precision:
        return (
            "Close other programs that use it, or repeat the command with "
            "--set mixed_precision=true."
        )
    return "Close other programs that use it, or start a run at a smaller --size."
