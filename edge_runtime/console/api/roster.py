"""Rosters: a preview first, and then exactly what it showed."""

import hmac
from contextlib import ExitStack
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


@admin.post("/roster", openapi_extra=UPLOAD)
def import_roster(
    file: UploadFile,
    caller: Calling,
    photos: Annotated[list[UploadFile], File(default_factory=list)],
    columns: Annotated[str, Form()] = "{}",
    disable_leavers: Annotated[bool, Form()] = False,
    confirm: Annotated[bool, Form()] = False,
    digest: Annotated[str, Form()] = "",
) -> RosterPlan:
    """Gives a plan. Send the same again with the plan's `digest` to apply it.

    `file` is a table, or a zip of photos with or without one. `photos` are files that the table
    names. Once it is applied, each change's `photos` are those that were not sent: post them to
    that person's photos, with `from_roster`. `columns` is JSON that gives one of `column_choices`
    for each unknown heading. `confirm` makes the changes that would be `held`.
    """
    site = caller.site
    try:
        roster = uploaded_roster(
            file.filename or "The roster",
            file.file.read(),
            {photo.filename: photo.file.read() for photo in photos if photo.filename},
            Columns(site.database, _chosen(columns)),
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
        plan = importing.plan(roster, Options(disable_leavers, confirm), everyone)
        changes = [each.change for each in importing.preview(plan)]
        shown = outcome.digest(site.people, plan, changes)
        if digest and not hmac.compare_digest(digest.encode(errors="replace"), shown.encode()):
            raise HTTPException(409, "The people or the roster have changed. Preview it again.")
        if digest:
            changes = [_with_unsent_photos(each) for each in importing.apply(plan)]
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
