from contextlib import closing

from edge_runtime.base.samples import COLLINS
from edge_runtime.door.learner import Learner
from edge_runtime.faces.photos import read_photo
from edge_runtime.install.trial import start_trial
from tests.support.browser import expect, press, toast, visit
from tests.support.bundles import variant
from tests.support.console import MARKUP
from tests.support.learning import CONSENT, observe


def test_a_view_is_confirmed_and_erased_and_a_candidate_promoted_and_rolled_back(
    staffed, url, page, bundle, tmp_path
):
    site = staffed
    site.enroll(MARKUP, COLLINS)
    person = site.people.find(MARKUP)
    site.people.update(person.id, CONSENT)
    never = bundle.manifest.impostors.night.model_copy(update={"floor": 0.999})
    impostors = bundle.manifest.impostors.model_copy(update={"night": never})
    start_trial(site.store, variant(bundle, tmp_path / "candidate", None, impostors=impostors))
    first_bundle = (site.folder / "bundle").resolve()
    picture = read_photo(COLLINS)
    seen = picture, site.models.detector.detect(picture)[0]
    with closing(Learner(site.store, site.recogniser)) as learner:
        observe(site, learner, seen, person, site.models.embed(*seen, False), second_factor=False)

    visit(page, f"{url}/learning", site)
    expect(page.locator("#rates")).to_contain_text("not known yet")
    expect(page.locator("#trial tbody tr")).to_contain_text(f"{MARKUP}")
    expect(page.locator("#trial tbody tr")).to_contain_text("Nobody")
    page.locator("#learners").get_by_role("link", name=MARKUP).click()
    expect(page.locator("#views img")).to_have_js_property("naturalWidth", 256)
    press(page, "Yes, this is them")
    expect(page.locator("#views")).to_contain_text("In the night template")
    assert site.index.learnt.all()
    press(page, "Erase all of these views")
    expect(page.locator("#views")).to_contain_text("holds no view")
    assert not site.index.learnt.any()

    press(page, "Promote the candidate")
    expect(toast(page)).to_contain_text("now the active bundle")
    assert (site.folder / "bundle").resolve() != first_bundle
    press(page, "Go back to the previous bundle")
    expect(toast(page)).to_contain_text("active again")
    assert (site.folder / "bundle").resolve() == first_bundle
