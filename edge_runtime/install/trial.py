"""Starts and ends a shadow trial, and promotes its candidate."""

import shutil
import time
from pathlib import Path
from typing import BinaryIO

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import new_folder
from edge_runtime.bundle.store import copy_bundle
from edge_runtime.gallery.learning import trial
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.install.activate import activate, changing, prepare, stage
from edge_runtime.store import audit


def start_trial(store: SiteStore, source: Path | BinaryIO) -> None:
    """The candidate passes the checks of an activation. It replaces any earlier candidate."""
    with changing(store.folder):
        bundle = stage(store.folder, source)
        prepare(store.folder, bundle)
        _remove_candidate(store)
        with new_folder(store.folder / trial.TRIAL) as draft:
            copy_bundle(bundle, draft)
        trial.reset(store.database, time.time())
        audit.record(store.database, store.author, "trial_started", bundle.name)


def stop_trial(store: SiteStore) -> None:
    _candidate(store)
    _remove_candidate(store)
    audit.record(store.database, store.author, "trial_stopped", "the candidate bundle")


def promote(store: SiteStore) -> Path:
    """Makes the candidate the active bundle, and returns its folder."""
    active = activate(store.folder, _candidate(store))
    _remove_candidate(store)
    audit.record(store.database, store.author, "trial_promoted", active.name)
    return active


def _candidate(store: SiteStore) -> Path:
    folder = trial.candidate_folder(store.folder)
    if folder is None:
        raise NightgateError("No trial is under way. Start one with `nightgate trial start`.")
    return folder


def _remove_candidate(store: SiteStore) -> None:
    trial.reset(store.database, None)
    shutil.rmtree(store.folder / trial.TRIAL, ignore_errors=True)
