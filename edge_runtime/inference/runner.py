"""The interface that both back ends implement."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable

import numpy as np

Shape = tuple[int, ...]
Call = Callable[[np.ndarray], np.ndarray]

# A graph with a free height and width takes sides in this range.
MIN_SIDE_PX, MAX_SIDE_PX = 32, 640
_KEPT_SHAPES = 8


class Runner(ABC):
    """One graph with one float32 input and one float32 output. Use it from one thread at a time."""

    def __init__(self) -> None:
        self._calls: OrderedDict[Shape, Call] = OrderedDict()

    def run(self, batch: np.ndarray) -> np.ndarray:
        """The output for an NCHW batch of any numeric type. The result belongs to the caller."""
        if batch.shape not in self._calls:
            if len(self._calls) == _KEPT_SHAPES:
                self._release(self._calls.popitem(last=False)[1])
            self._calls[batch.shape] = self._prepare(batch.shape)
        self._calls.move_to_end(batch.shape)
        return self._calls[batch.shape](batch)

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
