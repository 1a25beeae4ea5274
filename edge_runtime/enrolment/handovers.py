"""Keeps cards and employee ids unique while a roster passes them from one person to another."""

from collections import defaultdict
from collections.abc import Iterator

from edge_runtime.base.names import employee_key
from edge_runtime.enrolment.step import Step
from edge_runtime.gallery.person import Person

_CARD_FIELDS = ("facility_code", "card_number")
_SPOKEN = {"card_number": "card", "employee_id": "employee id"}


class Handovers:
    def __init__(self, everyone: list[Person], steps: list[Step]) -> None:
        self._step_of = {step.person.id: step for step in steps if step.person}
        self._takers = [step for step in steps if step.fields.keys() & {*_CARD_FIELDS, *_SPOKEN}]
        self._by_card: dict[int | None, list[Person]] = defaultdict(list)
        self._by_employee: dict[str | None, list[Person]] = defaultdict(list)
        for person in everyone if self._takers else ():
            if person.profile.card_number is not None:
                self._by_card[person.profile.card_number].append(person)
            if employee := employee_key(person.profile.employee_id):
                self._by_employee[employee].append(person)

    def settle(self) -> None:
        """Fills in each step's `takes`, or refuses it."""
        self._refuse_cards_given_twice()
        waiting = list(self._takers)
        depending: dict[str, list[Step]] = defaultdict(list)  # by whom they take from
        while waiting:
            step = waiting.pop()
            if not step.refused:
                self._take(step)
                for holder in step.takes.values():
                    depending[holder.id].append(step)
            if step.refused and step.person:
                # They keep their card after all, which refuses whoever was to have it.
                waiting += depending.pop(step.person.id, ())
        for step in self._takers:
            if not step.refused:
                step.notes += [f"takes {x.name}'s {_SPOKEN[key]}" for key, x in step.takes.items()]

    def _refuse_cards_given_twice(self) -> None:
        by_card: dict[int, list[Step]] = defaultdict(list)
        for step in self._takers:
            if step.profile.card_number is not None and step.fields.keys() & _CARD_FIELDS:
                by_card[step.profile.card_number].append(step)
        for rivals in by_card.values():
            for step in [step for step in rivals if _shares_card(step, rivals)]:
                step.refuse("the roster gives that card to someone else too")

    def _take(self, step: Step) -> None:
        for key, holder in list(self._holders(step)):
            if holder is step.person:
                continue
            if not self._gives_up(holder, key, step):
                step.refuse(f"that {_SPOKEN[key]} is {holder.name}'s, who is someone else")
                return
            step.takes[key] = holder

    def _holders(self, step: Step) -> Iterator[tuple[str, Person]]:
        if step.fields.keys() & _CARD_FIELDS:
            for holder in self._by_card.get(step.profile.card_number, ()):
                if holder.profile.shares_card(step.profile):
                    yield "card_number", holder
        if "employee_id" in step.fields:
            for holder in self._by_employee.get(step.entry.employee, ()):
                yield "employee_id", holder

    def _gives_up(self, holder: Person, key: str, taker: Step) -> bool:
        own = self._step_of.get(holder.id)
        if own is None:
            return not holder.enabled
        if own.is_leaver:
            return True
        return key == "card_number" and not own.profile.shares_card(taker.profile)


def gives_up_a_card(step: Step) -> bool:
    if step.person is None or step.person.profile.card_number is None:
        return False
    return bool(step.fields.keys() & _CARD_FIELDS)


def _shares_card(step: Step, rivals: list[Step]) -> bool:
    return any(other is not step and other.profile.shares_card(step.profile) for other in rivals)
