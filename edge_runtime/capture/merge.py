"""Several cameras' frames in one stream, each camera's newest only."""

import threading
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from edge_runtime.capture.frame import Frame

Frames = Generator[Frame | None, None, None]
_TICK_SEC = 0.05


def merged(cameras: Sequence[Frames]) -> Frames:
    """Like one camera's, it yields None while all keep us waiting, and raises what any raises."""
    waiting: dict[int, Frame | Exception] = {}
    arrival, stop = threading.Condition(), threading.Event()

    def offer(number: int, item: Frame | Exception) -> None:
        with arrival:
            waiting[number] = item
            arrival.notify()

    def read(number: int) -> None:
        try:
            with closing(cameras[number]) as frames:
                while not stop.is_set():
                    if frame := next(frames):
                        offer(number, replace(frame, camera=number))
        except Exception as error:
            offer(number, error)

    readers = [threading.Thread(target=read, args=(n,), daemon=True) for n in range(len(cameras))]
    for reader in readers:
        reader.start()
    try:
        while True:
            with arrival:
                arrival.wait_for(lambda: waiting, _TICK_SEC)
                item = waiting.pop(next(iter(waiting))) if waiting else None
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        stop.set()
        for reader in readers:
            reader.join()
