"""What each of a roster's headings means. A column that nobody has explained stops the import."""

from collections.abc import Mapping

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.tables import Table, heading_key
from edge_runtime.store.database import Database

IGNORE = "ignore"
_FACT = "roster columns"
# "ID" alone is not here: it is as often a row's number, which would rename everyone.
_SPELLINGS = {
    "name": "name, full name, person, employee name, display name, visitor name",
    "first_name": "first name, first, given name, given names, forename",
    "middle_name": "middle name, middle names",
    "last_name": "last name, last, surname, family name",
    "photo": "photo, photos, photo file, photo path, image, picture, file, path, file name",
    "groups": "groups, group, access group, access groups",
    "valid_from": "valid from, start date, first day, starts",
    "valid_until": "valid until, valid to, valid till, valid through, end date, last day, ends, "
    "expires, expiry, expiry date, expiration date",
    "status": "status, enabled, active",
    "employee_id": "employee id, employee number, employee no, staff id, staff number, staff no",
    "facility_code": "facility code, facility",
    "card_number": "card number, card, card no",
    "pin": "pin, pin code, door pin",
    "consent_date": "consent date, consent",
    "learning_consent_date": "learning consent date, learning consent",
    IGNORE: "email, email address, phone, phone number, telephone, mobile, job title, "
    "notes, note, comments, comment, remarks",
}
CHOICES = list(_SPELLINGS)
_KNOWN = {heading_key(x): field for field, text in _SPELLINGS.items() for x in text.split(",")}


class UnknownColumns(NightgateError):
    def __init__(self, roster: str, headings: list[str]) -> None:
        listed = ", ".join(f'"{heading}"' for heading in headings)
        super().__init__(
            f"{roster} has columns that could limit someone's access, and are not known: {listed}. "
            f'Say what each holds, as in --column "{headings[0]}=valid_until", or ignore it with '
            f'--column "{headings[0]}={IGNORE}". The choice is remembered.'
        )
        self.headings = headings


class Columns:
    def __init__(self, database: Database, chosen: Mapping[str, str] | None = None) -> None:
        """`chosen` gives a field for each of some headings, over what the site remembers."""
        self._database = database
        self._chosen = {heading_key(x): _choice(field) for x, field in (chosen or {}).items()}
        self._fields = _KNOWN | (database.fact(_FACT) or {}) | self._chosen

    def is_header(self, keys: list[str]) -> bool:
        fields = {self._fields.get(key) for key in keys}
        return "name" in fields or {"first_name", "last_name"} <= fields

    def fields(self, roster: str, table: Table) -> list[str]:
        """One for each column. An empty column needs no meaning, since nothing in it is lost."""
        fields, unknown = [], []
        for index, heading in enumerate(table.headings):
            if not heading_key(heading):
                heading = f"column {index + 1}"
            field = self._fields.get(heading_key(heading))
            if field is None and any(cells[index] for _, cells in table.rows):
                unknown.append(heading)
            fields.append(field or IGNORE)
        if unknown:
            raise UnknownColumns(roster, unknown)
        return fields

    def remember(self, table: Table) -> None:
        """Not the choice for a column with no heading: the next roster may have another there."""
        keys = {heading_key(heading) for heading in table.headings}
        if chosen := {key: field for key, field in self._chosen.items() if key in keys}:
            with self._database.transaction():
                self._database.set_fact(_FACT, (self._database.fact(_FACT) or {}) | chosen)


def _choice(text: str) -> str:
    for field in CHOICES:
        if heading_key(field) == heading_key(text):
            return field
    raise NightgateError(f"A column cannot hold {text!r}. Choose from {', '.join(CHOICES)}.")
