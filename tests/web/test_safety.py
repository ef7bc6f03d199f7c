"""Nothing without the password, nothing from another site, and text that stays text."""

import io
import os
import socket
import stat

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lpedge.cli import main
from lpedge.store import Entry
from lpedge.web import password, sessions
from lpedge.web.guard import COOKIE
from lpedge.web.pages.importing import LARGEST_REQUEST
from tests.store.support import Box as Log
from tests.store.support import event, noise
from tests.web.support import PASSWORD, Visitor, mistakes, value_of, words

MARKUP = '"><script>alert(1)</script>'


def routes(visitor, method):
    rules = visitor.app.url_map.iter_rules()
    return [
        rule.rule.replace("<passage>", "p0")
        for rule in rules
        if method in rule.methods and rule.endpoint not in ("static", "account.login")
    ]


def sign_in(visitor, text, query=""):
    return visitor.client.post(f"/login{query}", data={"password": text})


def test_every_address_leads_a_stranger_to_the_door(box, stranger):
    assert len(routes(stranger, "GET")) > 15
    for method in ("GET", "POST"):
        for path in [*routes(stranger, method), "/nowhere"]:
            response = stranger.client.open(path, method=method, data={"plate": "NEW1"})
            assert (response.status_code, response.location.partition("?")[0]) == (303, "/login"), path
    assert stranger.client.get("/aim/live", headers={"X-Requested-With": "fetch"}).status_code == 401
    assert "armed" not in stranger.get("/login").text.lower()
    assert box.plates.find("NEW1") == []


@pytest.mark.parametrize("spoil", [lambda path: path.unlink(), lambda path: path.write_text("")])
def test_nothing_is_served_until_there_is_a_password(box, manager, spoil):
    spoil(box.state_dir / password.FILE_NAME)
    for response in (manager.get("/plates"), manager.get("/login"), sign_in(manager, "")):
        assert response.status_code == 503 and "lpedge web set-password" in response.text


def test_the_command_stores_only_a_hash_and_signs_everyone_out(box, manager):
    def set_password(*options, typed):
        return CliRunner().invoke(main, ["web", "set-password", *options, "--config", str(box.path)], input=typed)

    assert "8 to 200 characters" in set_password("--stdin", typed="short\n").output
    assert manager.get("/plates").request.path == "/plates"
    assert set_password("--stdin", typed="caf\N{LATIN SMALL LETTER E WITH ACUTE} au lait\r\n").exit_code == 0
    file = box.state_dir / password.FILE_NAME
    assert file.read_text().startswith("scrypt:") and "lait" not in file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o640
    assert manager.get("/plates").request.path == "/login"
    assert sign_in(manager, "cafe\N{COMBINING ACUTE ACCENT} au lait").status_code == 303
    assert set_password(typed="asked twice\nasked twice\n").exit_code == 0
    assert sign_in(manager, "asked twice").status_code == 303


