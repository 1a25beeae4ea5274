import os
import time

import pytest

from edge_runtime import NightgateError, Site
from edge_runtime.base.samples import COLLINS
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.install import sealed_file
from edge_runtime.install.backup import back_up, restore
from edge_runtime.settings.file import change_settings
from edge_runtime.store import hold
from tests.support.cli import nightgate
from tests.support.storage import killed_at

pytestmark = pytest.mark.light
WORDS = "correct horse battery"


@pytest.fixture
def words(tmp_path):
    (tmp_path / "words").write_text(f"{WORDS}\r\n")
    return "--passphrase-file", tmp_path / "words"


def test_a_backup_restores_on_another_machine_and_shows_nothing(
    enrolled, tmp_path, monkeypatch, words
):
    enrolled.events.append("deny", "unknown", None, {})
    (enrolled.folder / "osdp.key").write_text("panel secret")
    (enrolled.folder / "secrets").mkdir()
    (enrolled.folder / "secrets/hook").write_text("hook secret")
    (outside := tmp_path / "mqtt").write_text("broker secret")
    named = {"webhook": {"secret_file": "secrets/hook"}}
    named["home_assistant"] = {"password_file": str(outside)}
    enrolled.store.config = change_settings(enrolled.folder / "site.toml", named)
    back_up(enrolled, file := tmp_path / "backup", WORDS)
    content = file.read_bytes()
    assert not any(x in content for x in (b"CREATE", b"panel secret", enrolled.store.key.secret))

    outside.unlink()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "elsewhere"))
    with pytest.raises(NightgateError, match="passphrase is wrong"):
        restore(file, tmp_path / "new", "wrong horse battery")
    with pytest.raises(NightgateError, match="not an empty folder"):
        restore(file, enrolled.folder, WORDS)
    ran = nightgate("restore", file, tmp_path / "new", *words)
    assert ran.status == 0 and "nightgate confirm" in ran.err
    with Site(tmp_path / "new") as site:
        assert (site.identify(COLLINS)[0].person, site.store.verify()) == ("Collins", 1)
        config = site.config
        files = (
            config.osdp.key_file,
            config.webhook.secret_file,
            config.home_assistant.password_file,
        )
        secrets = [site.store.path(name).read_text() for name in files]
        assert secrets == ["panel secret", "hook secret", "broker secret"]
    assert not outside.exists()
    files = [path for path in (tmp_path / "new").rglob("*") if path.is_file()]
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "new", file, *files)} == {0}


def test_a_restored_site_is_held_until_an_operator_has_seen_the_backups_age(
    site, tmp_path, monkeypatch
):
    ann, three_days_ago = site.people.add("Ann"), time.time() - 3.1 * 86400
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: three_days_ago)
        back_up(site, tmp_path / "backup", WORDS)
    site.people.set_enabled(ann, False)
    site.folder.rename(tmp_path / "broken")
    restore(tmp_path / "backup", site.folder, WORDS)
    site.people.add("Bob")  # a door that still runs in the renamed folder
    with SiteStore(site.folder) as store:
        assert hold.current(store.database) == hold.Hold("restored", three_days_ago)
        ran = nightgate("confirm", "--site", site.folder, input="y\n")
        assert ran.status == 0 and "3 days ago" in ran.err
        for name in "CDEF":
            site.people.add(name)
        assert (hold.current(store.database), store.verify()) == (None, 0)


def test_a_killed_restore_is_no_site_and_a_retry_clears_only_its_own_files(site, tmp_path, words):
    site.people.add("Ann")
    back_up(site, file := tmp_path / "backup", WORDS)
    folder = tmp_path / "new"
    killed_at("edge_runtime.install.backup:after_restore", "restore", file, folder, *words)
    with pytest.raises(NightgateError, match="did not finish"):
        Site(folder)
    (folder / "notes.txt").touch()
    with pytest.raises(NightgateError, match="not an empty folder"):
        restore(file, folder, WORDS)
    (folder / "notes.txt").unlink()
    restore(file, folder, WORDS)
    with SiteStore(folder) as store:
        assert store.people.find("Ann") and hold.current(store.database).cause == "restored"


def test_a_killed_backup_leaves_nothing(site, tmp_path, words):
    (out := tmp_path / "out").mkdir()
    killed_at(
        "edge_runtime.install.backup:write_dump",
        *("backup", out / "backup", "--site", site.folder, *words),
        env=os.environ | {"TMPDIR": str(out)},
    )
    assert list(out.iterdir()) == []


def test_a_sealed_file_reads_from_any_place_and_refuses_any_damage(tmp_path, monkeypatch):
    monkeypatch.setattr(sealed_file, "_SCRYPT_COST", 2)
    monkeypatch.setattr(sealed_file, "_PIECE_BYTES", 50)
    content = os.urandom(5000)
    with sealed_file.sealing(file := tmp_path / "sealed", WORDS) as plain:
        plain.write(content)
    with sealed_file.unsealed(file, WORDS) as plain:
        for start in (4999, 0, 4097, 15, 16, 5000):
            plain.seek(start)
            assert plain.read(333) == content[start : start + 333]
    whole = file.read_bytes()
    flipped = whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]
    for damaged, cause in (
        (flipped, "damaged"),
        (whole[:-1], "damaged"),
        (whole[:25], "damaged"),
        (b"", "not a backup"),
        (whole.replace(b"backup 2", b"backup 3"), "Upgrade"),
    ):
        file.write_bytes(damaged)
        with pytest.raises(NightgateError, match=cause), sealed_file.unsealed(file, WORDS):
            pass
