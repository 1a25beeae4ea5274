import time

import cv2
import numpy as np
import pytest

from edge_runtime.base.errors import NotFound
from edge_runtime.base.picture import Picture
from edge_runtime.gallery.audit_log import AuditFilter, AuditLog
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.gallery.snapshots import Snapshots
from edge_runtime.install.backup import back_up, restore
from tests.support.doors import configure
from tests.support.storage import on_disk

NOISE = Picture.from_array(np.random.default_rng(0).integers(0, 256, (640, 640), np.uint8))


def attempt(site, person_id, picture=NOISE):
    sequence = site.events.append("deny", "unknown", person_id, {})
    Snapshots(site.store).keep(sequence, person_id, picture)
    return site.events.last_id()


@pytest.mark.parametrize(
    ("setting", "kept"),
    [("", []), ("snapshots = 'enrolled'", [0]), ("snapshots = 'everyone'", [0, 1])],
)
def test_none_is_kept_by_default_and_a_strangers_only_on_purpose(site, setting, kept):
    configure(site, f"[storage]\n{setting}")
    events = [attempt(site, site.people.add("Ann")), attempt(site, None)]
    assert Snapshots(site.store).kept(events) == {events[each] for each in kept}


def test_a_picture_is_encrypted_each_look_is_audited_and_it_goes_with_its_person(site):
    configure(site, "[storage]\nsnapshots = 'everyone'")
    ann, snapshots = site.people.add("Ann"), Snapshots(site.store.acting_for("ada"))
    red = Picture.from_array(np.full((1080, 1920, 3), (200, 30, 30), np.uint8))
    hers, strangers = attempt(site, ann, red), attempt(site, None)
    image = cv2.imdecode(np.frombuffer(snapshots.look(hers), np.uint8), cv2.IMREAD_COLOR)
    assert image.shape == (360, 640, 3) and np.allclose(image[180, 320], (30, 30, 200), atol=5)
    [look] = AuditLog(site.store).search(AuditFilter(kind="snapshot_viewed"), 9)
    assert (look.author, look.person) == ("ada", "Ann")
    assert [each.id for each in snapshots.of_person(ann)] == [hers]
    [(sealed,)] = site.database.execute(
        "SELECT sealed_jpeg FROM snapshots WHERE person = ?", (ann,)
    )
    assert b"\x00\x10JFIF\x00" not in on_disk(site.folder) and sealed[:32] in on_disk(site.folder)

    site.people.delete(ann)
    late = attempt(site, ann)
    assert snapshots.kept([hers, strangers, late]) == {strangers}
    assert sealed[:32] not in on_disk(site.folder)
    with pytest.raises(NotFound):
        snapshots.look(hers)


@pytest.mark.light
def test_the_oldest_go_past_the_disk_budget_or_the_days_and_no_backup_holds_one(
    site, monkeypatch, tmp_path
):
    configure(site, "[storage]\nsnapshots = 'everyone'\nsnapshot_megabytes = 1\nsnapshot_days = 2")
    snapshots, events = Snapshots(site.store), [attempt(site, None) for _ in range(8)]
    fitting = 1_000_000 // (len(snapshots.look(events[-1])) + 28)
    assert 1 < fitting < 8 and snapshots.kept(events) == set(events[-fitting:])

    back_up(site, tmp_path / "backup", "correct horse battery")
    restore(tmp_path / "backup", tmp_path / "restored", "correct horse battery")
    with SiteStore(tmp_path / "restored") as restored:
        assert not Snapshots(restored).kept(events)

    configure(site, "[storage]\nsnapshot_days = 2")  # they expire when turned off, too
    monkeypatch.setattr("edge_runtime.store.clock.synchronised", lambda: True)
    now = time.time()
    for days, left in ((1.9, fitting), (2.1, 0)):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        with SiteStore(site.folder) as later:
            later.tend()
        assert len(snapshots.kept(events)) == left