def test_a_power_cut_cannot_bring_the_old_password_back(tmp_path, monkeypatch):
    synced, file = [], tmp_path / password.FILE_NAME
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, file.exists())))
    password.Password(tmp_path).set(PASSWORD)
    assert synced == [(file.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_changing_the_password_on_the_page_needs_the_old_one(box, manager):
    other = Visitor(box, manager.app).signed_in()
    for current, new, again, field in (
        ("wrong", "a new one", "a new one", "current"),
        (PASSWORD, "a new one", "another", "again"),
        (PASSWORD, "new", "new", "new"),
    ):
        assert list(mistakes(manager.post("/password", current=current, new=new, again=again))) == [field]
    assert "is changed" in manager.post("/password", current=PASSWORD, new="a new one", again="a new one").text
    assert other.get("/plates").request.path == "/login"


def test_after_five_wrong_passwords_even_the_right_one_waits(box, stranger):
    assert [sign_in(stranger, "guess").status_code for _ in range(6)] == [403] * 5 + [429]
    assert mistakes(sign_in(stranger, PASSWORD)) == {"password": "Too many wrong passwords. Try again in 5 min."}
    assert sign_in(Visitor(box, stranger.app, "192.0.2.8"), PASSWORD).status_code == 303


def test_changing_address_buys_few_guesses_and_locks_out_no_known_device():
    now = [0.0]
    throttle = sessions.Throttle(lambda: now[0])
    throttle.record("office", right=True)
    for number in range(sessions.ALL_GUESSES):
        assert throttle.wait_s(f"device {number // 5}") == 0
        throttle.record(f"device {number // 5}", right=False)
    assert (throttle.wait_s("new"), throttle.wait_s("office")) == (3600, 0)
    now[0] = 3600
    assert throttle.wait_s("new") == throttle.wait_s("device 0") == 0


def test_a_session_lapses():
    now = [0.0]
    all_sessions = sessions.Sessions(lambda: now[0])
    session = all_sessions.begin("hash")
    assert all_sessions.find(session.key, "hash") is session
    now[0] = sessions.SESSION_S
    assert all_sessions.find(session.key, "hash") is None


def test_signing_out_spoils_a_copy_of_the_cookie(manager):
    cookie = manager.client.get_cookie(COOKIE)
    assert cookie.http_only and cookie.same_site == "Lax"
    manager.post("/logout")
    manager.client.set_cookie(COOKIE, cookie.value)
    assert manager.get("/plates").request.path == "/login"


@pytest.mark.parametrize("destination", ["//example.org", "/%5Cexample.org", "https://example.org", "/%09/example.org"])
def test_signing_in_never_leads_to_another_site(stranger, destination):
    assert sign_in(stranger, PASSWORD, f"?next={destination}").location == "/"


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://example.org"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_a_request_from_another_site_is_refused_even_with_the_token(box, manager, headers):
    form = {"token": manager.token, "plate": "NEW1", "password": PASSWORD}
    for path in [*routes(manager, "POST"), "/login"]:
        assert manager.client.post(path, data=form, headers=headers).status_code == 403, path
    assert box.plates.find("NEW1") == []
    manager.client.post("/passages/allow", data=form, headers={"Origin": "http://localhost"})
    assert box.plates.find("NEW1")


def test_a_form_without_its_token_does_nothing(box, manager):
    for path in routes(manager, "POST"):
        assert "out of date" in manager.post(path, token="é", plate="NEW1").text, path
    assert box.plates.find("NEW1") == []


def test_an_entry_typed_while_the_session_lapsed_comes_back_after_signing_in(box, stranger):
    door = stranger.post("/plates/entry", plate="NEW1", label="Dr & Mrs Zoë", valid_until="2099-01-02")
    form = stranger.get(sign_in(stranger, PASSWORD, f"?{door.request.query_string.decode()}").location)
    assert [value_of(name, form) for name in ("plate", "label", "valid_until")] == [
        "NEW1",
        "Dr & Mrs Zoë",
        "2099-01-02",
    ]
    assert box.plates.find("NEW1") == []


def test_large_requests_are_refused_by_their_size(manager):
    response = manager.post("/plates/entry", label="x" * 40_000)
    assert response.status_code == 413 and "32 kB" in response.text
    claimed = {"CONTENT_LENGTH": str(LARGEST_REQUEST + 1)}
    assert manager.client.post("/plates/import", data={"a": "b"}, environ_overrides=claimed).status_code == 413


def test_text_stays_text_on_every_page(box, manager):
    box.plates.add([Entry("AB12CDE", label=MARKUP)], origin=MARKUP)
    with Log(box.state_dir) as writer:
        writer.event(event(0, entry="AB12CDE", label=MARKUP), noise())
        writer.output("e0", MARKUP, "failed", MARKUP)
        writer.note("fault", MARKUP, origin=MARKUP)
    sheet = io.BytesIO(f"plate|label|x{MARKUP}\nNEW1|x{MARKUP}|\n".encode())
    for response in (
        manager.get("/passages"),
        manager.get("/passages", plate=MARKUP),
        manager.get("/plates", q=MARKUP),
        manager.get("/plates/changes"),
        manager.get("/plates/entry", was="AB12CDE", kind="allow"),
        manager.get("/plates/remove", plate="AB12CDE", kind="allow"),
        manager.post("/plates/entry", plate=MARKUP, hours=MARKUP, was=MARKUP),
        manager.post("/plates/import", file=(sheet, "<script>alert(1).csv")),
    ):
        assert "&lt;script&gt;alert" in response.text and "<script>alert" not in response.text
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert response.headers["Cache-Control"] == "no-store"


def test_no_page_shows_the_camera_s_or_the_broker_s_password(box, manager, caplog):
    caplog.set_level("INFO")
    deaf = box.enter_context(socket.socket())
    deaf.bind(("127.0.0.1", 0))  # and never listens
    host = "{}:{}".format(*deaf.getsockname())
    box.configure(
        camera={"source": f"rtsp://viewer:hunter2@{host}/stream?password=hunter2"},
        mqtt={"url": f"mqtt://gate:hunter2@{host}"},
    )
    with box.in_thread(plugged_in=False):
        box.wait_for_problem("camera")
        box.wait_for_problem("output mqtt")
        box.log("fault", at_least=2)
        pages = {path: manager.get(path) for path in routes(manager, "GET")}
    assert f"camera rtsp://{host}" in words(pages["/passages"]).lower()
    assert "cannot connect" in words(pages["/health"])
    assert "rtsp://" in caplog.text and "hunter2" not in caplog.text
    assert [path for path, response in pages.items() if b"hunter2" in response.data] == []


_NAMES = "plate q kind was after show since until label valid_from valid_until_time hours time upload ticket next"
_TEXTS = st.text(max_size=12) | st.sampled_from(
    ["AB12CDE", "allow", "*", "nan 1", "9999-12-31", "1e999", "25:00", "\0"]
)


@settings(derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck))
@given(st.data(), st.dictionaries(st.sampled_from(_NAMES.split()), _TEXTS))
def test_no_input_makes_a_page_fail(manager, data, fields):
    method = data.draw(st.sampled_from(["GET", "POST"]))
    path = data.draw(
        st.sampled_from([path for path in routes(manager, method) if path not in ("/logout", "/aim/lane")])
    )
    response = manager.client.open(path, method=method, query_string=fields, data=fields | {"token": manager.token})
    assert response.status_code < 500
