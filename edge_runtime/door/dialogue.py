"""The door's exchange with the person at it: cards and PINs in, prompts and results out."""

import logging
from collections.abc import Callable
from functools import partial

from edge_runtime.access.cards import Card
from edge_runtime.access.decider import Decider
from edge_runtime.access.decision import Decision
from edge_runtime.access.prompts import Prompt
from edge_runtime.base.errors import StorageUnavailable
from edge_runtime.base.reasons import Reason
from edge_runtime.door.announcer import Announcer
from edge_runtime.door.inputs import Inputs
from edge_runtime.door.outputs import Outputs
from edge_runtime.door.screen import Asking, Screen
from edge_runtime.gallery.people import People
from edge_runtime.hardware import signals

log = logging.getLogger(__name__)

_SIGNALS = {
    Prompt.TURN_LEFT: signals.TURN_LEFT,
    Prompt.TURN_RIGHT: signals.TURN_RIGHT,
    Prompt.LOOK_AHEAD: signals.LOOK_AHEAD,
}


class Dialogue:
    """For the loop's thread alone."""

    def __init__(
        self, inputs: Inputs, screen: Screen, outputs: Outputs, announcer: Announcer, shadow: bool
    ) -> None:
        self.on_prompt: Callable[[Prompt | None], None] = lambda _: None  # hears each change
        self._inputs = inputs
        self._screen = screen
        self._outputs = outputs
        self._announcer = announcer
        self._shadow = shadow
        self._prompt: Prompt | None = None
        self._pin_wrong = False
        self._wrong_pins = 0
        self._deciders_wrong_pins = 0  # a reload brings a new decider, which counts from 0

    def listen(self, decider: Decider, people: People) -> None:
        """Hands on each PIN and card that has come since the last frame."""
        for entry in self._inputs.take():
            if isinstance(entry, Card):
                self._take_card(entry, decider, people)
            else:
                self._pin_wrong = False
                decider.enter_pin(entry)

    def answer(self, decision: Decision) -> None:
        self._outputs.act(decision, partial(self._screen.show_decision, decision))

    def ask(self, decider: Decider) -> None:
        """Shows what the decider wants now."""
        newly_wrong = max(decider.wrong_pins - self._deciders_wrong_pins, 0)
        self._deciders_wrong_pins = decider.wrong_pins
        self._wrong_pins += newly_wrong
        prompt = decider.prompt
        if newly_wrong:
            self._pin_wrong = True
            self._outputs.signal(signals.DENY)
        elif not decider.sightings:
            self._pin_wrong = False
        self._screen.asking = Asking(
            prompt=prompt.value if prompt else None,
            pin_wanted=prompt is Prompt.ENTER_PIN,
            pin_checking=decider.checking_pin,
            pin_wrong=self._pin_wrong,
            wrong_pins=self._wrong_pins,
        )
        if prompt is not self._prompt:
            self._prompt = prompt
            if prompt and not newly_wrong:
                self._outputs.signal(_SIGNALS.get(prompt, signals.OTHER_PROMPT))
            self.on_prompt(prompt)

    def _take_card(self, card: Card, decider: Decider, people: People) -> None:
        try:
            person = people.by_card(card.card_number, card.facility_code)
        except StorageUnavailable as error:
            log.error("%s", error)
            return
        if person:
            decider.present_card(person.id)
            return
        self._announcer.record_later("deny", Reason.UNKNOWN_CARD, shadow=self._shadow)
        self._outputs.signal(signals.DENY)
        self._screen.show_denial()
