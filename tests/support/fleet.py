"""A hub with its broker and doors, and what tests ask of them."""

import time
from contextlib import ExitStack, closing, contextmanager

from edge_runtime import Site
from edge_runtime.access.rules import Rules
from edge_runtime.base import control
from edge_runtime.fleet.admin import add_door, set_broker
from edge_runtime.fleet.hub import Hub
from edge_runtime.fleet.member import Member
from edge_runtime.fleet.membership import join
from edge_runtime.install.backup import restore
from edge_runtime.store import lease
from scripts.mosquitto import Mosquitto, free_port
from scripts.processes import eventually
from tests.support.doors import configure

PASSPHRASE = "twelve or more"


class Fleet:
    """A hub's site and a real broker. Links run only inside `hub()` and `online()`."""

    def __init__(self, site, new_site, folder):
        self.site, self._new_site, self._folder = site, new_site, folder
        configure(site, '[policy]\ntime_zone = "Europe/London"')
        self.port, self.commands = free_port(), []
        set_broker(site.store, "127.0.0.1", self.port, folder / "broker")
        self.broker = Mosquitto(folder / "broker" / "mosquitto.conf", self.port)

    def door(self, name, member=None):
        credential = add_door(self.site.store, name)
        member = member or self._new_site(name)
        (file := self._folder / f"{name}.door").write_text(credential.model_dump_json())
        member.credential = join(member.store, file)
        return member

    @contextmanager
    def hub(self):
        (self.site.folder / "run").mkdir(exist_ok=True)
        with (
            Site(self.site.folder) as own,
            closing(Hub(own.store)) as hub,
            control.serving(own.folder, hub.answer, name=control.HUB),
        ):
            yield hub

    @contextmanager
    def online(self, *members, **options):
        def answer(request):
            if request["command"] != "health":
                self.commands.append(request)
            return {
                "state": "ok",
                "space": space,
                "lockdown": False,
                "novel": ["field"],
                "nested": {"a": 1},
            }

        space = members[0].models.manifest.embedding_space
        with ExitStack() as stack:
            sites = [stack.enter_context(Site(member.folder)) for member in members]
            yield [
                stack.enter_context(closing(Member(own.store, answer, **options))) for own in sites
            ]


def people(site):
    return {
        x.id: (
            x.person.name,
            x.person.enabled,
            x.person.profile,
            [y.vector.tobytes() for y in x.templates],
        )
        for x in site.people.since(0, site.models.manifest.embedding_space)
        if x.person
    }


def trusted(site):
    return lease.up_to_date(site.database, time.time())


def converge(hub, *doors):
    eventually(lambda: all(people(door) == people(hub) and trusted(door) for door in doors))


def refusal(site, name="Collins"):
    return Rules(site.store).refusal(site.people.find(name), 0)


def log(site, count):
    for _ in range(count):
        site.events.append("deny", "unknown", None, {"frame": time.monotonic_ns()})


def frames(site, door=None):
    return [
        x.details["frame"]
        for x in site.events.all()
        if x.door == (door or site.id) and x.decision == "deny"
    ]


def restored(site, backup, models):
    restore(backup, folder := site.folder.with_name(f"{site.folder.name} restored"), PASSPHRASE)
    again = Site(folder)
    again.recogniser.models = models
    return again
