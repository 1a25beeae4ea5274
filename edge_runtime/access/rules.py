"""A site's settings and state, as the questions that the door asks of them."""

from edge_runtime.access import policy
from edge_runtime.access.cards import card_bits
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import lease


class Rules:
    def __init__(self, store: SiteStore) -> None:
        self.config = store.config
        self.clock = store.clock
        self.pace = policy.Pace(store.config.policy)
        self.database = store.database

    def missing_proof(self, colour: bool, driven: bool, answered: bool) -> Reason | None:
        """What a live-looking face still needs. `driven` is whether we drive an illuminator."""
        config = self.config
        if answered or (config.osdp.device and config.osdp.second_factor):
            return None
        if (colour or config.camera.sees_visible) and config.access.guard_against_screens:
            return Reason.NEEDS_SECOND_FACTOR
        return Reason.NO_LIGHT_RESPONSE if driven and not colour else None

    def refusal(self, person: Person, time_sec: float) -> Reason | None:
        now, rules = self.clock.now(), lease.policy_in_force(self.database, self.config.policy)
        if not lease.up_to_date(self.database, now):
            return Reason.OUT_OF_DATE
        if reason := policy.refusal(rules, person, now, lease.locked_down(self.database)):
            return reason
        if self.config.osdp.device and card_bits(person.profile, self.config.osdp) is None:
            return Reason.NO_CARD
        return Reason.COOLDOWN if self.pace.cooling(person, time_sec) else None
