"""One open site, shared by the server's threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from edge_runtime.console.logins import Logins
from edge_runtime.gallery.directory import Directory
from edge_runtime.site import Site


class ConsoleState:
    def __init__(self, site: Site) -> None:
        self.site, self.accounts = site, site.store.accounts
        self.logins = Logins(self.accounts)
        self._directory = Directory(site.people).refreshed()  # now, not in the first request
        self._bundle = site.recogniser.bundle_folder.resolve()
        self._listing, self._looking = threading.Lock(), threading.Lock()

    @contextmanager
    def directory(self) -> Iterator[Directory]:
        with self._listing:
            yield self._directory.refreshed()

    @contextmanager
    def with_models(self, author: str) -> Iterator[Site]:
        """The site, for one request at a time, on the bundle that is active now."""
        site = self.site
        with self._looking:
            if (active := site.recogniser.bundle_folder.resolve()) != self._bundle:
                site.recogniser.close()
                self._bundle = active
            site.matcher  # noqa: B018  started here, so that every twin shares it
            yield site.acting_for(author)
