"""Works out what a roster changes, person by person, before anything is changed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.names import employee_key, name_key
from edge_runtime.base.reasons import Reason
from edge_runtime.enrolment.enrol import Enroller
from edge_runtime.enrolment.former_names import FormerNames
from edge_runtime.enrolment.handovers import Handovers, gives_up_a_card
from edge_runtime.enrolment.photo_files import PhotoFile
from edge_runtime.enrolment.portrait import Refused
from edge_runtime.enrolment.reversals import earlier_names, reversal
from edge_runtime.enrolment.roster import Entry, Roster
from edge_runtime.enrolment.step import Step
from edge_runtime.faces.photos import READERS, UnreadableImage, photo_bytes
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.pins import pin_matches
from edge_runtime.gallery.profile import NO_PROFILE


@dataclass(frozen=True)
class Options:
    disable_leavers: bool = False
    confirm: bool = False  # whether to make the changes that would otherwise be held
    different_person: bool = False  # whether to take each duplicate face for a look-alike
    needs_photo: bool = False  # whether to refuse a person for whom no photo is listed
    require_photos: bool = False  # whether to refuse a change whose listed photo was not sent


@dataclass(frozen=True)
class Plan:
    roster: Roster
    options: Options
    steps: list[Step]  # in the roster's order, and then the leavers
    file_tags: dict[str, bytes | None]  # by each photo's path


class Planner:
    def __init__(
        self,
        people: People,
        everyone: Iterable[Person],
        enroller: Callable[[], Enroller],
        judge_photos: Callable[[Plan], object],
    ) -> None:
        """`enroller` is called only to compare faces, so that most plans start no model.

        `judge_photos` refuses each step of a plan that has a bad photo.
        """
        self._people = people
        self._enroller = enroller
        self._judge_photos = judge_photos
        self._everyone = list(everyone)
        self._by_name: dict[str, list[Person]] = defaultdict(list)
        self._by_employee: dict[str, list[Person]] = defaultdict(list)
        for person in self._everyone:
            self._by_name[name_key(person.name)].append(person)
            if employee := employee_key(person.profile.employee_id):
                self._by_employee[employee].append(person)

    def plan(self, roster: Roster, options: Options) -> Plan:
        """Nobody is enabled again by being listed."""
        if options.needs_photo and roster.table and "photo" not in roster.fields:
            raise NightgateError(
                f'{roster.name} has no "photo" column. Add one, or give it to `people sync`.'
            )
        tags = self._file_tags(roster)
        steps = [self._identify(entry) for entry in roster.entries]
        self._refuse_double_claims(steps)
        self._identify_by_former_names(steps, options)
        for step in steps:
            if options.needs_photo and not step.entry.photos and not step.refused:
                step.refuse(f"line {step.entry.lines[0]} has no photo")
            if not step.refused:
                self._check_rename(step, tags)
            if not step.refused:
                self._fill(step, tags, options)
        if options.disable_leavers:
            steps += self._leavers(steps)
        # Whoever is refused keeps their card, so that must be known before it passes to another.
        giving_up = [step for step in steps if step.photos and gives_up_a_card(step)]
        self._judge_photos(Plan(roster, options, giving_up, tags))
        Handovers(self._everyone, steps).settle()
        self._disable_despite_refusals(steps)
        return Plan(roster, options, steps, tags)

    def _file_tags(self, roster: Roster) -> dict[str, bytes | None]:
        def tag(photo: PhotoFile) -> bytes | None:
            if photo.staged:
                return photo.staged.file_tag
            try:
                return self._people.file_tag(photo_bytes(photo.open())) if photo.open else None
            except UnreadableImage:
                return None  # it is refused, with its cause, when it is examined

        photos = {x.path: x for entry in roster.entries if not entry.fault for x in entry.photos}
        with ThreadPoolExecutor(READERS) as pool:
            return dict(zip(photos, pool.map(tag, photos.values()), strict=True))

    def _identify(self, entry: Entry) -> Step:
        """By a real employee id, or else by name. Another id is another person."""
        named = self._by_name.get(name_key(entry.name), [])
        found = named
        if entry.employee:
            found = self._by_employee.get(entry.employee, [])
            if len(found) > 1:  # an earlier release allowed that
                found = [person for person in found if person in named] or found
            found = found or [x for x in named if not employee_key(x.profile.employee_id)]
        person = found[0] if len(found) == 1 else None
        step = Step("keep", entry, person, person.profile if person else NO_PROFILE)
        if entry.fault:
            step.refuse(entry.fault)
        elif len(found) > 1:
            step.refuse("several enrolled people fit; give each an employee id of their own")
        return step

    def _identify_by_former_names(self, steps: list[Step], options: Options) -> None:
        """Only where a photo can prove it, as for any rename, or where the row ends access."""
        listed = {step.person.id for step in steps if step.person}
        former_names = FormerNames(self._people, [x for x in self._everyone if x.id not in listed])
        for step in steps:
            person = None if step.person or step.refused else former_names.bearer(step.entry)
            if person is None or person.id in listed:
                continue
            can_compare = step.entry.photos and person.photos and not options.different_person
            if can_compare or step.entry.enabled is False:
                step.person = person
                step.profile = person.profile
                listed.add(person.id)
            else:
                step.may_mean = person

    def _refuse_double_claims(self, steps: list[Step]) -> None:
        """Such as a column of ids that has slipped by a row, which would trade people's faces."""
        claims: dict[str, list[Step]] = defaultdict(list)
        for step in steps:
            if step.person:
                claims[step.person.id].append(step)
        for rivals in claims.values():
            for step in rivals if len(rivals) > 1 else ():
                if not step.refused:
                    lines = " and ".join(str(rival.entry.lines[0]) for rival in rivals)
                    step.refuse(f"lines {lines} are one enrolled person, under different names")
        for step in steps:
            if step.refused or not step.renames or step.entry.photos:
                continue
            for other in self._by_name.get(name_key(step.entry.name), ()):
                if not any(not claim.renames for claim in claims.get(other.id, ())):
                    step.refuse(
                        f"that employee id is {step.person and step.person.name}'s, and someone "
                        f"else is enrolled as {other.name}; mend the id, or add a photo"
                    )

    def _check_rename(self, step: Step, tags: dict[str, bytes | None]) -> None:
        """A face belongs to one person for good, so a rename's photo must show the same one."""
        person = step.person
        if person is None or not step.renames or not person.photos or not step.entry.photos:
            return
        photo = step.entry.photos[0]  # the others are checked against it as they are enrolled
        if not photo.at_hand:
            step.refuse(f"to rename {person.name}, send {photo.spelled} with the roster")
            step.needs_photo = True
            return
        if tags[photo.path] in self._people.file_tags(person.id):
            return
        enroller = self._enroller()
        try:
            if not enroller.is_face_of(person, photo.portrait(enroller, tags[photo.path])):
                step.person = None
                step.profile = NO_PROFILE
        except Refused as refusal:
            step.refuse(f"{photo.spelled}: {refusal}", refusal.reason)

    def _fill(self, step: Step, tags: dict[str, bytes | None], options: Options) -> None:
        entry, person = step.entry, step.person
        had = step.profile.model_dump(mode="json", include=set(entry.fields))
        step.fields = {key: value for key, value in entry.fields.items() if had[key] != value}
        if employee_key(step.profile.employee_id) == entry.employee:
            step.fields.pop("employee_id", None)
        try:
            step.profile = step.profile.changed(step.fields)
        except NightgateError as error:
            step.refuse(str(error))
            return
        step.disables = entry.enabled is False and (person is None or person.enabled)
        pin_hash = self._people.pin_hash(person.id) if person and entry.pin else None
        step.sets_pin = bool(entry.pin and not (pin_hash and pin_matches(entry.pin, pin_hash)))
        self._choose_photos(step, tags, options)

        if person is None:
            step.action = "add"
            if not options.confirm and self._was_deleted(step):
                message = "they or their photo were erased; confirm it to enrol them again"
                step.refuse(message, Reason.ERASED, held=True)
                return
            if not options.confirm and self._people.tombstones.has_former_name(entry.name):
                message = "someone of this name was renamed; "
                if step.may_mean:
                    message = f"{step.may_mean.name} had this name; mend it in the roster, or "
                step.refuse(message + "confirm it if this is another person", held=True)
                return
        elif not options.confirm and (
            undone := reversal(self._people, person, entry.name, step.profile, step.sets_pin)
        ):
            disables = step.disables
            step.refuse(f"{undone}; confirm it to make the change", held=True)
            if disables:  # a revocation waits for nothing
                step.action = "disable"
                step.disables = True
                step.reason = None
                step.entry = replace(entry, name=person.name)
            return
        elif step.disables:
            step.action = "disable"
        elif step.fields or step.renames or step.sets_pin or any(x.at_hand for x in step.photos):
            step.action = "update"
        unsent = [photo.spelled for photo in step.photos if not photo.at_hand]
        if unsent and options.require_photos and step.action != "keep":
            step.refuse(f"{unsent[0]} did not come with the roster", Reason.UNREADABLE)
            step.needs_photo = True
            return
        self._describe(step)

    def _choose_photos(self, step: Step, tags: dict[str, bytes | None], options: Options) -> None:
        if not step.entry.photos or (step.person and step.disables):
            return  # a missing photo must not keep a leaver enabled
        known = self._people.file_tags(step.person.id) if step.person else set()
        for photo in {photo.path: photo for photo in step.entry.photos}.values():
            if tags[photo.path] in known:
                continue
            if not options.confirm and self._people.tombstones.has_file(tags[photo.path]):
                step.erased_photos.append(photo)
            else:
                step.photos.append(photo)

    def _was_deleted(self, step: Step) -> bool:
        deleted = self._people.tombstones.has_person(step.entry.name, step.entry.employee)
        return deleted or bool(step.erased_photos)

    def _describe(self, step: Step) -> None:
        if step.person and step.renames:
            step.notes.append(f"was {step.person.name}")
        if step.disables:
            step.notes.append("inactive in the roster")
        elif step.person and not step.person.enabled:
            step.notes.append("stays disabled")
        if step.sets_pin:
            step.notes.append("gets a new PIN")
        step.notes += [f"{x.spelled} was erased, and stays out" for x in step.erased_photos]

    def _disable_despite_refusals(self, steps: list[Step]) -> None:
        """A row that surely names someone, and calls them inactive, disables them in any case."""
        claims = Counter(step.person.id for step in steps if step.person)
        for step in steps:
            person = step.person
            if not (step.refused and step.entry.enabled is False and person and person.enabled):
                continue
            names = {name_key(person.name), *earlier_names(self._people.history(person.id))}
            if claims[person.id] == 1 and name_key(step.entry.name) in names:
                step.disables = True
                step.entry = replace(step.entry, name=person.name)  # it renames nobody
                step.notes.append("as they are inactive, the roster still disables them")

    def _leavers(self, steps: list[Step]) -> list[Step]:
        """Whoever a refused row may mean is left as they are."""
        listed = {step.person.id for step in steps if step.person}
        for step in steps:
            if step.refused and step.person is None and step.entry.employee:
                listed.update(x.id for x in self._by_employee.get(step.entry.employee, ()))
            elif step.refused and (step.person is None or step.renames):
                listed.update(x.id for x in self._by_name.get(name_key(step.entry.name), ()))
        leavers = [x for x in self._everyone if x.enabled and x.id not in listed]
        return [
            Step("disable", Entry(x.name), x, x.profile, disables=True, notes=["not in the roster"])
            for x in sorted(leavers, key=lambda person: name_key(person.name))
        ]
