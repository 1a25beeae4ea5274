from dataclasses import replace

from edge_runtime.base.samples import COLLINS
from edge_runtime.gallery.learning import trial
from edge_runtime.gallery.learning.trained_on import read_manifest
from edge_runtime.install.activate import activate
from edge_runtime.install.trial import promote, start_trial
from tests.support.cli import nightgate


def test_a_candidate_scores_beside_the_door_and_one_step_promotes_it(
    site, bundle, enters, seen, tmp_path
):
    site.enroll("Collins", COLLINS)
    person = site.people.find("Collins")
    strict = bundle.manifest.impostors.night.model_copy(update={"floor": 0.999})
    impostors = bundle.manifest.impostors.model_copy(update={"night": strict})
    manifest = bundle.manifest.model_copy(update={"impostors": impostors})
    replace(bundle, manifest=manifest).save(tmp_path / "strict")

    def active_floor():
        return read_manifest(site.folder / "bundle").impostors.night.floor

    start_trial(site.store, tmp_path / "strict")
    enters(person, site.models.embed(*seen, colour=False))
    enters(person, site.models.embed(*seen, colour=True), colour=True)
    found = trial.summary(site.database)
    assert (found.attempts, found.agreed, found.only_active, found.only_candidate) == (2, 1, 1, 0)
    [difference] = found.differences
    assert (difference.active.person_id, difference.candidate.person_id) == (person.id, None)
    assert difference.candidate.margin < 0 < difference.active.margin
    assert active_floor() == 0.46

    promote(site.store)
    assert active_floor() == 0.999
    enters(person, site.models.embed(*seen, colour=False))
    assert trial.summary(site.database).attempts == 0
    activate(site.folder, None)
    assert active_floor() == 0.46
    ran = nightgate("trial", "promote", "--site", site.folder)
    assert ran.status == 1 and "No trial is under way" in ran.err
