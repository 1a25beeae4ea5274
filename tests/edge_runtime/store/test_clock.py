import time
from types import SimpleNamespace

import pytest

from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import clock
from tests.support.doors import configure

DAY = 86400


@pytest.mark.parametrize(
    ("state", "in_step"), [(0, True), (1, True), (4, True), (5, False), (-1, False)]
)
def test_the_kernel_says_whether_a_time_server_keeps_the_clock(monkeypatch, state, in_step):
    """The states are those of adjtimex(2): 1 to 4 concern leap seconds, and -1 is a failure."""

    def adjtimex(request):
        assert len(request) >= 208 and not any(request.raw)  # a struct timex that sets nothing
        return state

    monkeypatch.setattr(clock.ctypes, "CDLL", lambda _: SimpleNamespace(adjtimex=adjtimex))
    assert clock.synchronised() is in_step


def test_the_real_kernel_answers():
    libc = clock.ctypes.CDLL(None)
    state = libc.adjtimex(request := clock.ctypes.create_string_buffer(512))
    if state < 0:
        pytest.skip("this sandbox does not allow adjtimex")
    unsynchronised = int.from_bytes(request.raw[40:44], "little") & 0x40  # STA_UNSYNC
    assert clock.synchronised() == (not unsynchronised)


@pytest.fixture
def machine(site, monkeypatch):
    """Its wall clock is `ahead` of the true one, and `wait` lets true time pass."""
    real, real_uptime = time.time, time.clock_gettime
    state = SimpleNamespace(ahead=0, passed=0, booted=0, boot=0, in_step=False, store=site.store)

    def restart(reboot=False):
        if reboot:
            state.boot += 1
            state.booted = state.passed
        state.store = SiteStore(site.folder)
        state.store.tend()
        return state.store.clock.now() is not None

    def wait(seconds):
        state.passed += seconds
        state.store.clock.remember()

    state.restart, state.wait = restart, wait
    monkeypatch.setattr(time, "time", lambda: real() + state.passed + state.ahead)
    monkeypatch.setattr(
        time, "clock_gettime", lambda kind: real_uptime(kind) + state.passed - state.booted
    )
    monkeypatch.setattr(clock, "synchronised", lambda: state.in_step)
    monkeypatch.setattr(clock, "boot_id", lambda: f"boot {state.boot}")
    configure(site, "[storage]\nkeep_days = 30")
    site.events.append("deny", "unknown", None, {})
    return state


def test_the_clock_is_doubted_in_1970_and_after_a_jump_until_it_is_vouched_for(machine):
    watch = machine.store.clock
    for ahead, in_step, trusted in [
        (0, False, True),
        (3600, False, False),
        (-3600, False, False),
        (0, False, True),
        (-time.time(), True, False),
        (7200, True, True),
        (7200, False, True),
    ]:
        machine.ahead, machine.in_step = ahead, in_step
        assert (watch.now() is not None) == trusted


@pytest.mark.parametrize("ran_before", [False, True])
@pytest.mark.parametrize("reboot", [False, True])
def test_a_start_400_days_ahead_erases_nothing_until_the_clock_is_put_back(
    machine, ran_before, reboot
):
    assert not ran_before or machine.restart()
    machine.ahead = 400 * DAY
    for count in (1, 2, 3):
        assert not machine.restart(reboot)
        assert machine.store.events.verify() == count
        machine.store.events.append("deny", "clock", None, {})
    machine.ahead = 0
    assert machine.restart(reboot)
    assert machine.restart(reboot)
    assert machine.store.events.verify() == 4


@pytest.mark.parametrize("ahead", [3600, -3600])
def test_a_doubt_outlasts_restarts_until_an_operator_confirms(machine, site, ahead):
    assert machine.restart()
    machine.ahead = ahead
    assert machine.store.clock.now() is None
    machine.passed += DAY
    assert not machine.restart()
    assert not machine.restart(reboot=True)
    with SiteStore(site.folder) as other:
        other.clock.confirm("root")
    assert machine.store.clock.now()
    assert machine.restart(reboot=True)


def test_a_start_behind_the_last_event_is_doubted(machine):
    machine.ahead = -DAY
    assert not machine.restart(reboot=True)


def test_a_board_without_a_battery_is_believed_once_its_time_server_answers(machine):
    assert machine.restart()
    machine.ahead = -time.time()
    assert not machine.restart(reboot=True)
    machine.ahead, machine.in_step = 0, True
    assert machine.store.clock.now()
    machine.in_step = False
    assert machine.restart()


def test_after_two_months_off_the_door_works_but_that_time_erases_nothing(machine):
    assert machine.restart()
    machine.passed += 60 * DAY
    assert machine.restart(reboot=True)
    machine.wait(29 * DAY)
    assert machine.restart() and machine.store.events.verify() == 1
    machine.wait(2 * DAY)
    assert machine.restart() and machine.store.events.verify() == 0


def test_events_expire_by_age_and_the_chain_holds(machine):
    machine.restart()
    for days in (9, 2, 29):
        machine.wait(days * DAY)
        machine.store.events.append("deny", "unknown", None, {})
    machine.restart()
    assert machine.store.events.verify() == 2
