"""Cards and PINs in, prompts and results out, at a whole door. The faces are simulated."""

import base64
import itertools
import json
import threading
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from calibration.simulator import FPS, Visitor, head_clip
from edge_runtime import NightgateError
from edge_runtime.access.cards import Card, card_bits
from edge_runtime.base.control import ask
from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame
from edge_runtime.door import inputs, screen
from edge_runtime.gallery.people import People
from edge_runtime.gallery.profile import Profile
from edge_runtime.hardware import signals
from edge_runtime.settings.links import OsdpConfig
from scripts.processes import eventually
from tests.support.doors import SMALL, configure, feed, live_door
from tests.support.osdp import KEY, Bus, Reader

RELAY = 3
LOCK = f"[door]\nrelay_line = {RELAY}\npulse_sec = 30\n"
GRANT = [("grant", "Collins", "matched")]


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(inputs, "_EXPIRES_SEC", 600)
    monkeypatch.setattr(screen, "RESULT_SHOWN_SEC", 600)


@pytest.fixture(scope="module")
def night(collins):
    return list(head_clip(collins, 4, 1.6, SMALL))


def bits_of(facility, number):
    profile = Profile(facility_code=facility, card_number=number)
    return card_bits(profile, OsdpConfig(card_format="35"))


def test_a_card_from_libosdps_reader_opens_the_door_with_its_own_face_alone(
    enrolled, chip, night, hopper, monkeypatch
):
    def present(facility, number):
        count = live.inputs.last_card()["count"]
        reader.read_card(bits_of(facility, number))
        eventually(lambda: live.inputs.last_card()["count"] > count)

    monkeypatch.setattr("edge_runtime.links.osdp_panel._SILENT_SEC", 600)  # no break is tested
    bus = Bus()
    (enrolled.folder / "reader.key").write_text(KEY.hex())
    reader_settings = f'[reader]\nosdp_device = "{bus.device}"\ncard_format = "35"\n'
    configure(enrolled, f'{LOCK}{reader_settings}[access]\nmode = "card_and_face"')
    collins = enrolled.people.find("Collins").id
    enrolled.people.update(collins, {"facility_code": 7, "card_number": 900_001})
    with closing(Reader(bus)) as reader, live_door(enrolled) as live:
        eventually(lambda: "reader_away" not in live.health()["faults"])
        assert feed(live, night) == [("deny", None, "needs_second_factor")]
        present(7, 900_001)
        assert feed(live, [np.full(SMALL, 60, np.uint8)] * 5) == []  # a card alone
        present(7, 900_001)
        assert feed(live, head_clip(hopper, 1, 1, SMALL)) == [("deny", None, "unknown")]
        present(8, 900_001)
        assert feed(live, night) == [("deny", None, "needs_second_factor")]
        assert chip.changes(RELAY) == [False]
        present(7, 900_001)
        assert feed(live, night) == GRANT
        assert chip.levels[RELAY]
    [unknown] = [event for event in enrolled.events.all() if event.reason == "unknown_card"]
    assert "900" not in json.dumps(unknown.details)


def test_the_last_card_is_shown_for_a_while_for_enrolment(site, tmp_path, monkeypatch):
    with live_door(site), pytest.raises(NightgateError, match="no card reader"):
        ask(site.folder, "last_card")
    configure(site, f'[reader]\nusb_reader = "{tmp_path}/reader"')
    with live_door(site) as live:
        assert ask(site.folder, "last_card") == {"count": 0, "card": None}
        live.inputs.present_card(Card(None, 2))
        assert ask(site.folder, "last_card")["card"]["card_number"] == 2
        monkeypatch.setattr(inputs, "_CARD_SHOWN_SEC", 0)
        assert ask(site.folder, "last_card") == {"count": 1, "card": None}


def test_a_card_mode_with_no_reader_is_a_fault(site):
    configure(site, '[access]\nmode = "card_and_face"')
    with live_door(site) as live:
        assert "no_reader" in live.health()["faults"]


