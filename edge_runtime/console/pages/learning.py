"""The page of what the door has learnt."""

from edge_runtime.base.layout import PREVIOUS
from edge_runtime.console.api import learning
from edge_runtime.console.guard import Calling
from edge_runtime.console.pages.render import PAGE_ROWS, page_router, render
from edge_runtime.gallery.learning.views import DoorViews

admin = page_router("admin")


@admin.get("/learning")
def learning_page(caller: Calling, person: str = "") -> str:
    people = caller.site.people
    shown = people.find(person) if person else None
    recent = DoorViews(people).recently_seen(PAGE_ROWS)
    return render(
        "learning",
        caller,
        report=learning.get_report(caller),
        trial=learning.get_trial(caller),
        can_roll_back=(caller.site.folder / PREVIOUS).is_dir(),
        recent=[(people.get(person_id), time) for person_id, time in recent],
        shown=shown,
        views=learning.list_views(shown.id, caller)[::-1] if shown else [],
        person_of=people.get,
    )
