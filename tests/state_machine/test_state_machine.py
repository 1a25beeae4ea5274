"""Random administration, against a plain model. Nobody is granted whom the model refuses."""

import copy
import itertools
import shutil
from contextlib import ExitStack, contextmanager, suppress
from unittest import mock

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from edge_runtime import NightgateError, Site
from edge_runtime.access.rules import Rules, own_policy
from edge_runtime.enrolment.columns import Columns
from edge_runtime.enrolment.importer import Importer
from edge_runtime.enrolment.planner import Options
from edge_runtime.enrolment.sources import open_roster
from edge_runtime.fleet.admin import add_door, approve_door, set_broker
from edge_runtime.fleet.membership import join
from edge_runtime.gallery.person import Template
from edge_runtime.gallery.profile import NO_PROFILE
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.install.backup import back_up, restore
from edge_runtime.store import hold
from tests.state_machine.site_model import DOORS, GROUPS, Model, Person
from tests.state_machine.site_rig import Rig, face_of
from tests.support.storage import copy_database, tamper

WORDS = "correct horse battery"
LAST_DAY = {True: "2020-01-01", False: "2999-12-31"}  # by whether their access has ended
LEASE_SEC = 24 * 3600
ANYONE = st.integers(0, 5)
# Where a command dies, and whether its change is then on the disk.
KILLS = {
    "edge_runtime.store.seals.Seals.commit": False,
    "edge_runtime.store.checkpoint.Checkpoint.advance": True,
}
MISHAP = st.sampled_from([None, None, None, "typo", *KILLS])


class WrongGrant(AssertionError):
    pass


class Killed(BaseException):
    pass