def test_the_screen_follows_a_wrong_pin_and_a_right_one_while_frames_go_on(
    enrolled, chip, night, monkeypatch
):
    def until(condition):
        for _ in range(3000):
            index = next(indices)
            # The clock all but stands still, so that no wait of the attempt's runs out.
            time_sec = start + min(index, len(night)) / FPS + index / 1000
            live.step(Frame(Picture(night[min(index, len(night) - 1)]), index, time_sec, False))
            shown.append(ask(enrolled.folder, "screen"))
            if condition(shown[-1]):
                return
        raise AssertionError(shown[-1])

    def held_check(people, *arguments):
        hashing.wait(60)
        return verify_pin(people, *arguments)

    hashing = threading.Event()
    verify_pin = People.verify_pin
    monkeypatch.setattr(People, "verify_pin", held_check)
    configure(enrolled, f'{LOCK}[access]\nmode = "face_and_pin"')
    enrolled.people.set_pin(enrolled.people.find("Collins").id, "4821")
    shown = []
    indices = itertools.count()
    start = time.monotonic() + 10_000
    with live_door(enrolled) as live:
        until(lambda state: state["pin_wanted"])
        for bad in ("", "12a4", "١٢٣٤", 4821, "1" * 33):
            with pytest.raises(NightgateError, match="digits alone"):
                ask(enrolled.folder, "pin", pin=bad)
        ask(enrolled.folder, "pin", pin="1111")
        for _ in range(5):
            until(lambda state: state["pin_checking"])
        hashing.set()
        until(lambda state: state["pin_wrong"])
        assert (shown[-1]["wrong_pins"], shown[-1]["prompt"]) == (1, "enter_pin")
        assert "Collins" not in json.dumps(shown)
        ask(enrolled.folder, "pin", pin="4821")
        until(lambda state: state["result"])
        assert chip.levels[RELAY]
    result = shown[-1].pop("result")
    assert result | {"age_sec": 0} == {
        "count": 1,
        "outcome": "grant",
        "name": "Collins",
        "age_sec": 0,
    }
    assert (shown[-1]["prompt"], shown[-1]["pin_wrong"]) == (None, False)


def test_the_screen_gives_no_name_or_reason_with_a_denial_and_a_plain_picture(enrolled, night):
    configure(enrolled, "[camera]\nmirrored = true")
    enrolled.set_lockdown(True)
    with live_door(enrolled) as live:
        assert ask(enrolled.folder, "screen", image=True)["image"] is None
        assert feed(live, night) == [("deny", "Collins", "lockdown")]
        state = ask(enrolled.folder, "screen", image=True)
        raw = ask(enrolled.folder, "preview", raw=True, camera=0)
        with pytest.raises(NightgateError, match="no frame"):
            ask(enrolled.folder, "preview", raw=True, camera=1)
    jpeg = np.frombuffer(base64.b64decode(state.pop("image")), np.uint8)
    assert cv2.absdiff(cv2.imdecode(jpeg, 0), cv2.flip(night[-1], 1)).mean() < 5
    assert (state["result"]["outcome"], state["result"]["name"]) == ("deny", None)
    assert not {"Collins", "lockdown", "score"} & set(json.dumps(state).split('"'))
    assert raw["source"] == "/dev/video0"


def test_each_prompt_of_a_challenge_has_its_sign(enrolled, collins, chip, monkeypatch):
    configure(enrolled, f"{LOCK}buzzer_line = 4")
    visitor = Visitor(collins, 1)
    prompts = []
    signs = []
    with live_door(enrolled, screen_blind=False) as live:
        enrolled.database.set_fact("screen-blind cameras", [])
        live.dialogue.on_prompt = prompts.append
        monkeypatch.setattr(live.outputs.lock, "signal", signs.append)
        frames = (visitor.frame(index / FPS, live.door.prompt) for index in itertools.count())
        feed(live, itertools.takewhile(lambda _: len(prompts) < 3, frames))
    sign_of = {
        "turn_left": signals.TURN_LEFT,
        "turn_right": signals.TURN_RIGHT,
        "look_ahead": signals.LOOK_AHEAD,
    }
    assert prompts[0] in sign_of
    assert signs[:2] == [sign_of[prompt] for prompt in prompts[:2]]
