import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lpedge.errors import LpedgeError
from lpedge.store import Entry, LiveList, PlateList
from lpedge.store.list_files import ListFiles
from tests.store.support import eventually, full_disk, on_disk

NAMES = ("plates.db", "plates-copy.db")
DAMAGE = {
    "overwritten": lambda path: path.write_bytes(b"\xa5" * path.stat().st_size),
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "deleted": lambda path: path.unlink(),
    "zeroed after its first page": lambda path: path.write_bytes(
        path.read_bytes()[:4096].ljust(path.stat().st_size, b"\0")
    ),
    "a date changed in place": lambda path: path.write_bytes(path.read_bytes().replace(b"2020-01-01", b"2820-01-01")),
    "a row made invalid text": lambda path: path.write_bytes(
        path.read_bytes().replace(b"2020-01-01", b"\xff020-01-01")
    ),
}


@pytest.fixture
def plates(tmp_path):
    plate_list = PlateList(tmp_path)
    expired = Entry.parse("OLD1", valid_until="2020-01-01")
    plate_list.add([Entry("AB12CDE", label="Flat 3"), Entry("REVOKED1"), expired], origin="test")
    plate_list.remove(["revoked 1"], origin="test")
    return plate_list


@pytest.fixture
def live(tmp_path):
    with contextlib.ExitStack() as stack:

        def start():
            alarms = []
            return stack.enter_context(contextlib.closing(LiveList(tmp_path, alarms.append))), alarms

        yield start


def listed(plate_list):
    return [entry.plate for entry in plate_list.entries()]


def test_reading_a_list_that_does_not_exist_creates_nothing(tmp_path, live):
    running, alarms = live()
    assert (listed(PlateList(tmp_path)), running.lookup("A1"), alarms, os.listdir(tmp_path)) == ([], [], [], [])


def test_files_are_closed_to_other_users(plates, tmp_path):
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o660}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_files_made_by_root_belong_to_the_folders_owner(tmp_path):
    os.chown(tmp_path, 12345, 12345)
    PlateList(tmp_path).add([Entry("A1")], origin="test")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in tmp_path.iterdir()} == {(12345, 12345)}


def test_a_merge_keeps_the_fields_that_it_does_not_give(plates):
    edit = plates.add([Entry("0LD1", label="New"), Entry("N1")], origin="test", fields=("plate", "label"))
    assert (edit.added, edit.updated, edit.removed) == (1, 1, 0)
    assert plates.find("old1") == [Entry.parse("0LD1", label="New", valid_until="2020-01-01")]


def test_replacing_and_its_dry_run(plates):
    new = [Entry("AB12CDE", label="Flat 3"), Entry("N1")]
    planned = plates.add(new, origin="test", replace=True, dry_run=True)
    assert listed(plates) == ["OLD1", "AB12CDE"]
    assert plates.add(new, origin="test", replace=True) == planned
    assert (planned.added, planned.unchanged, planned.removed, listed(plates)) == (1, 1, 1, ["AB12CDE", "N1"])


def test_a_refused_edit_changes_nothing(plates, monkeypatch):
    with pytest.raises(LpedgeError, match="not on the list: XX1"):
        plates.remove(["AB12CDE", "XX1"], origin="test")
    with pytest.raises(LpedgeError, match=r"OLD1: .* before it starts"):
        plates.add([Entry("N1"), Entry.parse("OLD1", valid_from="2027-01-01")], origin="", fields=("valid_from",))
    monkeypatch.setattr("lpedge.store.plate_list.MOST_ENTRIES", 3)
    with pytest.raises(LpedgeError, match="more than 3"):
        plates.add([Entry("N1"), Entry("N2")], origin="test")
    assert listed(plates) == ["OLD1", "AB12CDE"]


def test_allowing_a_blocked_plate_leaves_the_block_and_says_so(plates):
    plates.add([Entry("B1", "block")], origin="test")
    assert plates.add([Entry("B1")], origin="test").still_blocked == ["B1"]
    assert plates.remove(["B1"], origin="test", kind="block") == [Entry("B1", "block")]
    assert plates.find("B1") == [Entry("B1")]


def test_changes_are_recorded_with_time_and_origin_until_erased(plates, tmp_path):
    page = plates.changes(limit=1)
    (last,) = page.items
    assert (last.action, last.plate, last.origin) == ("removed", "REVOKED1", "test")
    assert abs(last.time - time.time()) < 600
    assert [change.action for change in plates.changes(after=page.next).items] == ["added"] * 3
    plates.erase_history("rev0ked1")
    assert b"KED1" not in on_disk(tmp_path)


def test_search_by_plate_or_label_in_pages(plates):
    plates.add([Entry(f"K{n:02}", kind, "Иванов 100%") for n in range(4) for kind in ("allow", "block")], origin="")
    assert [[e.plate for e in plates.search(text).items] for text in ("b 12", "FLAT", "_x")] == [["AB12CDE"]] * 2 + [[]]
    found, after = [], ""
    while after is not None:
        page = plates.search("иванов", after=after, limit=3)
        found, after = found + page.items, page.next
    assert found == list(plates.entries("%"))
    assert (len(found), len(plates.search(kind="block").items), plates.count()) == (8, 4, 10)


def test_edits_from_several_writers_are_all_kept(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: PlateList(tmp_path).add([Entry(f"K{number}")], origin="test"), range(8)))
    assert PlateList(tmp_path).count() == 8


def test_the_running_list_follows_edits(tmp_path, live):
    running, alarms = live()
    PlateList(tmp_path).add([Entry("AB12CDE")], origin="test")
    eventually(lambda: running.lookup("A812CDE") == [Entry("AB12CDE")])
    PlateList(tmp_path).remove(["AB12CDE"], origin="test")
    eventually(lambda: running.lookup("AB12CDE") == [])
    assert alarms == []


