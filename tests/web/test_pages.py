"""What each page does, through Flask's test client."""

import io
import json
import re
import time
import typing
import zipfile
from datetime import datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

from lpedge.cli import main
from lpedge.records import Decision
from lpedge.store import Entry
from lpedge.web import live, wording
from tests.outputs.helpers import wait_until
from tests.service.puppet import PuppetTime
from tests.service.tags import FIRST, LISTED, STRANGER
from tests.store.support import Box as Log
from tests.store.support import event, noise
from tests.web.support import PASSWORD, mistakes, value_of, words

ENTRY = {
    "plate": "new 1",
    "kind": "allow",
    "label": "Cleaner",
    "valid_from": "2099-03-01",
    "valid_from_time": "08:30",
    "valid_until": "2099-03-31",
    "valid_until_time": "",
    "hours": "weekdays 7-19",
}
SAVED = "NEW1", "allow", "Cleaner", "2099-03-01 08:30", "2099-03-31", "Mon-Fri 07:00-19:00"


def plates_on(response):
    return re.findall(r'class="plate">(\w+)', response.text)


def next_page(response):
    return re.search(r'rel="next" href="([^"]+)"', response.text)[1].replace("&amp;", "&")


def upload(manager, text, **options):
    return manager.post("/plates/import", file=(io.BytesIO(text.encode()), "list.csv"), **options)


def test_an_entry_is_saved_recorded_and_comes_back_unchanged_from_its_own_form(box, manager):
    assert plates_on(manager.post("/plates/entry", **ENTRY)) == ["NEW1"]
    form = manager.get("/plates/entry", was="NEW1", kind="allow")
    manager.post("/plates/entry", **{name: value_of(name, form) for name in [*ENTRY, "was"]})
    assert [entry.as_text() for entry in box.plates.find("NEW1")] == [SAVED]
    change = box.plates.changes().items[0]
    assert (change.action, change.origin, change.time) == ("added", "web:192.0.2.7", pytest.approx(time.time(), abs=60))


@pytest.mark.parametrize(
    ("typed", "complaints"),
    [
        ({"plate": "A!", "hours": "9-5", "label": "x" * 201}, {"plate": "'!'", "hours": "afternoon", "label": "200"}),
        ({"plate": ""}, {"plate": "empty"}),
        ({"valid_until": "2099-02-01"}, {"valid_until": "before it starts"}),
        ({"valid_from": ""}, {"valid_from": "a day as well"}),
        ({"plate": FIRST.lower()}, {"plate": "already"}),
    ],
)
def test_each_mistake_stands_beside_its_field_and_nothing_typed_is_lost(box, manager, typed, complaints):
    form = manager.post("/plates/entry", **ENTRY | typed)
    assert mistakes(form).keys() == complaints.keys()
    assert all(text in mistakes(form)[name] for name, text in complaints.items())
    assert {name: value_of(name, form) for name in ENTRY} == ENTRY | typed
    assert list(box.plates.entries()) == [Entry(plate) for plate in LISTED]


def test_a_list_that_cannot_be_written_says_why_and_keeps_the_form(box, manager):
    (box.state_dir / "plates.lock").unlink()
    (box.state_dir / "plates.lock").mkdir()
    form = manager.post("/plates/entry", **ENTRY)
    assert "plates.lock" in mistakes(form)["form"] and value_of("label", form) == "Cleaner"


def test_correcting_a_plate_moves_its_entry(box, manager):
    manager.post("/plates/entry", **ENTRY, was=FIRST)
    assert box.plates.find(FIRST) == [] and box.plates.find("NEW1")[0].as_text() == SAVED


def test_a_block_overrules_until_it_is_lifted(box, manager):
    shown = words(manager.post("/plates/entry", plate=FIRST, kind="block"))
    assert "Has a block" in shown and "Blocked" in shown
    assert plates_on(manager.get("/plates", kind="block")) == [FIRST]
    assert "Lift the block on" in manager.get("/plates/remove", plate=FIRST, kind="block").text
    assert len(box.plates.find(FIRST)) == 2
    manager.post(f"/plates/remove?plate={FIRST}&kind=block")
    assert box.plates.find(FIRST) == [Entry(FIRST)]


def test_the_list_is_searched_and_paged(box, manager):
    box.plates.add([Entry(f"V{n:03}", label="Visitor", valid_until=datetime(2020, 1, 1)) for n in range(60)], origin="")
    first = manager.get("/plates", q="visit")
    assert plates_on(first) + plates_on(manager.get(next_page(first))) == [f"V{n:03}" for n in range(60)]
    assert "Expired" in first.text and "63 entries" in first.text


