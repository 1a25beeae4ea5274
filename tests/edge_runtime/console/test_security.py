import re
import socket

from edge_runtime.console import logins, pages
from edge_runtime.console.app import routers_in
from edge_runtime.console.state import ConsoleState
from edge_runtime.store import accounts
from tests.support.cli import nightgate
from tests.support.console import PASSWORD, client, console_thread

# Stated apart from the routes' own marks. Whatever is not here is for administrators.
FOR_ANYONE = {"POST /api/session", "POST /api/claim"}
FOR_VIEWERS = {
    *("DELETE /api/session", "PUT /api/session/password", "GET /api/openapi.json"),
    *("GET /api/people", "GET /api/people/{person_id}", "GET /api/doors", "GET /api/doors/{door}"),
    *("GET /api/doors/{door}/preview", "GET /api/doors/{door}/timings"),
    *("GET /api/events", "GET /api/events.csv", "GET /api/events/stream"),
    *(
        "GET /api/groups",
        "GET /api/leaving-doors",
        "GET /api/calendar",
        "GET /api/calendar/regions",
    ),
    *("GET /forms/version", "GET /forms/doors/{door}/preview"),
}
FOR_GUARDS = FOR_VIEWERS | {
    "POST /api/doors/{door}/unlock",
    "PUT /api/doors/{door}/lockdown",
    "PUT /api/lockdown",
}


def log_in(browser, name="ada", password=PASSWORD):
    return browser.post("/api/session", json={"name": name, "password": password})


def csrf(browser):
    return {"X-CSRF-Token": re.search(r'data-csrf="(\w+)"', browser.get("/").text)[1]}


def test_no_route_works_without_its_role(url, staffed, admin, nobody):
    described = admin.get("/api/openapi.json").json()["paths"]
    routes = {f"{verb.upper()} {path}" for path, verbs in described.items() for verb in verbs}
    for each in routers_in(pages):
        routes |= {
            f"{verb} {x.path}" for x in each.routes for verb in x.methods if "/forms/" in x.path
        }
    assert routes > FOR_ANYONE | FOR_GUARDS
    with client(url) as cookie_only:
        log_in(cookie_only)
        for route in sorted(routes - FOR_ANYONE):
            method, path = re.sub(r"\{\w+\}", "x", route).split()
            path += "?seconds=0" * path.endswith("stream")
            assert nobody.request(method, path).status_code == 401, route
            wrong = {"Authorization": "Bearer ng_wrong"}
            assert nobody.request(method, path, headers=wrong).status_code == 401, route
            roles = ("vic", route in FOR_VIEWERS), ("gus", route in FOR_GUARDS), ("ada", True)
            for user, allowed in roles:
                token = {"Authorization": f"Bearer {staffed.store.accounts.issue(user, 'test')[1]}"}
                status = nobody.request(method, path, headers=token).status_code
                assert status not in (401, 403, 500) if allowed else status == 403, route
            if method != "GET":
                assert cookie_only.request(method, path).status_code == 403, route


def test_pages_need_their_role_too(admin, viewer, nobody, enrolled):
    person = f"/people/{enrolled.people.find('Collins').id}"
    for path in ("/", "/people", person, "/events", "/doors", "/doors/Main door", "/users"):
        assert nobody.get(path).headers["location"].partition("?")[0] == "/login"
        assert viewer.get(path).status_code == admin.get(path).status_code == 200
    for path in ("/roster", "/enrol", "/audit", "/settings/door", "/setup/camera"):
        assert [x.get(path).status_code for x in (nobody, viewer, admin)] == [303, 403, 200]
    # As a whole word, since a page's random hex tokens can hold these letters.
    listed = [bool(re.search(r"\bada\b", x.get("/users").text)) for x in (admin, viewer)]
    assert listed == [True, False]


def test_a_guard_cannot_lift_a_lockdown_and_a_new_role_holds_at_once(url, staffed, admin):
    with client(url, staffed, "gus") as guard:
        for path in ("/api/lockdown", f"/api/doors/{staffed.id}/lockdown"):
            assert [guard.put(path, json={"on": on}).status_code for on in (True, False)] == [
                204,
                403,
            ]
        assert staffed.lockdown
        assert admin.put("/api/users/ada/role", json={"role": "viewer"}).status_code == 400
        admin.put("/api/users/gus/role", json={"role": "viewer"})
        assert guard.put("/api/lockdown", json={"on": True}).status_code == 403
    assert admin.get("/api/audit?kind=role_set").json()[0]["changes"] == {
        "role": ["guard", "viewer"]
    }


