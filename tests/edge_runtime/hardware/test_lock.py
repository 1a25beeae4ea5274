from contextlib import closing
from unittest import mock

import pytest

from edge_runtime import NightgateError
from edge_runtime.hardware import signals
from edge_runtime.hardware.lock import Lock
from edge_runtime.settings.hardware import DoorConfig
from scripts.processes import eventually

RELAY, CONTACT, EXIT, LED, BUZZER = range(5)


def lock(reports, **changes):
    lines = {"relay_line": RELAY, "contact_line": CONTACT, "exit_line": EXIT, "led_line": LED}
    config = DoorConfig(**lines | {"buzzer_line": BUZZER, "pulse_sec": 0.1} | changes)
    return closing(Lock(config, reports.append))


@pytest.mark.parametrize("low", [False, True])
def test_the_relay_is_claimed_inactive_pulses_once_and_ends_inactive(chip, low):
    with lock([], relay_active_low=low) as door:
        assert chip.changes(RELAY) == [low]
        door.unlock()
        eventually(lambda: chip.changes(RELAY) == [low, not low, low])
    with lock([], relay_active_low=low, pulse_sec=30) as door:
        door.unlock()
        assert chip.levels[RELAY] != low
    assert chip.levels[RELAY] == low


def test_the_exit_button_unlocks_and_the_opening_is_no_alarm_until_it_lasts(chip):
    with lock(reports := [], pulse_sec=30, held_open_sec=0.2, exit_active_low=True):
        chip.levels[EXIT] = False
        eventually(lambda: chip.levels[RELAY])
        chip.levels[CONTACT] = True
        eventually(lambda: len(reports) == 2)
    assert reports == ["exit_button", "held_open"]


def test_a_forced_door_is_an_alarm_and_a_button_stuck_from_the_start_opens_nothing(chip):
    chip.levels[EXIT] = True
    with lock(reports := []):
        chip.levels[CONTACT] = True
        eventually(lambda: reports)
    assert (reports, chip.changes(RELAY)) == (["forced"], [False])


@pytest.mark.parametrize("low", [False, True])
def test_inputs_with_nothing_wired_to_them_open_nothing_and_raise_no_alarm(chip, low):
    with lock(reports := [], exit_active_low=low, contact_active_low=low):
        read = chip.request.get_value = mock.Mock(wraps=chip.request.get_value)
        eventually(lambda: read.call_count > 12)
    assert (reports, chip.changes(RELAY)) == ([], [False])


def test_a_door_that_a_network_lock_opened_is_not_forced_and_any_other_is(chip):
    with lock(reports := [], relay_line=-1, unlock_url="http://relay/open", pulse_sec=30) as door:
        chip.levels[CONTACT] = True
        eventually(lambda: reports)
        chip.levels[CONTACT] = False
        eventually(lambda: not door.is_open)
        door.unlock()
        chip.levels[CONTACT] = True
        eventually(lambda: door.is_open)
    assert reports == ["forced"]


def test_a_signal_shows_and_ends(chip):
    with lock([]) as door:
        door.signal(signals.GRANT)
        eventually(lambda: chip.changes(LED) == [False, True, False])
    assert chip.changes(RELAY) == [False]


@pytest.mark.parametrize(
    ("signal", "led", "buzzer"),
    [
        (signals.GRANT, "#" * 15, "#"),
        (signals.DENY, "# # #", "# # #"),
        (signals.TURN_LEFT, "#####", "#####"),
        (signals.TURN_RIGHT, "# #", "# #"),
        (signals.LOOK_AHEAD, "#", "#"),
        (signals.OTHER_PROMPT, "### ### ###", ""),
    ],
)
def test_the_signs_are_those_of_the_manual(signal, led, buzzer):
    for on, expected in ((signal.lit, led), (signal.sounding, buzzer)):
        assert "".join("#" if on(tenth) else " " for tenth in range(40)).rstrip() == expected


def test_lines_that_fail_start_no_pulse_and_are_taken_up_again_with_the_relay_off(chip):
    with lock([], pulse_sec=30) as door:
        door.unlock()
        chip.unplugged = True
        eventually(lambda: not door.working)
        with pytest.raises(NightgateError, match="GPIO failed"):
            door.unlock()
        chip.levels[EXIT] = True  # as if stuck, which must not count as a press
        chip.unplugged = False
        eventually(lambda: door.working)
        assert chip.changes(RELAY) == [False, True, False]
        door.unlock()
        assert chip.levels[RELAY]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_thread_that_dies_turns_the_relay_off_and_stops_the_door(chip):
    with lock([], pulse_sec=30) as door:
        door.unlock()
        chip.request.get_value = mock.Mock(side_effect=RuntimeError("a bug"))
        eventually(lambda: not door._thread.is_alive())
        assert (door.working, chip.changes(RELAY)) == (False, [False, True, False])
        with pytest.raises(NightgateError, match="has stopped"):
            door.check()
