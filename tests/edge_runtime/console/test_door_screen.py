"""The door screen in Chromium, before a live door and a simulated head that reads the page."""

import json
import random
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

from calibration.simulator import Visitor
from edge_runtime.access.prompts import Prompt
from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame
from edge_runtime.console import door_screen
from edge_runtime.console.door_screen.credentials import Screens
from scripts.processes import eventually
from tests.support.browser import checked_page, expect, press
from tests.support.cli import nightgate
from tests.support.console import MARKUP, client
from tests.support.doors import configure, live_door

WIRED = '[door]\nrelay_line = 1\n[policy]\nschedules = { ungrouped = ["always"] }\n'
PROMPTS = {prompt.value: prompt for prompt in Prompt}
FRAME_SEC = 0.1
PIN = "482175"


class Stage:
    """Feeds the door. The attempt sees the same frames at the same times on any machine."""

    def __init__(self, live, visitor):
        self.live = live
        self.visitor = visitor
        self.shown = None  # the prompt that the visitor has read from the page
        self.decisions = []
        self.stopped = False

    def play(self):
        start, time_sec, frame = time.monotonic() + 10_000, 0.0, None
        while not self.stopped:
            prompt = self.live.door.prompt
            if self.decisions or prompt is Prompt.ENTER_PIN:
                time.sleep(0.05)
                time_sec += 0.001  # nearly still, however long the typing takes
            elif prompt is self.shown:
                time_sec += FRAME_SEC
            else:
                self.wait_for_the_page(frame)
                continue
            picture = Picture.from_array(self.visitor.frame(time_sec, self.shown))
            frame = Frame(picture, 0, start + time_sec, False)
            self.decisions += self.live.step(frame)

    def wait_for_the_page(self, frame):
        """The camera stays alive, and the attempt sees nothing of it."""
        with mock.patch.object(self.live.site, "step", return_value=[]):
            self.live.step(frame)
        time.sleep(0.02)

    def follow(self, page, until):
        """Returns all that the page showed, and its words for each. The last is not yet obeyed."""
        seen = {}

        def read():
            showing, words = page.evaluate("[document.body.dataset.showing, words.textContent]")
            seen[showing] = words
            if showing in until:
                return True
            if showing != "down":  # as it may say for a moment, on a busy machine
                self.shown = PROMPTS.get(showing)
            return False

        eventually(read, 180)
        return seen


@contextmanager
def at_the_door(site, portrait):
    with live_door(site) as live:
        stage = Stage(live, Visitor(portrait, seed=5, colour=True))
        thread = threading.Thread(target=stage.play)
        thread.start()
        try:
            yield stage
        finally:
            stage.stopped = True
            thread.join()


@pytest.fixture
def link(enrolled, url, chip):
    configure(enrolled, WIRED)
    return Screens(enrolled.database, "test").add("Tablet", url).link


def type_pin(page, digits):
    for digit in digits:
        page.get_by_role("button", name=digit, exact=True).click()
    expect(page.locator("#dots")).to_have_text("●" * len(digits))
    press(page, "OK")


def test_a_challenge_is_followed_from_the_page_and_the_name_comes_last(
    enrolled, collins, link, page, monkeypatch
):
    monkeypatch.setattr("secrets.SystemRandom", lambda: random.Random(3))
    enrolled.people.update(enrolled.people.find("Collins").id, {}, MARKUP + " $&")
    page.goto(link)
    with at_the_door(enrolled, collins) as stage:
        first = stage.follow(page, until=("turn_left", "turn_right"))
        arrow = f"{stage.live.door.prompt.value} shown"
        expect(page.locator("#sign path.shown")).to_have_class(arrow)
        expect(page.locator("#preview")).to_be_visible()
        seen = first | stage.follow(page, until=("grant", "deny"))
    assert [each.reason for each in stage.decisions] == ["matched"]
    assert seen.pop("grant") == f"Welcome, {MARKUP} $&"
    assert not any(MARKUP in words for words in seen.values())
    assert "#" not in page.url


def test_a_wrong_pin_and_then_the_right_one(enrolled, collins, link, page, chip):
    configure(enrolled, WIRED + '[access]\nmode = "face_and_pin"')
    enrolled.people.set_pin(enrolled.people.find("Collins").id, PIN)
    page.set_viewport_size({"width": 390, "height": 750})
    page.goto(link)
    with at_the_door(enrolled, collins) as stage:
        stage.follow(page, until=("enter_pin",))
        type_pin(page, "1111")
        expect(page.locator("#words")).to_have_text("Wrong PIN. Try again")
        assert stage.decisions == []
        type_pin(page, PIN)
        expect(page.locator("#words")).to_have_text("Welcome, Collins")
    assert [(each.decision, each.proof) for each in stage.decisions] == [("grant", "pin")]


def test_a_stranger_learns_nothing_and_a_stopped_door_says_so_and_returns(
    enrolled, hopper, link, browser
):
    with checked_page(browser, locale="de-AT") as page:
        replies = []
        page.on("response", lambda x: x.url.endswith("/state") and x.ok and replies.append(x))
        page.goto(link)
        with at_the_door(enrolled, hopper) as stage:
            assert stage.follow(page, until=("grant", "deny"))["deny"] == "Kein Zutritt"
            told = replies[-1].text()
            assert "deny" in told
            assert not any(word in told for word in ("Collins", "unknown", "score"))
        expect(page.locator("#words")).to_have_text("Diese Tür ist außer Betrieb")
        expect(page.locator("#preview")).to_be_hidden()
        with at_the_door(enrolled, hopper):
            expect(page.locator("#words")).to_have_text("Bitte in die Kamera schauen")
            [screen] = nightgate("screens", "--site", enrolled.folder, "--json").lines
            nightgate("screens", "revoke", screen["id"], "--site", enrolled.folder)
            expect(page.locator("#words")).to_contain_text("nicht eingerichtet")


def test_its_credential_opens_nothing_else_and_no_other_opens_it(url, admin, viewer, nobody):
    assert viewer.post("/api/screens", json={}).status_code == 403
    issued = admin.post("/api/screens", json={"label": "Hall"}).json()
    secret = issued["link"].partition("#")[2]
    assert secret not in admin.get("/api/screens").text
    with client(url) as screen:
        screen.headers["Authorization"] = f"Bearer {secret}"
        assert screen.get("/screen/state").status_code == 503
        for path in ("/api/people", "/api/doors", "/api/events", "/api/screens"):
            assert screen.get(path).status_code == 401
        refused = screen.post("/screen/pin", content="12x34")
        assert refused.status_code == 400 and "12x34" not in refused.text
        assert admin.delete(f"/api/screens/{issued['id']}").status_code == 204
        assert screen.get("/screen/state").status_code == 401
    for other in (admin, nobody):
        assert other.get("/screen/state").status_code == 401
        assert other.post("/screen/pin", content="1234").status_code == 401


def test_every_language_has_words_for_every_prompt():
    file = Path(door_screen.__file__).with_name("static") / "words.json"
    languages = json.loads(file.read_text(encoding="utf-8"))
    assert len(languages) >= 4
    assert set(PROMPTS) <= set(languages["en"])
    assert all(words.keys() == languages["en"].keys() for words in languages.values())
