"""What the door has learnt: its error rates, people's views, and a shadow trial."""

import subprocess
import sys
from dataclasses import dataclass

from fastapi import Response

from edge_runtime.base.errors import NightgateError
from edge_runtime.console.guard import Caller, Calling, router
from edge_runtime.console.site_report import SiteReport, site_report
from edge_runtime.gallery.learning import trial
from edge_runtime.gallery.learning.night_template import confirm_view, forget_views
from edge_runtime.gallery.learning.views import DoorViews
from edge_runtime.store import audit

admin = router("admin", prefix="/learning", tags=["learning"])


@dataclass(frozen=True)
class ViewSummary:
    id: str
    time: float
    colour: bool
    in_template: bool


@admin.get("/report")
def get_report(caller: Calling) -> SiteReport:
    """The error rates that the site's own door has measured."""
    return site_report(caller.site.store)


@admin.get("/people/{person_id}/views")
def list_views(person_id: str, caller: Calling) -> list[ViewSummary]:
    """Oldest first."""
    views = DoorViews(caller.site.people).of(person_id)
    return [ViewSummary(view.id, view.time, view.colour, view.in_template) for view in views]


@admin.get(
    "/people/{person_id}/views/{view_id}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
def get_view(person_id: str, view_id: str, caller: Calling) -> Response:
    views = DoorViews(caller.site.people)
    return Response(views.jpeg(views.find(person_id, view_id)), media_type="image/jpeg")


@admin.post("/people/{person_id}/views/{view_id}/confirm", status_code=204)
def confirm(person_id: str, view_id: str, caller: Calling) -> None:
    """Vouches that a night view shows this person, and adds it to their template."""
    view = DoorViews(caller.site.people).find(person_id, view_id)
    with caller.console.with_models(caller.author) as site:
        confirm_view(site.people, site.matcher, view)


@admin.delete("/people/{person_id}/views/{view_id}", status_code=204)
def erase_view(person_id: str, view_id: str, caller: Calling) -> None:
    forget_views(caller.site.people, person_id, view_id)


@admin.delete("/people/{person_id}/views", status_code=204)
def erase_views(person_id: str, caller: Calling) -> None:
    forget_views(caller.site.people, person_id)


@admin.get("/trial")
def get_trial(caller: Calling) -> trial.TrialSummary | None:
    """It is null while no trial is under way."""
    if trial.candidate_folder(caller.site.folder) is None:
        return None
    return trial.summary(caller.site.database)


@admin.post("/trial/promote", status_code=204)
def promote(caller: Calling) -> None:
    _change_bundle(caller, "trial", "promote")


@admin.delete("/trial", status_code=204)
def stop_trial(caller: Calling) -> None:
    _change_bundle(caller, "trial", "stop")


@admin.post("/rollback", status_code=204)
def roll_back(caller: Calling) -> None:
    """Goes back to the bundle that was active before this one."""
    _change_bundle(caller, "activate", "--rollback")


def _change_bundle(caller: Caller, *words: str) -> None:
    # In its own process: an activation builds engines and loads a second set of models.
    site = caller.site
    command = [sys.executable, "-m", "nightgate", *words, "--site", str(site.folder)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise NightgateError(last_line.removeprefix("Error: "))
    audit.record(site.database, caller.author, "bundle_changed", " ".join(words))
