import re
import socket
import ssl

from edge_runtime.console import logins
from edge_runtime.fleet.authority import Authority
from edge_runtime.store import accounts
from scripts.processes import console_process
from tests.support.cli import nightgate
from tests.support.console import PASSWORD, client

# Stated apart from the routes' own marks. Whatever is not here is for administrators.
FOR_ANYONE = {"POST /api/session"}
FOR_VIEWERS = {
    *("DELETE /api/session", "PUT /api/session/password", "GET /api/openapi.json"),
    *("GET /api/people", "GET /api/people/{person_id}", "GET /api/doors", "GET /api/doors/{door}"),
    *("GET /api/doors/{door}/preview", "GET /api/doors/{door}/timings"),
    *("GET /api/events", "GET /api/events.csv", "GET /api/events/stream"),
}


def log_in(browser, name="ada", password=PASSWORD):
    return browser.post("/api/session", json={"name": name, "password": password})


def csrf(browser):
    return {"X-CSRF-Token": re.search(r'name="csrf" content="(\w+)"', browser.get("/").text)[1]}


def test_no_route_works_without_its_role(url, staffed, admin, nobody):
    described = admin.get("/api/openapi.json").json()["paths"]
    routes = {f"{verb.upper()} {path}" for path, verbs in described.items() for verb in verbs}
    assert routes > FOR_ANYONE | FOR_VIEWERS
    with client(url) as cookie_only:
        log_in(cookie_only)
        for route in routes - FOR_ANYONE:
            method, path = re.sub(r"\{\w+\}", "x", route).split()
            path += "?seconds=0" * path.endswith("stream")
            assert nobody.request(method, path).status_code == 401, route
            wrong = {"Authorization": "Bearer ng_wrong"}
            assert nobody.request(method, path, headers=wrong).status_code == 401, route
            for user, allowed in (("vic", route in FOR_VIEWERS), ("ada", True)):
                with client(url, staffed, user) as each:
                    status = each.request(method, path).status_code
                assert status not in (401, 403, 500) if allowed else status == 403, route
            if method != "GET":
                assert cookie_only.request(method, path).status_code == 403, route


def test_pages_need_their_role_too(admin, viewer, nobody, enrolled):
    person = f"/people/{enrolled.people.find('Collins').id}"
    for path in ("/", "/people", person, "/events", "/doors", "/doors/Main door", "/users"):
        assert nobody.get(path).headers["location"] == "/login"
        assert viewer.get(path).status_code == admin.get(path).status_code == 200
    for path in ("/roster", "/audit"):
        assert [x.get(path).status_code for x in (nobody, viewer, admin)] == [303, 403, 200]
    assert "ada" not in viewer.get("/users").text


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


def test_guessing_is_limited(nobody, monkeypatch):
    monkeypatch.setattr(logins, "PER_ADDRESS", 3)
    guesses = [log_in(nobody, name, "wrong").status_code for name in ("ada", "nobody", "", "ada")]
    assert [*guesses, log_in(nobody).status_code] == [401, 401, 401, 429, 429]
    monkeypatch.setattr(logins, "WINDOW_SEC", 0)
    assert log_in(nobody).status_code == 204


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


def test_there_is_no_default_login_and_no_network_without_tls(site, tmp_path):
    serve = ("serve", "--port", 0, "--site", site.folder)
    nightgate(*serve).failed_with("users add")
    site.store.accounts.add("ada", "admin", PASSWORD)
    nightgate(*serve, "--host", "0.0.0.0").failed_with("--certificate")
    (pem := tmp_path / "tls.pem").write_text("not one")
    nightgate(*serve, "--certificate", pem).failed_with("PEM")
    pem.write_text((authority := Authority(site.store.key)).for_broker("127.0.0.1"))
    trust = ssl.create_default_context(cadata=authority.certificate())
    with (
        console_process(site.folder, "--certificate", pem) as url,
        client(url, verify=trust) as tls,
    ):
        assert "secure" in log_in(tls).headers["set-cookie"].lower()
