"""A site's bundle, running, with its gallery loaded for matching."""

from functools import cached_property, partial
from pathlib import Path

from edge_runtime.base.layout import ACTIVE, ENGINES, pinned_owner
from edge_runtime.base.memory import release_freed
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.models import Models
from edge_runtime.gallery.index import Index
from edge_runtime.gallery.match import Matcher
from edge_runtime.gallery.reembed import reembed
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.gallery.threshold import Thresholds
from edge_runtime.inference.backends import open_runner


class Recogniser:
    """Its models start on first use, so that listing people needs no back end."""

    def __init__(self, store: SiteStore, bundle_folder: Path | None = None) -> None:
        """`bundle_folder` runs in place of the site's active bundle."""
        self._store = store
        self.bundle_folder = bundle_folder or store.folder / ACTIVE

    @cached_property
    def models(self) -> Models:
        settings = self._store.config.inference
        opener = partial(
            open_runner,
            backend=settings.backend,
            engines=self._store.folder / ENGINES,
            threads=settings.threads,
        )
        models = Models(
            Bundle.load(self.bundle_folder),
            opener,
            consume=True,
            fused_wh=settings.fused_size or None,
        )
        release_freed()
        return models

    @cached_property
    def matcher(self) -> Matcher:
        store = self._store
        manifest = self.models.manifest
        embed_photos = partial(reembed, store.people, self.models)
        index = Index(store.people, manifest.embedding_space, embed_photos)
        index.refresh()
        return Matcher(index, Thresholds(manifest, store.database, store.config.access.fpir))

    @property
    def index(self) -> Index:
        """The templates as they are now."""
        self.matcher.index.refresh()
        return self.matcher.index

    @property
    def trusted(self) -> bool:
        """Whether this bundle may drive the site's outputs."""
        return pinned_owner(self._store.folder) in (None, self.models.signer)

    def close(self) -> None:
        """The next use starts the models again, from the bundle that is in the folder then."""
        vars(self).pop("matcher", None)
        if models := vars(self).pop("models", None):
            models.close()