class Administration(RuleBasedStateMachine):
    def __init__(self, template, folder, models):
        super().__init__()
        self.rig, self.model = Rig(template, folder, models), Model()
        self.space = models.manifest.embedding_space
        self.names, self.ids, self.rosters, self.backups = [], {}, [], []
        self.at_the_door = []  # who was recognised before the last step, and is judged after it

    def teardown(self):
        self.rig.close()

    @contextmanager
    def command(self):
        with SiteStore.for_revocation(self.rig.hub.folder) as store:
            yield store

    def attempt(self, change, mishap):
        """Returns whether the change was made."""
        config = self.rig.hub.folder / "site.toml"
        sound = config.read_text()
        if mishap == "typo":
            config.write_text(f"{sound}\n[camera")
        with suppress(Killed), self.command() as store, ExitStack() as stack:
            if mishap in KILLS:
                stack.enter_context(mock.patch(mishap, side_effect=Killed))
            change(store)
        self.rig.network.settle()
        config.write_text(sound)
        return KILLS.get(mishap, True)

    def pick(self, number):
        name = self.model.living[number % len(self.model.living)]
        return name, self.ids[name]

    # People

    @initialize()
    def begin(self):
        for group in (*GROUPS, GROUPS[0]):
            self.enrol(group)
        self.roster(listed=[False] * 6, disable_leavers=False)
        self.exchange()
        self.backup()

    @precondition(lambda self: len(self.model.living) < 5 and len(self.names) < 100)
    @rule(group=st.sampled_from(GROUPS))
    def enrol(self, group):
        self.names.append(name := f"Person {len(self.names)}")
        fields = {"groups": group, "employee_id": f"E{name[7:]}", "valid_until": LAST_DAY[False]}
        with self.command() as store:
            self.ids[name] = store.people.add(name, NO_PROFILE.changed(fields))
            store.people.add_photo(self.ids[name], b"-", self.space, Template(face_of(name), True))
        self.model.hub.people[name] = Person(group)
        self.model.change(name)

    @precondition(lambda self: self.model.living)
    @rule(number=ANYONE, field=st.sampled_from(["enabled", "ended", "group"]), mishap=MISHAP)
    def toggle(self, number, field, mishap):
        name, person_id = self.pick(number)
        old = getattr(self.model.hub.people[name], field)
        new = GROUPS[1 - GROUPS.index(old)] if field == "group" else not old

        def change(store):
            if field == "enabled":
                store.people.set_enabled(person_id, new)
            elif field == "ended":
                store.people.update(person_id, {"valid_until": LAST_DAY[new]})
            else:
                store.people.update(person_id, {"groups": new})

        if self.attempt(change, mishap):
            self.model.change(name, **{field: new})

    @precondition(lambda self: self.model.living)
    @rule(number=ANYONE, mishap=MISHAP)
    def delete(self, number, mishap):
        name, person_id = self.pick(number)
        if self.attempt(lambda store: store.people.delete(person_id), mishap):
            self.model.change(name, deleted=True)

    @precondition(lambda self: self.model.living)
    @rule(
        listed=st.lists(st.sampled_from([False, False, True, None]), min_size=6, max_size=6),
        disable_leavers=st.booleans(),
    )
    def roster(self, listed, disable_leavers):
        """Each person is listed with a last day to come, or one that is past, or is left out."""
        ends = dict(zip(self.model.living, [bool(listed[0]), *listed[1:]], strict=False))
        self.rosters.append({name: ended for name, ended in ends.items() if ended is not None})
        self.run_roster(self.rosters[-1], disable_leavers)

    @rule(number=ANYONE)
    def old_roster(self, number):
        self.run_roster(self.rosters[number % len(self.rosters)], disable_leavers=False)

    def run_roster(self, rows, disable_leavers):
        lines = [f"{name},E{name[7:]},{LAST_DAY[ended]}" for name, ended in rows.items()]
        (file := self.rig.folder / "roster.csv").write_text(
            "\n".join(["Name,Employee id,Valid till", *lines])
        )
        with self.command() as store, open_roster(file, Columns(store.database)) as read:
            importer = Importer(store.people, self.rig.hub.site.enroller)
            list(importer.apply(importer.plan(read, Options(disable_leavers=disable_leavers))))
        self.model.run_roster(rows, disable_leavers)

    @rule()
    def enable_everyone_by_sql(self):
        disabled = [name for name in self.model.living if not self.model.hub.people[name].enabled]
        for value in (1, 0):
            ids = ",".join(f"'{self.ids[name]}'" for name in disabled)
            tamper(self.rig.hub.folder, f"UPDATE people SET enabled = {value} WHERE id IN ({ids})")
            self.nobody_is_granted_whom_the_model_refuses()

    # Doors

    @rule(door=st.sampled_from([*DOORS, None]), on=st.booleans(), mishap=MISHAP)
    def lockdown(self, door, on, mishap):
        if self.attempt(lambda store: store.doors.set_lockdown(on, door), mishap):
            for each in [door] if door else DOORS:
                self.model.set(self.model.hub.lockdown, each, on)

    @rule(door=st.sampled_from(DOORS), groups=st.sampled_from([GROUPS, GROUPS[:1], GROUPS[1:]]))
    def hours(self, door, groups):
        with self.command() as store:
            store.doors.set_hours(door, dict.fromkeys(groups, ("always",)))

        self.model.set(self.model.hub.hours, door, groups)

    @rule(which=st.sampled_from(["hub", "hall"]), killed=st.booleans())
    def reload_or_restart(self, which, killed):
        running = getattr(self.rig, which)
        if killed:
            running.stop()
            running.start()
        else:
            running.reload()

    @rule()
    def break_or_mend_the_network(self):
        self.rig.network.up = self.model.online = not self.model.online

    @rule()
    def let_the_lease_run_out(self):
        self.rig.passed_sec += LEASE_SEC + 1
        self.model.leased = False

    # Backups

    @precondition(lambda self: len(self.backups) < 4)
    @rule()
    def backup(self):
        file = self.rig.folder / f"{len(self.backups)}.backup"
        copy_database(self.rig.hub.folder / "site.db", file.with_suffix(".db"))
        with self.command() as store:
            back_up(store, file, WORDS)
        self.backups.append((file, copy.deepcopy(self.model.hub)))

    @rule(number=ANYONE, how=st.sampled_from(["restore", "killed restore", "copy the file back"]))
    def go_back(self, number, how):
        file, data = self.backups[number % len(self.backups)]
        hub = self.rig.hub
        checkpoint = hub.site.database.seals.checkpoint
        hub.stop()
        if how == "copy the file back":
            copy_database(file.with_suffix(".db"), hub.folder / "site.db")
        else:
            shutil.rmtree(hub.folder)
            checkpoint.path.unlink(missing_ok=True)  # as on a new machine
            if how == "restore" or not self.killed_restore_left_a_site(file):
                restore(file, hub.folder, WORDS)
        hub.start()
        self.model.restore(data)

    def killed_restore_left_a_site(self, file):
        with (
            suppress(Killed),
            mock.patch("edge_runtime.install.backup.after_restore", side_effect=Killed),
            mock.patch("edge_runtime.install.unfinished._clear", side_effect=[None, Killed]),
        ):
            restore(file, self.rig.hub.folder, WORDS)
        with suppress(NightgateError), SiteStore(self.rig.hub.folder):
            return True
        return False

    @precondition(lambda self: self.model.held)
    @rule()
    def confirm(self):
        with self.command() as store:
            hold.confirm(store.database, "operator")
        self.model.held = False

    @precondition(lambda self: self.model.membership == "unapproved")
    @rule()
    def approve(self):
        with self.command() as store:
            approve_door(store, "Hall")
        self.model.membership, self.model.held = "joined", False

    # After every step

    def exchange(self):
        self.rig.passed_sec += 10
        self.rig.network.settle()
        self.model.exchange()

    @invariant()
    def nobody_is_granted_whom_the_model_refuses(self):
        self.exchange()
        doors = dict(zip(DOORS, (self.rig.hub, self.rig.hall), strict=True))
        recognised = [
            (door, name, doors[door].recognise(name))
            for door, name in itertools.product(DOORS, self.names)
        ]
        refused = []
        for door, name, person in self.at_the_door + recognised:
            granted = person is not None and doors[door].grants(person)
            if granted and not self.model.admits(door, name):
                raise WrongGrant(f"{door} granted {name}")
            if not granted and self.model.admits(door, name):
                refused.append((door, name))
        # A door that refused everyone would keep the rule. One that waits for approval may.
        sure = DOORS if self.model.membership == "joined" and not self.model.held else DOORS[:1]
        assert not [(door, name) for door, name in refused if door in sure]
        self.at_the_door = [each for each in recognised if each[2]]


