"""Commands that read the event log."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from edge_runtime.base.words import counted
from nightgate.output import HERE, JsonOption, SiteOption, show_table
from nightgate.output import report as show


def events(
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="How many of the newest.")] = 1000,
    person: Annotated[str | None, typer.Option(help="Only this person's.")] = None,
    csv: Annotated[
        Path | None, typer.Option(help="Write them all to this new file instead.")
    ] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check for tampering instead.")] = False,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Show the event log, oldest first."""
    from edge_runtime.base.files import private_file, require_new
    from edge_runtime.console.reports import csv_text, rows
    from edge_runtime.gallery.site_store import SiteStore

    with SiteStore.for_revocation(site) as store:
        person_id = store.people.find(person).id if person else None
        if verify:
            count = store.verify()
            show(as_json, {"verified": count}, f"{counted(count, 'event')}, unaltered.")
        elif csv:
            chosen = (each for each in store.events.all() if person_id in (None, each.person_id))
            require_new(csv)
            with private_file(csv) as file:
                file.writelines(map(str.encode, csv_text(rows(store, chosen))))
            show(as_json, {"file": csv}, f"Wrote {csv}.")
        else:
            for row in rows(store, store.events.newest(limit, person_id)):
                who = f" {row['person'] or '(deleted)'}" if row["person_id"] else ""
                marks = "".join(f" [{mark}]" for mark in ("replay", "shadow") if row.get(mark))
                text = f"{row['sequence']} {row['time']} {row['decision']}{who}: {row['reason']}"
                where = "" if row["door"] == store.id else f" at {row['door_name']}"
                show(as_json, row, text + where + marks)


def report(
    limit: Annotated[
        int, typer.Option(min=1, max=10**9, help="How many of the newest events.")
    ] = 10_000,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Count attempts by reason, and say who needs a better photo."""
    from edge_runtime import Site
    from edge_runtime.base.reasons import Reason
    from edge_runtime.console.reports import summary
    from edge_runtime.console.site_report import site_report

    with Site(site) as opened:
        reasons, advice = summary(opened.events.newest(limit), opened.people.all())
        found = site_report(opened.store)
    if as_json:
        show(True, {"reasons": dict(reasons), "better_photo": advice, "site": asdict(found)}, "")
    else:
        counts = [[why, str(count), Reason(why).text] for why, count in reasons.most_common()]
        show_table("Attempts", ["Reason", "Count", "Meaning"], counts)
        show_table(
            "Who may need a better photo", ["Person", "Why"], [list(x) for x in advice.items()]
        )
        for sentence in found.sentences():
            show(False, {}, sentence)
