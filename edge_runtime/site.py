"""A site folder, opened. This is the Python API; see docs/reference.md."""

import copy
from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from edge_runtime.access.admission import Admission
from edge_runtime.access.decider import Decider
from edge_runtime.access.decision import Decision
from edge_runtime.access.rules import Rules
from edge_runtime.base.picture import Picture
from edge_runtime.bundle.store import copy_bundle
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.sources import Source
from edge_runtime.door.cameras import PathLike, frames_of, sources_of
from edge_runtime.door.loop import run_door
from edge_runtime.enrolment.columns import Columns
from edge_runtime.enrolment.enrol import Enroller, Enrolment
from edge_runtime.enrolment.importer import Importer
from edge_runtime.enrolment.planner import Options
from edge_runtime.faces.models import Models
from edge_runtime.faces.photos import read_photo
from edge_runtime.gallery.identify import Identification, identify
from edge_runtime.gallery.index import Index
from edge_runtime.gallery.match import Matcher
from edge_runtime.gallery.new_site import make_site
from edge_runtime.gallery.people import People
from edge_runtime.gallery.recogniser import Recogniser
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.inference.backends import Backend, best_backend
from edge_runtime.settings.camera import InferenceConfig
from edge_runtime.settings.schema import Config
from edge_runtime.store.doors import Doors


class Site:
    """Use one from one thread at a time. Any number of processes may have a site open."""

    def __init__(self, folder: PathLike, bundle: PathLike | None = None) -> None:
        """`bundle` runs in place of the site's own, which stays as it is."""
        self.store = SiteStore(Path(folder))
        self.recogniser = Recogniser(self.store, Path(bundle) if bundle else None)
        self.id = self.store.id
        self.folder = self.store.folder
        self.database = self.store.database
        self.events = self.store.events

    @classmethod
    def create(
        cls,
        folder: PathLike,
        *,
        models: PathLike | None = None,
        bundle: PathLike | None = None,
        recognizer: PathLike | None = None,
        backend: Backend | None = None,
    ) -> "Site":
        """Makes a site, whole or not at all, in a folder that is new or empty."""

        def write_bundle(target: Path) -> None:
            if bundle:
                copy_bundle(Path(bundle), target)
                return
            from edge_runtime.faces.default_bundle import default_bundle  # onnx is slow to import

            models_folder = Path(models) if models else None
            default_bundle(models_folder, Path(recognizer) if recognizer else None).save(target)

        config = Config(inference=InferenceConfig(backend=backend or best_backend()))
        make_site(Path(folder), config, write_bundle)
        return cls(folder)

    @property
    def config(self) -> Config:
        return self.store.config

    @property
    def people(self) -> People:
        return self.store.people

    @property
    def doors(self) -> Doors:
        return self.store.doors

    @property
    def lockdown(self) -> bool:
        return self.store.lockdown

    @property
    def models(self) -> Models:
        return self.recogniser.models

    @property
    def matcher(self) -> Matcher:
        return self.recogniser.matcher

    @property
    def index(self) -> Index:
        return self.recogniser.index

    def enroll(self, name: str, photo: PathLike | np.ndarray) -> Enrolment:
        """Adds a photo, and the person if the name is new. A refusal is a result, not an error."""
        return self.enroller().enrol(name, photo if isinstance(photo, np.ndarray) else Path(photo))

    def enroll_from(
        self,
        folder_or_csv: PathLike,
        columns: Mapping[str, str] | None = None,
        confirm: bool = False,
    ) -> Iterator[Enrolment]:
        """Enrols as it is iterated: a folder or a zip of photos, or a roster that names them."""
        known = Columns(self.database, columns)
        return self.importer().enrol_from(Path(folder_or_csv), known, Options(confirm=confirm))

    def enroller(self) -> Enroller:
        return Enroller(self.models, self.people, self.matcher, Admission(self.store).warnings)

    def importer(self) -> Importer:
        return Importer(self.people, self.enroller, Admission(self.store).warnings)

    def identify(self, image: PathLike | np.ndarray | Picture) -> list[Identification]:
        """Every face in a file or a uint8 grey or RGB array, largest first. Opens no door."""
        if isinstance(image, np.ndarray):
            image = Picture.from_array(image)
        elif not isinstance(image, Picture):
            image = read_photo(Path(image))
        return identify(self.recogniser, image)

    def decisions(
        self, source: PathLike | Sequence[PathLike] | None = None, shadow: bool = False
    ) -> Generator[Decision, None, None]:
        """Runs the door until the source ends or you stop. A file or `shadow` drives nothing."""
        return run_door(self.store, self.recogniser, sources_of(self.store, source), shadow)

    def decider(self, shadow: bool = False) -> Decider:
        """For programs that bring their own frames. It drives no output."""
        return Decider(self.recogniser, self.events, Rules(self.store), shadow)

    def source(self, text: PathLike | None = None) -> Source:
        """By default the first camera."""
        return sources_of(self.store, text)[0]

    def frames(self, source: Source) -> Generator[Frame | None, None, None]:
        return frames_of(self.store, source)

    def set_lockdown(self, on: bool) -> None:
        """At every door. It outlasts a restart, and a running door sees it at its next decision."""
        self.doors.set_lockdown(on)

    def acting_for(self, author: str) -> "Site":
        """The same open site, with changes recorded as another's. Close the original only."""
        other = copy.copy(self)
        other.store = self.store.acting_for(author)
        return other

    def close(self) -> None:
        self.recogniser.close()
        self.store.close()

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
