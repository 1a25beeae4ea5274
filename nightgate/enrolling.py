"""Commands that enrol people: from photos, the camera or a roster."""

import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightgate.output import HERE, JsonOption, SiteOption, note, report

if TYPE_CHECKING:
    from edge_runtime import Site
    from edge_runtime.enrolment.enrol import Enrolment
    from edge_runtime.enrolment.outcome import Change

_CAMERA_SEC = 3

GroupsOption = Annotated[str | None, typer.Option(help="With commas between.")]
FromOption = Annotated[
    str | None, typer.Option(metavar="'YYYY-MM-DD [HH:MM]'", help="The first day, or minute.")
]
UntilOption = Annotated[
    str | None,
    typer.Option(metavar="'YYYY-MM-DD [HH:MM]'", help="The last day, or when access ends."),
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="HEADING=FIELD",
        help="What a roster's column holds, or HEADING=ignore. The site remembers it.",
    ),
]
ConfirmOption = Annotated[
    bool,
    typer.Option("--confirm", help="Let the roster bring back deleted people, or undo a limit."),
]


def enroll(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    photos: Annotated[list[Path] | None, typer.Argument(metavar="[PHOTO]...")] = None,
    source: Annotated[
        Path | None,
        typer.Option("--from", help="A folder or a zip of photos, or a CSV or Excel roster."),
    ] = None,
    camera: Annotated[
        bool,
        typer.Option("--camera", help="Add a picture from the door's camera, once you confirm it."),
    ] = False,
    camera_source: Annotated[str | None, typer.Option("--source", help="For --camera.")] = None,
    different_person: Annotated[
        bool,
        typer.Option("--different-person", help="Enrol a look-alike of someone who is enrolled."),
    ] = False,
    groups: GroupsOption = None,
    valid_from: FromOption = None,
    valid_until: UntilOption = None,
    employee_id: str | None = None,
    column: ColumnOption = None,
    confirm: ConfirmOption = False,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Enrol a person from photos or the camera, or many from a folder or a roster."""
    if bool(source) + bool(photos) + camera != 1 or (name is None) != bool(source):
        raise typer.BadParameter("Give NAME and PHOTO..., or NAME --camera, or only --from.")
    if name and photos:
        _check_arguments(name, photos)
    given = {
        "groups": groups,
        "valid_from": valid_from,
        "valid_until": valid_until,
        "employee_id": employee_id,
    }
    profile = {key: value for key, value in given.items() if value}
    if profile and not photos:
        raise typer.BadParameter("Groups, dates and an employee id go with NAME and PHOTO...")
    from edge_runtime import Site
    from edge_runtime.enrolment.columns import Columns
    from edge_runtime.enrolment.planner import Options
    from edge_runtime.faces.photos import files_under

    with Site(site) as opened:
        results: Iterable[Enrolment]
        if source:
            options = Options(confirm=confirm, different_person=different_person)
            columns = Columns(opened.database, _chosen_columns(column))
            results = opened.importer().enrol_from(source, columns, options)
        elif camera:
            results = [_from_camera(opened, name or "", camera_source)]
        else:
            enroller = opened.enroller()
            results = (
                enroller.enrol(name or "", file, profile, different_person=different_person)
                for path in photos or ()
                for file in files_under(path)
            )
        failed = _tell(results, as_json)
    raise typer.Exit(int(failed))


def sync(
    file: Annotated[Path, typer.Argument(metavar="ROSTER", exists=True)],
    disable_leavers: Annotated[
        bool, typer.Option("--disable-leavers", help="Disable everyone who is not in it.")
    ] = False,
    apply: Annotated[bool, typer.Option("--apply", help="Make the changes.")] = False,
    column: ColumnOption = None,
    confirm: ConfirmOption = False,
    refused: Annotated[
        Path | None, typer.Option(help="Write the refused rows to this CSV file, to mend.")
    ] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Show what a roster would change. With --apply, change it, and enrol its photos."""
    from edge_runtime import Site
    from edge_runtime.base.files import write_private
    from edge_runtime.enrolment.columns import Columns
    from edge_runtime.enrolment.outcome import refusals_first, refused_csv
    from edge_runtime.enrolment.planner import Options
    from edge_runtime.enrolment.sources import open_roster

    if refused:
        _check_refused_file(refused, file)
    chosen = _chosen_columns(column)
    with Site(site) as opened, open_roster(file, Columns(opened.database, chosen)) as roster:
        importer = opened.importer()
        plan = importer.plan(roster, Options(disable_leavers, confirm))
        outcomes = list(importer.apply(plan)) if apply else importer.preview(plan)
    changes = refusals_first(outcome.change for outcome in outcomes)
    for change in changes:
        report(as_json, vars(change), _in_words(change))
    enrolments = [each for outcome in outcomes for each in outcome.enrolments if each.file]
    rejected = apply and bool(enrolments) and _tell(enrolments, as_json)
    if refused:
        write_private(refused, refused_csv(roster, changes).encode())

    counts = Counter(change.action for change in changes)
    if roster.ignored_columns:
        note(f"Ignored columns: {', '.join(roster.ignored_columns)}.")
    refusals = counts["fault"] + counts["held"]
    if not apply:
        note("Nothing has changed. Add --apply to make these changes.")
    else:
        note(
            f"Applied for {len(changes) - refusals} of {len(changes)}." if refusals else "Applied."
        )
    if counts["fault"]:
        note(f"Refused: {counts['fault']}. The first: {changes[0].message}.")
    if counts["held"]:
        note(f"Held: {counts['held']}. If this roster is the newest, add --confirm.")
    raise typer.Exit(int(rejected or refusals > 0))


def _check_arguments(name: str, photos: list[Path]) -> None:
    """Without its quotes, "2027-03-25 17:30" is a whole day and a photo called 17:30."""
    from edge_runtime.faces.photos import SUFFIXES

    if Path(name).suffix.lower() in SUFFIXES:
        raise typer.BadParameter(f"{name!r} is a photo. Give the person's name first.")
    for photo in photos:
        is_word = len(photo.parts) == 1 and photo.suffix.lower() not in SUFFIXES
        if is_word and not photo.exists():
            raise typer.BadParameter(
                f"There is no photo called {photo.name!r}. "
                "Put quotes around a name, or a day and a time, that has a space in it."
            )


def _check_refused_file(refused: Path, roster: Path) -> None:
    """A scheduled import may replace its last list of refused rows, but no other file."""
    from edge_runtime.enrolment.roster import holds_refused_rows

    if not refused.exists():
        return
    if refused.samefile(roster):
        raise typer.BadParameter("--refused would overwrite the roster. Name another file.")
    if not holds_refused_rows(refused):
        raise typer.BadParameter(f"--refused would overwrite {refused}. Name another file.")


def _chosen_columns(options: list[str] | None) -> dict[str, str]:
    chosen = {}
    for option in options or ():
        heading, _, field = option.rpartition("=")
        if not heading:
            raise typer.BadParameter("Give --column as HEADING=FIELD, or HEADING=ignore.")
        chosen[heading] = field
    return chosen


def _in_words(change: "Change") -> str:
    from edge_runtime.gallery.person import in_words

    details = [f"{key} {in_words(value)}" for key, value in change.fields.items()]
    details += [f"photo {photo}" for photo in change.photos]
    text = ", ".join(filter(None, [change.person, change.message, *details]))
    return f"{change.action} {text}{_warnings(change.warnings)}"


def _warnings(warnings: list[str]) -> str:
    return f" (Cannot enter. {' '.join(warnings)})" if warnings else ""


def _tell(results: "Iterable[Enrolment]", as_json: bool) -> bool:
    """Whether any photo was rejected, or there was none."""
    counts: Counter[str] = Counter()
    hints = set()
    for result in results:
        source = f" from {result.file}" if result.file else ""
        cause = f": {result.message}" if result.message else ""
        text = f"{result.status} {result.person}{source}{cause}{_warnings(result.warnings)}"
        report(as_json, asdict(result), text)
        counts[result.status] += 1
        if result.look_alike:
            hints.add("If a duplicate is someone who looks alike, use enroll --different-person.")
        if result.reason == "erased":
            hints.add("To enrol again what was erased, add --confirm.")
    for hint in sorted(hints):
        note(hint)
    note(f"Photos: {counts['enrolled']} enrolled, {counts['rejected']} rejected.")
    return counts["rejected"] > 0 or not counts


def _from_camera(site: "Site", name: str, source: str | None) -> "Enrolment":
    from PIL import Image

    from edge_runtime import NightgateError
    from edge_runtime.door.watch import one_face

    person = site.people.find(name)
    note(f"{person.name} should now face the camera, alone.")
    best = max(
        one_face(site.store, site.models, source, _CAMERA_SEC),
        key=lambda seen: seen[1].score,
        default=None,
    )
    if best is None:
        raise NightgateError("No frame showed exactly one usable face.")
    with tempfile.NamedTemporaryFile(suffix=".png") as preview:
        rgb = best[0].rgb()
        Image.fromarray(rgb).save(preview.name)
        note(f"Look at {preview.name}. Whoever is in it will be admitted as {person.name}.")
        typer.confirm("Is it them?", abort=True, err=True)
    return site.enroller().add_photo(person.id, rgb, vouched=True)
