from contextlib import ExitStack, closing, contextmanager

import pytest

from edge_runtime import Site
from edge_runtime.base import control
from edge_runtime.fleet.admin import add_door, set_broker
from edge_runtime.fleet.hub import Hub
from edge_runtime.fleet.member import Member
from edge_runtime.fleet.membership import join
from scripts.mosquitto import Mosquitto, free_port
from tests.support.doors import configure


class Fleet:
    """A hub's site and a real broker. Links run only inside `hub()` and `online()`."""

    def __init__(self, site, new_site, folder):
        self.site, self._new_site, self._folder = site, new_site, folder
        configure(site, '[policy]\ntime_zone = "Europe/London"')
        self.port, self.commands = free_port(), []
        set_broker(site.store, "127.0.0.1", self.port, folder / "broker")
        self.broker = Mosquitto(folder / "broker" / "mosquitto.conf", self.port)

    def door(self, name):
        credential, member = add_door(self.site.store, name), self._new_site(name)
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
    def online(self, *members):
        def desk(request):
            if request["command"] != "health":
                self.commands.append(request)
            return {"state": "ok", "space": space}

        space = members[0].models.manifest.embedding_space
        with ExitStack() as stack:
            sites = [stack.enter_context(Site(member.folder)) for member in members]
            yield [stack.enter_context(closing(Member(own.store, desk))) for own in sites]


@pytest.fixture
def fleet(enrolled, new_site, tmp_path):
    made = Fleet(enrolled, new_site, tmp_path)
    with closing(made.broker):
        yield made
