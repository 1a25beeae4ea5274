"""The interface that both back ends implement."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Sequence

import numpy as np

Shape = tuple[int, ...]
Call = Callable[[np.ndarray], np.ndarray]

MAX_SIDE_PX = 640  # of a graph with a free height and width
_KEPT_SHAPES = 8


class Runner(ABC):
    """One graph with one input and one float32 output. Use it from one thread at a time."""

    # The only sizes to give a graph with a free height and width, smallest first. Empty: any.
    sizes_hw: tuple[tuple[int, int], ...] = ()

    def __init__(self) -> None:
        self._calls: OrderedDict[Shape, Call] = OrderedDict()

    def run(self, batch: np.ndarray) -> np.ndarray:
        """The output for an NCHW batch of any numeric type. The result belongs to the caller."""
        return self._call_for(batch.shape)(batch)

    def run_each(self, batches: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Of batches that have one shape."""
        return [self.run(batch) for batch in batches]

    def _call_for(self, shape: Shape) -> Call:
        if shape not in self._calls:
            if len(self._calls) == _KEPT_SHAPES:
                self._release(self._calls.popitem(last=False)[1])
            self._calls[shape] = self._prepare(shape)
        self._calls.move_to_end(shape)
        return self._calls[shape]

    def close(self) -> None:
        while self._calls:
            self._release(self._calls.popitem()[1])

    @abstractmethod
    def _prepare(self, shape: Shape) -> Call:
        """Both back ends are fastest on a fixed shape, so each shape gets its own call."""

    def _release(self, call: Call) -> None:  # noqa: B027
        """Free what garbage collection would not."""

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
