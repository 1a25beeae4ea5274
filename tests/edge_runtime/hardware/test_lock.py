from contextlib import closing

import pytest

from edge_runtime import NightgateError
from edge_runtime.hardware.lock import Lock
from edge_runtime.settings.hardware import DoorConfig
from scripts.processes import eventually

RELAY, CONTACT, EXIT, LED, BUZZER = range(5)


def lock(reports, **changes):
    lines = {"relay_line": RELAY, "contact_line": CONTACT, "exit_line": EXIT, "led_line": LED}
    config = DoorConfig(**lines | {"buzzer_line": BUZZER, "pulse_sec": 0.1} | changes)
    return closing(Lock(config, lambda _, reason: reports.append(reason)))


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


def test_a_signal_shows_and_ends(chip):
    with lock([]) as door:
        door.signal("grant")
        eventually(lambda: chip.changes(LED) == [False, True, False])
    assert chip.changes(RELAY) == [False]


def test_no_pulse_starts_that_nothing_would_end(chip):
    def unplugged(_):
        raise OSError("gone")

    with lock([]) as door:
        chip.request.get_value = unplugged
        eventually(lambda: not door._thread.is_alive())
        with pytest.raises(NightgateError, match="GPIO failed"):
            door.unlock()
    assert chip.changes(RELAY) == [False]
