"""Makes release-97d457d.tar.xz. Run it with a checkout of that commit first on PYTHONPATH:

    python make_fixtures.py MODELS_FOLDER OUT.tar.xz

The archive holds a single door, its backup, a hub and one of the hub's doors, with their throwaway
keys. The bundles are left out, and the only faces are the two public-domain samples.
"""

import os
import shutil
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from edge_runtime.console.accounts import Accounts
from edge_runtime.samples import COLLINS, HOPPER

from edge_runtime import Site
from edge_runtime.fleet.hub import Hub
from edge_runtime.fleet.member import Member
from edge_runtime.fleet.membership import join
from edge_runtime.install.backup import back_up
from scripts.mosquitto import Mosquitto, free_port
from scripts.processes import eventually

PASSWORD = "correct horse battery"


def fill(site):
    collins = site.enroll("Eileen Collins", COLLINS).person
    site.enroll("Grace Hopper", HOPPER)
    profile = {"groups": "staff", "employee_id": "E1", "card_number": 7, "facility_code": 3}
    site.people.update(site.people.find(collins).id, profile | {"valid_until": "2099-12-31"})
    site.people.set_enabled(site.people.find("Grace Hopper").id, False)
    site.people.delete(site.people.add("Leaver"))
    site.doors.set_hours(site.id, {"staff": ["always"], "night": ["daily 22:00-06:00"]}, "UTC")
    accounts = Accounts(site)
    accounts.add("admin", "admin", PASSWORD)
    (site.folder / "token").write_text(accounts.issue("admin", "script")[1])
    site.events.append("grant", "matched", site.people.find(collins).id, {"score": 0.6})
    site.events.append("deny", "unknown", None, {})


def main(models, out, root):
    os.environ["XDG_CONFIG_HOME"] = str(root / "config")
    single, hub, member = (
        Site.create(root / x, models=models) for x in ("single", "hub", "member")
    )
    fill(single)
    single.set_lockdown(True)
    fill(hub)
    hub.doors.set_broker("127.0.0.1", port := free_port(), root / "broker")
    (root / "hall.door").write_text(hub.doors.add("Hall").model_dump_json())
    hub.doors.remove(hub.doors.add("Old").door)
    hub.doors.set_hours("Hall", {"staff": ["mon-fri 07:00-19:00"]})
    hub.doors.set_lockdown(True, "Hall")
    join(member, root / "hall.door")
    member.events.append("deny", "unknown", None, {})
    health = {"state": "ok", "space": member.models.manifest.embedding_space}
    with (
        closing(Mosquitto(root / "broker/mosquitto.conf", port)),
        Site(hub.folder) as hubs,
        closing(Hub(hubs)),
        Site(member.folder) as members,
        closing(Member(members, lambda _: health)),
    ):
        eventually(lambda: len(member.people.all()) == 2 and len(hub.events.newest(9)) == 3)
        eventually(lambda: hub.doors.find("Hall").standing == "joined")
    for site in (single, hub, member):
        for file in (site.folder / "bundle").iterdir():
            if file.name != "manifest.json":
                file.unlink()
    back_up(single, root / "single.backup", PASSWORD)
    for site in (single, hub, member):
        site.close()
        for name in ("engines", "run"):
            shutil.rmtree(site.folder / name, ignore_errors=True)
    with tarfile.open(out, "w:xz") as archive:
        for name in ("config", "single", "hub", "member", "single.backup"):
            archive.add(root / name, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(sys.argv[2]).absolute(), Path(folder))
