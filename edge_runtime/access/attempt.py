"""One face from its arrival to a grant or a denial. Pure: observations in, a verdict out.

A grant needs a recognised face, every factor that the door's mode demands, and a proof of
presence. The proof is the person's PIN, or a face with depth and any other `Proof`.
"""

from collections import Counter
from dataclasses import dataclass, replace

from edge_runtime.access.challenge import Challenge
from edge_runtime.access.decision import Proof
from edge_runtime.access.looks import Looks, people_in
from edge_runtime.access.modes import Factors
from edge_runtime.access.prompts import ADVICE, Prompt
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.match import Match
from edge_runtime.gallery.person import Person

# A look is one search of the gallery. If a stranger passes one with probability p, they pass
# AGREEING_LOOKS of MAX_LOOKS with at most p * TRIES, however alike the frames are (Markov).
MAX_LOOKS = 20
AGREEING_LOOKS = 4
TRIES = MAX_LOOKS / AGREEING_LOOKS

RECOGNISE_SEC = 5  # from the first usable frame
DEPTH_SEC = 6  # from the time that the face lacks nothing else
CARD_SEC = 10
PIN_SEC = 20
LONGEST_SEC = 90
# A head that turns as it was asked to has these flaws, and its landmarks are still good.
FLAWS_OF_TURNING = (None, Reason.POSE, Reason.BLURRED)
_MAX_WRONG_PINS = 3
_MIN_SIGHTINGS = 3  # anything briefer is a moth, not an attempt


@dataclass(frozen=True)
class Observation:
    """What one frame showed of the face."""

    time_sec: float
    flaw: Reason | None = None  # why the frame is not fit for a look
    match: Match | None = None  # if the attempt asked for a look
    same_face: bool = False  # whether it was checked in this frame, and is still the first face
    turn: float | None = None  # towards the person's own left, if the landmarks can be trusted
    live: bool = False  # whether this very face has shown depth
    proof: Proof | None = None  # a proof that the camera, the light or a panel has given
    light_pending: bool = False  # whether the light response may still come, and is worth the wait
    light_missed: bool = False  # whether it should have come, and did not
    screen_like: bool = False  # whether the scene check or the tilt check has doubts


