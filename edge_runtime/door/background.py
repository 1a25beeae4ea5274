"""The door's housekeeping and snapshots, in a thread of their own."""

import logging
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from edge_runtime.access.decision import Decision
from edge_runtime.base.errors import NightgateError
from edge_runtime.capture.frame import Frame
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.gallery.snapshots import Snapshots

log = logging.getLogger(__name__)

Job = Callable[[], object]
_MAX_WAITING = 16  # each holds a frame
_TEND_EVERY_SEC = 2


class Background:
    """No job is needed for a decision, so one that fails or finds no room is dropped."""

    def __init__(self, store: SiteStore) -> None:
        """`store` is its own."""
        self._store = store
        self._jobs: queue.Queue[Job | None] = queue.Queue(_MAX_WAITING)
        self._thread = threading.Thread(target=self._work, name="background", daemon=True)
        self._thread.start()

    def keep_snapshot(self, decision: Decision, frame: Frame) -> None:
        if self._store.config.storage.snapshots == "off":
            return
        keep = Snapshots(self._store).keep
        try:
            self._jobs.put_nowait(partial(keep, decision.event, decision.person_id, frame.picture))
        except queue.Full:
            log.warning("The door is too busy to keep a snapshot of event %d.", decision.event)

    def close(self) -> None:
        """After the jobs that are waiting."""
        self._jobs.put(None)
        self._thread.join()

    def _work(self) -> None:
        while True:
            run_optional(self._store.tend)
            with suppress(queue.Empty):
                job = self._jobs.get(timeout=_TEND_EVERY_SEC)
                if job is None:
                    return
                run_optional(job)
                del job  # or its face would stay in memory until the next


def run_optional(job: Job) -> None:
    """Work that the door can do without. Its failure is logged, and stops nothing."""
    try:
        job()
    except (NightgateError, OSError) as error:
        log.warning("%s", error)
    except Exception:
        log.exception("A background job failed.")
