"""The door's slow work, in a thread of its own with its own connection to the database."""

import logging
import queue
import threading
import time
from collections.abc import Callable

from edge_runtime.base.errors import NightgateError
from edge_runtime.gallery.site_store import SiteStore

log = logging.getLogger(__name__)

Job = Callable[[SiteStore], object]
_MAX_WAITING = 32  # a job may hold a frame
_HOUSEKEEPING_EVERY_SEC = 3600


class Background:
    """No job may be needed for a grant or a denial: one that fails or cannot wait is dropped."""

    def __init__(self, store: SiteStore) -> None:
        self._store = store
        self._jobs: queue.Queue[Job | None] = queue.Queue(_MAX_WAITING)
        self._housekeeping_due_sec = time.monotonic()
        self._thread = threading.Thread(target=self._work, name="background", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        try:
            self._jobs.put_nowait(job)
        except queue.Full:
            log.warning("The door is too busy for its background work, and skipped some.")

    def keep_house(self, now: float) -> None:
        """If it is due."""
        if now >= self._housekeeping_due_sec:
            self._housekeeping_due_sec = now + _HOUSEKEEPING_EVERY_SEC
            self.submit(SiteStore.expire_events)

    def wait(self) -> None:
        """Until every job so far is done."""
        self._jobs.join()

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join()

    def _work(self) -> None:
        for job in iter(self._jobs.get, None):
            try:
                job(self._store)
            except (NightgateError, OSError) as error:
                log.warning("%s", error)
            except Exception:
                log.exception("A background job failed.")
            finally:
                del job  # or its frame and its person would stay until the next job
                self._jobs.task_done()