class Attempt:
    """A verdict is a `Match`. It is a grant if its reason is MATCHED, and otherwise a denial."""

    def __init__(self, demanded: Factors, has_card: bool = False) -> None:
        self.looks = Looks(MAX_LOOKS, AGREEING_LOOKS)
        self.challenge: Challenge | None = None
        self.proof: Proof | None = None
        self.obstacle: Reason | None = None  # why only a PIN can open the door now
        self._demanded = demanded
        self._has_card = has_card
        self._pin_owner: Person | None = None
        self._wrong_pins = 0
        self._seen = Observation(0)
        self._sightings = 0
        self._flaws: Counter[Reason] = Counter()
        self._first_usable_sec: float | None = None
        self._awaits_depth_sec: float | None = None
        self._obstacle_sec = 0.0

    # What the attempt needs next

    @property
    def candidates(self) -> tuple[Person, ...]:
        """The person who was recognised, or the look-alikes of whom the face is one."""
        return people_in(self.looks.recognised) if self.looks.recognised else ()

    @property
    def lacks_card(self) -> bool:
        return self._demanded.card and not self._has_card

    def wants_look(self, time_sec: float) -> bool:
        return not self.lacks_card and self.looks.due(time_sec)

    @property
    def wants_check(self) -> bool:
        """Whether the next frame should be checked to show the same face."""
        return bool(self.proof or (self.challenge and self.challenge.wants_check))

    @property
    def wants_challenge(self) -> bool:
        if not self.candidates or self.challenge or self.obstacle or self.proof:
            return False
        seen = self._seen
        return not (seen.flaw or seen.proof or seen.light_pending or self._has_card)

    @property
    def prompt(self) -> Prompt | None:
        if self.lacks_card:
            return Prompt.PRESENT_CARD
        if self.obstacle:
            return Prompt.ENTER_PIN
        if self.challenge and not self.challenge.passed:
            return self.challenge.prompt
        needs_depth = not self._seen.live and not self._demanded.pin
        proof_is_near = self._other_proof() or self._seen.light_pending
        if needs_depth and proof_is_near and self._seen.flaw in FLAWS_OF_TURNING:
            return Prompt.TURN_HEAD
        return ADVICE.get(self._seen.flaw)

    # What happens to it

    def observe(self, seen: Observation) -> Match | None:
        """The verdict, if this observation settles it."""
        self._note(seen)
        if self._out_of_time():
            return self._denial()
        if seen.match and not seen.flaw and (denial := self.looks.add(seen.match, seen.time_sec)):
            return denial
        recognised = self.looks.recognised
        if recognised is None:
            return None
        if recognised.reason is Reason.DISABLED:
            return recognised

        if self.challenge:
            self.challenge.watch(seen.time_sec, seen.turn, seen.same_face)
        if self.obstacle is None and (obstacle := self._find_obstacle(recognised)):
            self.block(obstacle)
        self.proof = self._find_proof()
        if self.proof and seen.same_face:
            person = self._pin_owner or recognised.person
            return Match(Reason.MATCHED, person, recognised.score, recognised.threshold)
        if self.obstacle and not self.proof and not self._pin_can_help():
            return self._denial()
        return None

    def block(self, obstacle: Reason) -> None:
        """From now on only a PIN opens the door."""
        self.obstacle = obstacle
        self._obstacle_sec = self._seen.time_sec

    def answer_pin(self, owner: Person | None) -> None:
        """`owner` is the candidate whose PIN was entered, or None for a wrong PIN."""
        if owner is None:
            self._wrong_pins += 1
        elif any(owner.id == candidate.id for candidate in self.candidates):
            self._pin_owner = owner

    def end(self) -> Match | None:
        """The denial for a face that has gone, unless it was too brief to count."""
        return self._denial() if self._sightings >= _MIN_SIGHTINGS else None

    # The rules

    def _note(self, seen: Observation) -> None:
        self._seen = seen
        self._sightings += 1
        if seen.flaw:
            self._flaws[seen.flaw] += 1
        elif self._first_usable_sec is None:
            self._first_usable_sec = seen.time_sec
        if self._awaits_depth_sec is None and self._other_proof():
            self._awaits_depth_sec = seen.time_sec

    def _find_proof(self) -> Proof | None:
        if self._pin_owner:
            return Proof.PIN
        if self.obstacle or not self._seen.live:
            return None
        return self._other_proof()

    def _other_proof(self) -> Proof | None:
        """The proof other than a PIN that is at hand. It counts for a face with depth."""
        if self._has_card:
            return Proof.CARD
        if self.challenge and self.challenge.passed:
            return Proof.CHALLENGE
        return self._seen.proof

    def _find_obstacle(self, recognised: Match) -> Reason | None:
        seen = self._seen
        if recognised.person is None:
            return Reason.AMBIGUOUS
        if self._demanded.pin:
            return Reason.NEEDS_SECOND_FACTOR
        if self.challenge and seen.screen_like:
            return Reason.SCREEN_SUSPECTED
        if self.challenge and self.challenge.failed:
            return self._unproven()
        if self._other_proof() and not seen.live and self._past(self._awaits_depth_sec, DEPTH_SEC):
            return Reason.NOT_LIVE
        return None

    def _pin_can_help(self) -> bool:
        if self._wrong_pins >= _MAX_WRONG_PINS or self._past(self._obstacle_sec, PIN_SEC):
            return False
        return any(person.has_pin for person in self.candidates)

    def _out_of_time(self) -> bool:
        if self.lacks_card:
            return self._past(self._first_usable_sec, CARD_SEC)
        return self._past(self._first_usable_sec, LONGEST_SEC if self.candidates else RECOGNISE_SEC)

    def _past(self, since_sec: float | None, limit_sec: float) -> bool:
        """A clock that has gone back, or is not a number, is past every limit."""
        return since_sec is not None and not 0 <= self._seen.time_sec - since_sec <= limit_sec

    def _denial(self) -> Match:
        if self.lacks_card:
            return Match(Reason.NEEDS_SECOND_FACTOR)
        if not len(self.looks):
            return Match(self._flaws.most_common(1)[0][0] if self._flaws else Reason.UNCONFIRMED)
        if self.looks.recognised is None:
            return self.looks.denial()
        reason = Reason.WRONG_PIN if self._wrong_pins else self.obstacle or self._unproven()
        return replace(self.looks.recognised, reason=reason)

    def _unproven(self) -> Reason:
        """What a recognised face has failed to show."""
        if self._other_proof():
            return Reason.UNCONFIRMED if self._seen.live else Reason.NOT_LIVE
        if self._seen.light_pending or self._seen.light_missed:
            return Reason.NO_LIGHT_RESPONSE
        return Reason.CHALLENGE_FAILED
