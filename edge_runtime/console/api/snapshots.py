"""The picture of an attempt, for administrators."""

from typing import Annotated

from fastapi import Path, Response

from edge_runtime.console.guard import Calling, router
from edge_runtime.gallery.snapshots import Snapshots

admin = router("admin", tags=["events"])


@admin.get("/snapshots/{event_id}", response_class=Response)
def snapshot(event_id: Annotated[int, Path(ge=1, lt=2**63)], caller: Calling) -> Response:
    """The JPEG of the event with this id. The audit log records each look."""
    jpeg = Snapshots(caller.site.store).look(event_id)
    return Response(jpeg, media_type="image/jpeg")
