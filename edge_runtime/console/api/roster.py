"""Rosters: a preview first, and then exactly what it showed."""

import hmac
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from typing import Annotated

from fastapi import File, Form, HTTPException, UploadFile
from pydantic import TypeAdapter, ValidationError

from edge_runtime.access.admission import Admission
from edge_runtime.base.errors import NightgateError
from edge_runtime.console.guard import UPLOAD, Calling, router
from edge_runtime.enrolment import outcome
from edge_runtime.enrolment.columns import CHOICES, Columns, UnknownColumns
from edge_runtime.enrolment.enrol import Enroller
from edge_runtime.enrolment.importer import Importer
from edge_runtime.enrolment.planner import Options
from edge_runtime.enrolment.portrait import read_portraits
from edge_runtime.enrolment.sources import uploaded_roster

admin = router("admin", tags=["people"])

_COLUMNS = TypeAdapter(dict[str, str])


@dataclass(frozen=True)
class RosterPlan:
    applied: bool = False
    digest: str = ""
    changes: list[outcome.Change] = field(default_factory=list)  # refusals first
    refused_csv: str = ""  # the refused rows with their causes, to mend and send again
    unknown_columns: list[str] = field(default_factory=list)  # while any, nothing is planned
    column_choices: list[str] = field(default_factory=lambda: CHOICES)
    ignored_columns: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Uploaded:
    upload: str


@admin.post("/roster/photos", openapi_extra=UPLOAD)
def upload_photos(
    photos: list[UploadFile], caller: Calling, upload: Annotated[str, Form()] = ""
) -> Uploaded:
    """Takes a roster's photos ahead of it, in as many requests as they need. It enrols nobody.

    Name each file as the roster does, folder included. Give the first reply's `upload` with the
    other photos and with the roster. They are held until it is applied, or for an hour unused.
    """
    uploads = caller.console.roster_uploads
    upload = upload or uploads.start(caller.token_id)
    staging = uploads.get(caller.token_id, upload)
    with closing(read_portraits([photo.file for photo in photos])) as reads:
        for photo, read in zip(photos, reads, strict=True):
            with caller.console.with_models(caller.author) as site:
                enroller = Enroller(site.models, site.people, site.matcher)
                staging.add(photo.filename or "", photo.file, read, enroller)
    return Uploaded(upload)


@admin.post("/roster", openapi_extra=UPLOAD)
def import_roster(
    file: UploadFile,
    caller: Calling,
    photos: Annotated[list[UploadFile], File(default_factory=list)],
    columns: Annotated[str, Form()] = "{}",
    disable_leavers: Annotated[bool, Form()] = False,
    confirm: Annotated[bool, Form()] = False,
    upload: Annotated[str, Form()] = "",
    require_photos: Annotated[bool, Form()] = False,
    digest: Annotated[str, Form()] = "",
) -> RosterPlan:
    """Gives a plan. Send the same again with the plan's `digest` to apply it.

    `file` is a table, or a zip of photos with or without one. `photos` are files that the table
    names, and `upload` stands for those that went ahead to `roster/photos`. With `require_photos`,
    a change whose photo is in neither is refused. Without, it is made, and lists the photo.
    `columns` is JSON that gives one of `column_choices` for each unknown heading. `confirm` makes
    the changes that would be `held`.
    """
    site = caller.site
    uploads = caller.console.roster_uploads
    try:
        roster = uploaded_roster(
            file.filename or "The roster",
            file.file.read(),
            {photo.filename: photo.file.read() for photo in photos if photo.filename},
            Columns(site.database, _chosen(columns)),
            uploads.get(caller.token_id, upload) if upload else None,
        )
    except UnknownColumns as unknown:
        if digest:
            raise HTTPException(409, "The roster has other columns. Preview it again.") from unknown
        return RosterPlan(unknown_columns=unknown.headings)
    with caller.console.directory() as directory:
        everyone = list(directory.by_id.values())

    with ExitStack() as models:

        def enroller() -> Enroller:
            return models.enter_context(caller.console.with_models(caller.author)).enroller()

        importing = Importer(site.people, enroller, Admission(site.store).warnings)
        options = Options(disable_leavers, confirm, require_photos=require_photos)
        plan = importing.plan(roster, options, everyone)
        changes = [each.change for each in importing.preview(plan)]
        shown = outcome.digest(site.people, plan, changes)
        if digest and not hmac.compare_digest(digest.encode(errors="replace"), shown.encode()):
            raise HTTPException(409, "The people or the roster have changed. Preview it again.")
        if digest:
            changes = [_with_unsent_photos(each) for each in importing.apply(plan)]
    if digest and upload:
        uploads.drop(caller.token_id)
    return RosterPlan(
        applied=bool(digest),
        digest=shown,
        changes=outcome.refusals_first(changes),
        refused_csv=outcome.refused_csv(roster, changes),
        ignored_columns=roster.ignored_columns,
    )


def _with_unsent_photos(done: outcome.Outcome) -> outcome.Change:
    return replace(done.change, photos=done.unsent_photos)


def _chosen(columns: str) -> dict[str, str]:
    try:
        return _COLUMNS.validate_json(columns)
    except ValidationError:
        raise NightgateError('Give columns as JSON, such as {"Team": "groups"}.') from None