def test_lookups_do_not_wait_for_a_locked_file(plates, live, tmp_path):
    running, _ = live()
    with contextlib.closing(sqlite3.connect(tmp_path / NAMES[0])) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert running.lookup("AB12CDE")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("damage", DAMAGE)
def test_the_other_copy_takes_over_at_start_and_revives_nothing(plates, live, tmp_path, name, damage):
    DAMAGE[damage](tmp_path / name)
    running, alarms = live()
    assert (len(alarms), running.fault, running.lookup("REVOKED1")) == (1, None, [])
    assert running.lookup("OLD1") == [Entry.parse("OLD1", valid_until="2020-01-01")]
    DAMAGE["overwritten"](tmp_path / NAMES[name == NAMES[0]])  # the mended one is whole again
    assert listed(PlateList(tmp_path)) == ["OLD1", "AB12CDE"]


@pytest.mark.parametrize("edited_at_once", [False, True])
def test_damage_while_running_raises_the_alarm_whoever_mends_it(plates, live, tmp_path, edited_at_once):
    running, alarms = live()
    DAMAGE["overwritten"](tmp_path / NAMES[0])
    if edited_at_once:
        plates.add([Entry("N1")], origin="test")
        eventually(lambda: running.lookup("N1"))
    eventually(lambda: alarms)
    assert running.lookup("AB12CDE")


@pytest.mark.parametrize("name", NAMES)
def test_an_old_file_put_back_does_not_revive_a_revoked_plate(plates, live, tmp_path, name):
    shutil.copy(tmp_path / name, tmp_path / "old")
    plates.remove(["AB12CDE"], origin="test")
    shutil.move(tmp_path / "old", tmp_path / name)
    assert live()[0].lookup("AB12CDE") == []


def test_with_both_copies_lost_memory_serves_on_until_the_list_is_replaced(plates, live, tmp_path):
    running, _ = live()
    for name in NAMES:
        DAMAGE["overwritten"](tmp_path / name)
    eventually(lambda: running.fault)
    assert running.lookup("AB12CDE")
    restarted, alarms = live()
    assert (restarted.lookup("AB12CDE"), "both copies" in alarms[0]) == ([], True)
    with pytest.raises(LpedgeError, match="--replace"):
        plates.add([Entry("N1")], origin="test")
    plates.add([Entry("N1")], origin="test", replace=True)
    eventually(lambda: running.lookup("N1") and not running.fault)


def test_deleting_both_copies_empties_the_running_list_with_an_alarm(plates, live, tmp_path):
    running, alarms = live()
    with ListFiles(tmp_path)._locked():  # or it could mend the first from the second
        for name in NAMES:
            DAMAGE["deleted"](tmp_path / name)
    eventually(lambda: any("is now empty" in alarm for alarm in alarms))
    assert running.lookup("AB12CDE") == []


def test_a_list_from_a_later_version_is_refused_and_left_alone(plates, tmp_path):
    for name in NAMES:
        with contextlib.closing(sqlite3.connect(tmp_path / name)) as connection:
            connection.execute("PRAGMA user_version = 2")
    with pytest.raises(LpedgeError, match="upgrade"):
        plates.add([Entry("N1")], origin="test", replace=True)
    assert b"AB12CDE" in on_disk(tmp_path)


def test_on_a_full_disk_an_edit_is_refused_and_one_copy_still_serves(plates, live, tmp_path):
    with full_disk(), pytest.raises(LpedgeError, match="cannot use"):
        plates.add([Entry("N1")], origin="test")
    assert listed(plates) == ["OLD1", "AB12CDE"]
    DAMAGE["emptied"](tmp_path / NAMES[0])
    with full_disk():
        running, _ = live()
        found, fault = running.lookup("AB12CDE"), running.fault
    assert found
    assert "only plates-copy.db" in fault
    eventually(lambda: running.fault is None)


def test_a_writer_killed_at_any_moment_leaves_both_copies_alike_and_every_finished_edit(tmp_path, live):
    script = (
        "import itertools, pathlib, sys; from lpedge.store import Entry, PlateList\n"
        "for n in itertools.count():\n"
        "    entries = [Entry(f'K{k}', label=str(n)) for k in range(20)]\n"
        "    PlateList(pathlib.Path(sys.argv[1])).add(entries, origin=''); print(n, flush=True)"
    )
    for delay in (0.003, 0.011, 0.023, 0.037):
        with subprocess.Popen([sys.executable, "-c", script, tmp_path], stdout=subprocess.PIPE) as writer:
            finished = [writer.stdout.readline()]
            time.sleep(delay)
            writer.kill()
            finished += writer.stdout.readlines()
        (label,) = {entry.label for entry in PlateList(tmp_path).entries()}
        assert int(label) >= int(finished[-1])
    with contextlib.closing(sqlite3.connect(tmp_path / NAMES[1])) as connection:
        assert connection.execute("SELECT repairs FROM state").fetchone() == (0,)


@pytest.mark.parametrize(
    ("text", "found"), [("%", ["A1"]), ("t_", ["B2"]), ("!", ["B2"]), ("\0", []), ("FLAT", ["A1", "B2"])]
)
def test_search_takes_its_text_literally(tmp_path, text, found):
    plates = PlateList(tmp_path)
    plates.add([Entry("A1", label="Flat 100%"), Entry("B2", label="flat_2!")], origin="test")
    assert [entry.plate for entry in plates.search(text).items] == found