def test_import_changes_nothing_until_its_preview_is_confirmed_and_then_once(box, manager):
    preview = upload(manager, f"plate,label\n{FIRST},Flat 3\nNEW1,\n", replace="on")
    assert "to add 1 to update 1 unchanged 0 to remove 2" in words(preview)
    assert plates_on(preview) == [*LISTED[1:], FIRST, "NEW1"] and box.plates.count() == 3
    confirmation = {name: value_of(name, preview) for name in ("upload", "replace")}
    assert plates_on(manager.post("/plates/import/confirm", **confirmation)) == [FIRST, "NEW1"]
    assert "no longer waiting" in mistakes(manager.post("/plates/import/confirm", **confirmation))["file"]


def test_a_confirmation_never_applies_to_someone_else_s_later_file(box, manager):
    key = value_of("upload", upload(manager, "plate\nNEW1\n"))
    upload(manager, "plate\nNEW2\n")
    assert manager.post("/plates/import/confirm", upload=key, replace="on").status_code == 400
    assert box.plates.count() == 3


def test_a_refused_file_is_put_right_by_options_without_another_upload(manager):
    refused = upload(manager, "plate,Active\n" + "".join(f"NEW{n},no\n" for n in range(9000)))
    assert mistakes(refused)["file"].endswith("or have the import ignore it.")
    preview = manager.post("/plates/import", upload=value_of("upload", refused), ignore=" active")
    assert "to add 9,000" in words(preview) and "And 8,980 more" in words(preview)
    assert "shut everyone out" in mistakes(upload(manager, "plate\n", replace="on"))["file"]
    assert mistakes(manager.post("/plates/import")) == {"file": "Choose a file."}


def test_export_is_the_command_s_file(box, manager):
    box.plates.add([Entry("007", label="=Zoë")], origin="test")
    CliRunner().invoke(main, ["plates", "export", str(box.folder / "out.csv"), "--config", str(box.path)])
    assert manager.get("/plates/export").data == (box.folder / "out.csv").read_bytes()


@pytest.fixture
def history(box):
    box.configure(access={"timezone": "Asia/Tokyo"})
    with Log(box.state_dir) as writer:
        writer.note("start", "camera picamera2")
        writer.event(event(0, STRANGER), noise())  # 21:00 on 4 January in Tokyo
        writer.event(event(14400, FIRST, entry=FIRST, decision="granted", reason="listed"))
        writer.output("e14400", "relay", "failed", "not plugged in")
        writer.event(event(14401, "GUESS1", reason="uncertain_read"))
        writer.event(event(14402, "GUESS2", reason="departing"))  # which says nothing of how sure the read is


def test_the_timeline_is_newest_first_and_offers_what_suits_each_plate(history, manager):
    assert re.search(
        "5 January 2027 .*GUESS2 Refused .* Check and add .*GUESS1 Refused .* Check and add .*"
        f"{FIRST} Granted On the list 01:00:00 relay: failed .not plugged in. Edit entry .*"
        f"4 January 2027 {STRANGER} Refused Not on the list 21:00:00 Allow this plate Service started",
        words(manager.get("/passages")),
    )
    assert manager.get("/passages/snapshot/p0").data == noise().jpeg()
    assert manager.get("/passages/snapshot/p14400").status_code == 404


@pytest.mark.parametrize(
    ("search", "found", "complaints"),
    [
        ({"plate": "12 c"}, [FIRST], []),
        ({"plate": "12*"}, [], []),
        ({"show": "denied"}, ["GUESS2", "GUESS1", STRANGER], []),
        ({"show": "start"}, [], []),
        ({"until": "2027-01-04"}, [STRANGER], []),
        ({"plate": "?", "since": "soon"}, [], ["plate", "since"]),
        ({"since": "2027-01-06", "until": "2027-01-04"}, [], ["until"]),
    ],
)
def test_searching_the_timeline(history, manager, search, found, complaints):
    response = manager.get("/passages", **search)
    assert (plates_on(response), list(mistakes(response))) == (found, complaints)


def test_older_passages_keep_the_search(box, manager):
    with Log(box.state_dir) as writer:
        for number in range(80):
            writer.event(event(number, f"{'AZ'[number % 2]}{number}"))
    first = manager.get("/passages", plate="A")
    assert plates_on(first) + plates_on(manager.get(next_page(first))) == [f"A{n}" for n in range(78, -1, -2)]