def test_a_session_needs_its_own_csrf_token_and_ends(url, nobody, monkeypatch):
    cookie = log_in(nobody, " ADA ").headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=strict" in cookie
    with client(url) as other:
        log_in(other)
        own, foreign = csrf(nobody), csrf(other)

        def lock(headers):
            return nobody.put("/api/lockdown", json={"on": True}, headers=headers).status_code

        assert [lock(foreign), lock(own | {"Sec-Fetch-Site": "same-site"}), lock(own)] == [
            403,
            403,
            204,
        ]
        kept = dict(nobody.cookies)
        nobody.delete("/api/session", headers=own)
        nobody.cookies = kept
        assert [x.get("/api/doors").status_code for x in (nobody, other)] == [401, 200]
        monkeypatch.setattr(accounts, "SESSION_SEC", 1e-6)
        log_in(other)
        assert other.get("/api/doors").status_code == 401


def test_tokens_and_sessions_are_revocable_and_no_secret_is_stored(staffed, admin, viewer, nobody):
    issued = admin.post("/api/tokens", json={"user": "vic", "label": "lobby"}).json()
    bearer = {"Authorization": f"Bearer {issued['token']}"}
    assert nobody.get("/api/doors", headers=bearer).status_code == 200
    stored = b"".join(file.read_bytes() for file in staffed.folder.glob("site.db*"))
    assert PASSWORD.encode() not in stored and issued["token"].encode() not in stored
    with nobody.stream("GET", "/api/events/stream", headers=bearer) as stream:
        admin.delete(f"/api/tokens/{issued['id']}")
        assert b"data" not in stream.read()  # it ends
    assert nobody.get("/api/doors", headers=bearer).status_code == 401

    log_in(nobody, "vic")
    assert admin.put("/api/users/vic/password", json={"password": "short"}).status_code == 400
    admin.put("/api/users/vic/password", json={"password": "another long one"})
    assert nobody.get("/api/doors").status_code == log_in(nobody, "vic").status_code == 401
    assert admin.delete("/api/users/ada").status_code == 400
    admin.delete("/api/users/vic")
    assert viewer.get("/api/doors").status_code == 401


def test_guessing_is_limited_for_that_user_alone_and_recorded(nobody, admin, monkeypatch):
    monkeypatch.setattr(logins, "PER_USER_AND_ADDRESS", 2)
    guesses = [log_in(nobody, name, "wrong").status_code for name in ("vic", "my secret", "VIC")]
    assert [*guesses, log_in(nobody, "vic").status_code] == [401, 401, 401, 429]
    assert log_in(nobody, "gus").status_code == 204
    failed = admin.get("/api/audit?kind=login_failed").json()
    assert [each["author"] for each in failed] == ["vic", "an unknown name", "vic"]
    monkeypatch.setattr(logins, "WINDOW_SEC", 0)
    assert log_in(nobody, "vic").status_code == 204


def test_a_large_upload_is_refused_before_it_is_sent(url, admin):
    def status(path, *headers):
        with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), 30) as wire:
            wire.sendall(
                "\r\n".join([f"POST {path} HTTP/1.1", "Host: x", *headers, "\r\n"]).encode()
            )
            return int(wire.recv(100).split()[1])

    token = f"Authorization: {admin.headers['Authorization']}"
    assert status("/api/enrolments", token, "Content-Length: 50000001") == 413
    assert status("/api/enrolments", token, "Transfer-Encoding: chunked") == 411
    assert status("/api/enrolments", "Content-Length: 40000000") == 401
    assert status("/api/session", "Content-Length: 200000") == 413


def test_there_is_no_network_without_tls(site, tmp_path):
    serve = ("serve", "--port", 0, "--site", site.folder)
    nightgate(*serve, "--host", "0.0.0.0").failed_with("--certificate")
    (pem := tmp_path / "tls.pem").write_text("not one")
    nightgate(*serve, "--certificate", pem).failed_with("PEM")


def test_a_site_that_has_had_an_administrator_cannot_be_claimed(site):
    with console_thread(site) as url, client(url) as nobody:
        assert "This site is new" in nobody.get("/login").text
        assert nobody.get("/claim/guess").status_code == 403
    site.store.accounts.add("ada", "admin", PASSWORD)
    site.database.execute("UPDATE users SET password = NULL")  # as after a restore
    assert ConsoleState(site).claim_secret is None
    nightgate("serve", "--port", 0, "--site", site.folder).failed_with("users password")
