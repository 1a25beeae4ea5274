import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.gallery.audit_log import AuditFilter, AuditLog
from edge_runtime.gallery.snapshots import Snapshots
from tests.support.doors import configure


def test_only_an_administrator_sees_a_snapshot(staffed, admin, viewer, nobody):
    configure(staffed, "[storage]\nsnapshots = 'everyone'")
    sequence = staffed.events.append("deny", "unknown", None, {})
    Snapshots(staffed.store).keep(sequence, None, Picture(np.zeros((48, 64), np.uint8)))
    path = f"/api/snapshots/{staffed.events.last_id()}"
    assert [each.get(path).status_code for each in (nobody, viewer)] == [401, 403]
    reply = admin.get(path)
    assert reply.content[:2] == b"\xff\xd8" and reply.headers["Cache-Control"] == "no-store"
    assert admin.get("/api/snapshots/999").status_code == 404
    [look] = AuditLog(staffed.store).search(AuditFilter(kind="snapshot_viewed"), 9)
    assert look.author.startswith("ada")
