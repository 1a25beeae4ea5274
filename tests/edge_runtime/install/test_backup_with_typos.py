"""A fault in site.toml holds up neither a backup nor its restore."""

import shutil

import pytest

from edge_runtime import NightgateError
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.install.backup import back_up, restore
from tests.support.cli import nightgate

WORDS = "correct horse battery"


@pytest.fixture
def key(site, tmp_path, monkeypatch):
    """The master key, in a place of the owner's choosing and not in the usual one."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "empty"))
    return shutil.copy(site.store.key_file, tmp_path / "own.key")


@pytest.mark.light
def test_the_commands_work_and_warn(site, tmp_path):
    site.people.add("Al")
    (site.folder / "site.toml").write_text("[door]\nrelay_lin = 3\n")
    (tmp_path / "words").write_text(WORDS)
    words = "--passphrase-file", tmp_path / "words"
    made = nightgate("backup", tmp_path / "backup", "--site", site.folder, *words)
    restored = nightgate("restore", tmp_path / "backup", tmp_path / "new", *words)
    for ran in (made, restored):
        assert ran.status == 0 and "relay_lin" in ran.err
    with SiteStore.for_revocation(tmp_path / "new") as store:
        assert [person.name for person in store.people.all()] == ["Al"]


@pytest.mark.light
def test_the_key_and_every_named_file_survive_a_file_that_is_not_toml(site, tmp_path, caplog):
    shutil.copy(site.store.key_file, key := tmp_path / "own.key")
    (site.folder / "osdp.key").write_text("panel secret")
    (site.folder / "hook").write_text("hook secret")
    (outside := tmp_path / "mqtt").write_text("broker secret")
    text = (
        f'[storage\n# key_file = "old.key"\nkeyfile = "{key}"\n[webhook]\nsecret_file = "hook\n'
        f"[home_assistant]\npasword_file = '{outside}' # typed in haste\n"
    )
    (site.folder / "site.toml").write_text(text)
    with SiteStore.for_revocation(site.folder) as store:
        back_up(store, tmp_path / "backup", WORDS)
    key.unlink()
    outside.unlink()

    restore(tmp_path / "backup", new := tmp_path / "new", WORDS)
    assert (new / "site.toml").read_text() == text
    assert key.read_bytes() == site.store.key.secret
    assert [(new / x).read_text() for x in ("osdp.key", "hook")] == ["panel secret", "hook secret"]
    [kept] = (new / "restored-files").glob("*/*")  # and no second copy of the master key
    assert kept.read_text() == "broker secret"
    assert str(kept) in caplog.text


@pytest.mark.light
@pytest.mark.parametrize(
    "line", ['key_fiel = "{}"', 'key_file "{}"', "key_file = {} # on USB", "key_file = “{}”"]
)
def test_a_typo_in_the_very_line_loses_neither_the_key_nor_a_secret(site, key, tmp_path, line):
    (site.folder / "hook").write_text("hook secret")
    text = f'[storage]\n{line.format(key)}\n[webhook]\nsecret_fle = "hook"\n'
    (site.folder / "site.toml").write_text(text, encoding="utf-8")
    with SiteStore.for_revocation(site.folder) as store:
        back_up(store, tmp_path / "backup", WORDS)
    key.unlink()
    restore(tmp_path / "backup", tmp_path / "new", WORDS)
    assert key.read_bytes() == site.store.key.secret
    assert (tmp_path / "new" / "hook").read_text() == "hook secret"


@pytest.mark.light
def test_a_typo_that_hides_the_key_is_named(site, key):
    (site.folder / "site.toml").write_text(f'[storage]\nmaster = "{key}"\n')
    with pytest.raises(NightgateError, match=r"storage\.master.*master key was not found"):
        SiteStore.for_revocation(site.folder)