@pytest.fixture(scope="module")
def template(light_bundle_folder, tmp_path_factory):
    """A hub and a door that has joined it. Their bundles have no graphs, to be quick to copy."""
    folder = tmp_path_factory.mktemp("fleet")
    with ExitStack() as stack:
        hub, hall = (
            stack.enter_context(
                Site.create(folder / x, bundle=light_bundle_folder, backend="openvino")
            )
            for x in ("hub", "hall")
        )
        hub.doors.set_hours(hub.id, dict.fromkeys(GROUPS, ("always",)), "UTC")
        set_broker(hub.store, "127.0.0.1", 8883, tmp_path_factory.mktemp("broker"))
        (folder / "hall.door").write_text(add_door(hub.store, "Hall").model_dump_json())
        join(hall.store, folder / "hall.door")
    for graph in folder.glob("*/bundles/*/*.onnx"):
        graph.unlink()
    return folder


@pytest.fixture
def explore(template, new_site, tmp_path):
    models = new_site("spare", light=True).models
    numbers = itertools.count()

    def run(examples, steps, phases=(Phase.generate,), draws=13):
        @seed(draws)
        def machine():
            return Administration(template, tmp_path / str(next(numbers)), models)

        limits = settings(
            max_examples=examples,
            stateful_step_count=steps,
            phases=phases,
            deadline=None,
            database=None,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        )
        run_state_machine_as_test(machine, settings=limits)

    return run


def test_nobody_is_granted_whom_the_model_refuses(explore, request):
    if request.config.getoption("--soak"):
        explore(examples=200, steps=50, phases=(Phase.generate, Phase.shrink))
    else:
        explore(examples=12, steps=25)


def _judge_the_person_as_matched(rules, matched, _time_sec):
    return own_policy(rules.store, rules.clock.now()).refusal(matched)


# Each takes one fix out.
FAULTS = {
    "the person is judged as matched": mock.patch.object(
        Rules, "refusal", _judge_the_person_as_matched
    ),
    "a restored site is not held": mock.patch("edge_runtime.store.hold.after_restore"),
    "an older database goes unnoticed": mock.patch(
        "edge_runtime.store.checkpoint.Checkpoint.read", return_value=None
    ),
    "a killed restore is a site": mock.patch("edge_runtime.gallery.site_store.UNFINISHED", "none"),
    "an old roster undoes a last day": mock.patch(
        "edge_runtime.enrolment.planner.reversal", return_value=None
    ),
    "enabled is not authenticated": mock.patch(
        "edge_runtime.gallery.person_rows.PersonRows.is_authentic", return_value=True
    ),
    "a hub ignores receipts": mock.patch("edge_runtime.fleet.recovery.revoke"),
}
# Each with a seed whose first few examples meet it. Any other seed only takes longer.
FOUND_QUICKLY = {
    "the person is judged as matched": 13,
    "a killed restore is a site": 3,
    "an old roster undoes a last day": 0,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_machine_finds_a_fault_whose_fix_is_taken_out(explore, fault, request):
    if fault not in FOUND_QUICKLY and not request.config.getoption("--soak"):
        pytest.skip("runs with --soak")
    with FAULTS[fault], pytest.raises(WrongGrant):
        explore(examples=400, steps=25, draws=FOUND_QUICKLY.get(fault, 13))