def test_allow_from_an_old_page_lifts_no_limit_and_no_block(box, manager):
    entries = [Entry.parse(*SAVED), Entry("NEW1", "block")]
    box.plates.add(entries, origin="test")
    assert "the block wins" in manager.post("/passages/allow", plate="NEW1").text
    assert box.plates.find("NEW1") == entries


def test_a_plate_s_history_is_erased_after_a_confirmation(history, manager):
    assert "Erase the history" in manager.get("/passages", plate=STRANGER).text
    assert "for good" in manager.get("/passages/erase", plate=STRANGER).text
    after = manager.post(f"/passages/erase?plate={STRANGER}")
    assert "Erased from 1 event" in after.text and STRANGER not in after.text and "Plate not kept" in after.text


def test_every_documented_reason_and_decision_has_words():
    table = (Path(__file__).parents[2] / "docs/lane.md").read_text().partition("## Reasons")[2]
    assert set(re.findall(r"^\| `(\w+)`", table, re.MULTILINE)) == set(wording.REASONS)
    assert set(typing.get_args(Decision)) < set(wording.HEADINGS)


def test_a_pulse_needs_a_fresh_confirmation_works_once_and_is_logged(box, manager):
    def ticket():
        return value_of("ticket", manager.get("/health/pulse"))

    with box.in_thread():
        assert "no pulse" in manager.post("/health/pulse").text
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("lpedge.web.pages.health.CONFIRMATION_LASTS_S", -1)
            assert "no pulse" in manager.post("/health/pulse", ticket=ticket()).text
        fresh = ticket()
        assert "relay: sent" in manager.post("/health/pulse", ticket=fresh).text
        assert "no pulse" in manager.post("/health/pulse", ticket=fresh).text
    box.wait_for_pulses(1)
    assert [record.origin for record in box.log("manual")] == ["web:192.0.2.7"]
    assert "not running" in manager.post("/health/pulse", ticket=ticket()).text


def test_list_changes_are_dated_by_a_clock_set_from_the_phone(box, manager):
    with box.in_thread(PuppetTime(synchronised=False)):
        assert "Armed The clock is not set" in words(manager.get("/gate"))
        assert "1 Jan 2030" in manager.post("/health/clock", time="1893499200").text
        manager.post("/plates/entry", **ENTRY)
    assert box.plates.changes().items[0].time == pytest.approx(1_893_499_200, abs=60)


def test_health_and_the_banner_name_what_is_wrong(box, manager):
    assert "Not armed The service is not running" in words(manager.get("/health"))
    box.relay.unplug()
    with box.in_thread(plugged_in=False):
        box.wait_for_problem("camera")
        box.wait_for_problem("output relay")
        health = words(manager.get("/health"))
        assert "no picture" in manager.get("/aim/live").json["trouble"]
    assert all(
        text in health for text in ("Armed, with a fault", "Camera No picture", "Port relay Down", "not plugged")
    )


def test_the_backup_takes_the_password_again(box, manager):
    assert list(mistakes(manager.post("/health/backup", password="guess"))) == ["password"]
    with manager.post("/health/backup", password=PASSWORD) as download:
        assert zipfile.ZipFile(io.BytesIO(download.data)).read("lpedge.toml") == box.path.read_bytes()
    assert "attachment" in download.headers["Content-Disposition"]


def test_viewers_share_one_frame_and_an_old_one_is_not_shown(box, manager, monkeypatch):
    with box.in_thread():
        box.scene.stand(FIRST)
        seen = wait_until(lambda: manager.get("/aim/live").json["plates"])
        assert [(plate["text"], plate["judged"]) for plate in seen] == [(FIRST, True)]
        frames = []
        monkeypatch.setattr(live, "PICTURE_LASTS_S", 600)
        monkeypatch.setattr(box.client, "frame", lambda ask=box.client.frame: frames.append(ask()) or frames[-1])
        view = live.LiveView(box.client)
        assert len({view.latest() for _ in range(3)}) == len(frames) == 1
        monkeypatch.setattr(live, "STALE_S", -1)
        assert list(json.loads(live.LiveView(box.client).latest())) == ["trouble"]


def test_the_first_page_is_aim_until_there_is_a_zone(box, manager):
    box.configure(lane=None)
    with box.in_thread():
        assert manager.get("/").request.path == "/aim"
        drawn = manager.client.post("/aim/lane", json={"zone": "all"}, headers={"X-Form-Token": manager.token})
        assert drawn.json == {"zone": "all", "approach": "front"}
        assert manager.get("/").request.path == "/passages"
    assert [record.origin for record in box.log("zone")] == ["web:192.0.2.7"]
