"""The processes that train together: one, or those that `torchrun` started."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

# Long, because the others wait while the leader aligns a whole data set.
_TIMEOUT = timedelta(hours=6)


@dataclass(frozen=True)
class ProcessGroup:
    rank: int
    size: int
    device: torch.device

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place, in one exchange."""
        if self.size > 1 and tensors:
            flat = torch.cat([tensor.flatten() for tensor in tensors])
            distributed.all_reduce(flat)
            parts = (flat / self.size).split([tensor.numel() for tensor in tensors])
            for tensor, part in zip(tensors, parts, strict=True):
                tensor.copy_(part.view(tensor.shape))

    def least(self, number: int) -> int:
        """The smallest of the processes' numbers."""
        shared = torch.tensor(number, device=self.device)
        if self.size > 1:
            distributed.all_reduce(shared, distributed.ReduceOp.MIN)
        return int(shared)

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        """For work that the leader leaves on the disk for the others."""
        if not self.is_leader:
            self.wait()
        yield
        if self.is_leader:
            self.wait()


@contextmanager
def process_group() -> Iterator[ProcessGroup]:
    """Joins the other processes, if there are any. Blocks may be nested."""
    rank = int(os.environ.get("RANK", 0))
    size = int(os.environ.get("WORLD_SIZE", 1))
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    joins = size > 1 and not distributed.is_initialized()
    if joins:
        backend = "nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=_TIMEOUT)
    try:
        yield ProcessGroup(rank, size, device)
    finally:
        if joins:
            distributed.destroy_process_group()
