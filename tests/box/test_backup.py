import errno
import io
import json
import os
import random
import shutil
import sqlite3
import threading
import zipfile

import pytest

from lpedge.errors import LpedgeError
from lpedge.service import backup
from lpedge.service.config import load_config
from lpedge.service.document import EXAMPLE_PATH
from lpedge.service.drawn import Drawn
from lpedge.service.restore import restore
from lpedge.store import Entry, EventLog, PlateList
from lpedge.store.list_files import ListFiles
from lpedge.store.log_file import LogFile
from tests.box.commands import contents, invoke
from tests.outputs.helpers import wait_until
from tests.service.box import Box
from tests.service.tags import FIRST, LISTED, SECOND, STRANGER, THIRD
from tests.service.test_drills import scribble_on

ZONE = [[0.1, 0.1], [0.9, 0.1], [0.9, 0.9], [0.1, 0.9]]


@pytest.fixture
def other(tmp_path_factory):
    """A second box that has a list of its own, edited more often than the first's."""
    with Box(tmp_path_factory.mktemp("other")) as other:
        other.plates.remove(LISTED, origin="test")
        other.plates.add([Entry(STRANGER)], origin="test")
        yield other


@pytest.fixture
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("stick") / "box.zip"


def save(box, file):
    with file.open("wb") as destination:
        return backup.write_backup(load_config(box.path), destination)


def listed(state_dir):
    return {entry.plate for entry in PlateList(state_dir).entries()}


def rewrite(file, member, change):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members.get(member))
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            if content is not None:
                archive.writestr(name, content)


def test_running_box_moves_to_a_new_card_and_opens_only_for_the_next_car(box, broker, file, tmp_path_factory):
    broker.stop()
    (box.folder / "secret").write_text("hunter2\n")
    (box.state_dir / "web-password").write_text("a hash")
    box.configure(lane=None, mqtt={"url": broker.url, "username": "u", "password_file": "secret", "send_opens": True})
    with box.in_thread():
        box.client.set_zone("test", ZONE)
        box.scene.arrive(FIRST)
        box.wait_for_pulses(1)
        [passage] = box.log(at_least=1)
        wait_until(lambda: list(box.state_dir.glob("outbox/*.event")))
        assert invoke("backup", file, "--config", box.path).exit_code == 0
    assert file.stat().st_mode & 0o777 == 0o600

    old_path, card = box.path, tmp_path_factory.mktemp("card")
    box.path, box.state_dir = card / "lpedge.toml", card / "state"
    assert "3 entries" in invoke("restore", file, "--config", box.path).output
    assert box.path.read_bytes() == old_path.read_bytes()
    assert load_config(box.path).mqtt.credentials() == ("u", "hunter2")
    assert (box.state_dir / "web-password").read_text() == "a hash"
    assert [change.origin for change in PlateList(box.state_dir).changes().items] == ["test"] * 3
    assert EventLog(box.state_dir).snapshot(passage.passage)
    assert not [path for path in card.rglob("*") if path.stat().st_mode & 0o007 or path.name.startswith(".")]

    broker.start()
    listener = broker.subscribe()
    with box.in_thread() as service:
        assert service.status()["zone"] == ZONE
        wait_until(lambda: listener.payloads("status"))
        box.scene.arrive(SECOND)
        box.wait_for_pulses(2)
        assert [event["plate"] for event in listener.json("event", 1)] == [SECOND]
    assert [opening["plate"] for opening in listener.json("open")] == [SECOND]
    assert [record.plate for record in box.log()] == [FIRST, SECOND]


def test_log_is_copied_whole_while_it_is_written_without_pause(box, file, other, monkeypatch):
    monkeypatch.setattr(backup, "_PAGES_AT_A_TIME", 1)
    log, done = LogFile(box.state_dir), threading.Event()
    log.create()

    def write_pairs():
        with log.open() as connection:
            connection.execute("PRAGMA synchronous = OFF")
            while not done.wait(0.001):
                connection.execute("INSERT INTO outputs (aged, id) VALUES (0, zeroblob(3000)), (0, zeroblob(3000))")

    writer = threading.Thread(target=write_pairs)
    writer.start()
    try:
        wait_until(lambda: log.path.stat().st_size > 500_000)
        assert save(box, file) == []
    finally:
        done.set()
        writer.join()
    restore(file, other.path, replace=True)
    with LogFile(other.state_dir).open() as connection:
        [(rows,)] = connection.execute("SELECT count(*) FROM outputs")
    assert rows > 10 and rows % 2 == 0


def test_destination_need_not_be_seekable(box, file, other):
    class Download(io.RawIOBase):
        def write(self, data):
            return destination.write(data)

    with file.open("wb") as destination:
        backup.write_backup(load_config(box.path), Download())
    assert restore(file, other.path, replace=True).entries == 3


@pytest.mark.parametrize("name", ["plates.db", "plates-copy.db"])
@pytest.mark.parametrize("fate", ["old", "damaged"])
def test_the_current_copy_of_the_list_is_the_one_saved(box, file, other, name, fate):
    path = box.state_dir / name
    old = path.read_bytes()
    box.plates.remove([THIRD], origin="test")
    path.write_bytes(old) if fate == "old" else scribble_on(path)
    save(box, file)
    restore(file, other.path, replace=True)
    assert listed(other.state_dir) == {FIRST, SECOND}


@pytest.mark.parametrize("name", ["plates.db", "plates-copy.db"])
def test_neither_copy_of_the_replaced_list_comes_back(box, file, other, name):
    save(box, file)
    old = (other.state_dir / name).read_bytes()
    restore(file, other.path, replace=True)
    (other.state_dir / name).write_bytes(old)
    ListFiles(other.state_dir).sound_copy()
    assert listed(other.state_dir) == set(LISTED)


def test_restores_over_a_box_that_lost_everything(box, file):
    LogFile(box.state_dir).create()
    save(box, file)
    for path in box.state_dir.glob("*.db"):
        scribble_on(path)
    restore(file, box.path)
    assert listed(box.state_dir) == set(LISTED) and list(EventLog(box.state_dir).records()) == []


def test_what_cannot_be_saved_is_said_at_both_ends(box, file, other):
    box.configure(mqtt={"url": "mqtt://127.0.0.1", "username": "u", "password_file": "gone"})
    (box.state_dir / "events.db").write_bytes(b"\xa5" * 8192)
    for said in (
        invoke("backup", file, "--config", box.path).output,
        invoke("restore", file, "--replace", "--config", other.path).output,
    ):
        assert "gone: No such file" in said and "events.db is damaged" in said
    assert listed(other.state_dir) == set(LISTED)


def test_failed_backup_spares_the_earlier_one(box, file):
    assert invoke("backup", file.parent, "--config", box.path).exit_code == 0
    [saved] = before = contents(file.parent)
    assert "--force" in invoke("backup", saved, "--config", box.path).output
    for path in box.state_dir.glob("*.db"):
        scribble_on(path)
    assert "both copies" in invoke("backup", saved, "--force", "--config", box.path).output
    assert contents(file.parent) == before


def test_box_in_use_or_running_is_not_overwritten(box, file, other):
    save(box, file)
    Drawn(load_config(other.path)).draw(ZONE, None)
    before = contents(other.folder)
    with pytest.raises(LpedgeError, match=r"lpedge\.toml, a drawn zone, a list of 1 entries.*--replace"):
        restore(file, other.path)
    assert contents(other.folder) == before
    with other.in_thread(), pytest.raises(LpedgeError, match="Stop it first"):
        restore(file, other.path, replace=True)
    restore(file, other.path, replace=True)
    assert Drawn(load_config(other.path)).keys == []


def test_any_damage_gives_a_refusal_that_changes_nothing_or_the_whole_box(box, file, other):
    LogFile(box.state_dir).create()
    save(box, file)
    whole, chance, refused = file.read_bytes(), random.Random(0), 0
    flips = [*chance.sample(range(len(whole)), 30), *range(len(whole) - 330, len(whole), 3)]  # the end is the index
    damaged = [whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :] for at in flips]
    for content in (b"", b"plate\nAB12CDE\n", whole[: len(whole) // 2], whole[:-1], *damaged):
        file.write_bytes(content)
        before = contents(other.folder)
        try:
            restore(file, other.path, replace=True)
        except LpedgeError:
            refused += 1
            assert contents(other.folder) == before
        else:
            assert listed(other.state_dir) == set(LISTED) and other.path.read_bytes() == box.path.read_bytes()
    assert refused > 40


def from_a_later_version(database):
    return database[:60] + (99).to_bytes(4) + database[64:]


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        (backup.MANIFEST, lambda old: None, "not a backup"),
        (backup.MANIFEST, lambda old: b"[]", "not a backup"),
        (backup.MANIFEST, lambda old: json.dumps(json.loads(old) | {"format": 2}), "later version"),
        (backup.LIST, lambda old: None, "damaged"),
        (backup.LIST, lambda old: old.replace(FIRST.encode(), STRANGER.encode()), "damaged"),
        (backup.LIST, from_a_later_version, "later version"),
        (backup.LOG, lambda old: old[:9000], "damaged"),
        (backup.CONFIGURATION, lambda old: old.replace(b"zone", b"zome"), "did you mean zone"),
        (backup.CONFIGURATION, lambda old: b"#" * 2**21, "damaged"),
        ("../beside", lambda old: b"x", "damaged"),
    ],
)
def test_bad_content_is_named_and_changes_nothing(box, file, other, member, change, message):
    LogFile(box.state_dir).create()
    save(box, file)
    rewrite(file, member, change)
    before = contents(other.folder)
    with pytest.raises(LpedgeError, match=message):
        restore(file, other.path, replace=True)
    assert contents(other.folder) == before


@pytest.mark.parametrize("failing", ["file", "list"])
def test_disk_that_fills_half_way_is_undone(box, file, other, monkeypatch, failing):
    for each in (box, other):
        LogFile(each.state_dir).create()
        (each.state_dir / "web-password").write_text(str(each.folder))
    Drawn(load_config(other.path)).draw(ZONE, None)
    save(box, file)
    before, replace = contents(other.folder), os.replace

    def fail_on_the_log(source, target):
        if ".restoring" in str(source) and str(target).endswith("events.db"):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    if failing == "file":
        monkeypatch.setattr(os, "replace", fail_on_the_log)
    else:
        with sqlite3.connect(other.state_dir / "plates-copy.db") as copy:
            copy.execute("CREATE TRIGGER t AFTER INSERT ON changes BEGIN SELECT raise(FAIL, 'No space left'); END")
        copy.close()
        before = contents(other.folder)
    with pytest.raises(LpedgeError, match="No space left"):
        restore(file, other.path, replace=True)
    assert contents(other.folder) == before


def test_nothing_is_written_outside_this_boxs_two_folders(box, file, other, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    for name in ("ca.pem", "cert.pem"):
        (elsewhere / name).write_text(f"old {name}")
    files = {"ca_file": str(elsewhere / "ca.pem"), "cert_file": str(elsewhere / "cert.pem")}
    box.configure(state_dir=str(box.state_dir), mqtt={"url": "mqtts://127.0.0.1", **files})
    save(box, file)
    (elsewhere / "ca.pem").write_text("the new system's own")
    before = contents(elsewhere), contents(box.folder)

    assert len(restore(file, other.path, replace=True).notes) == 2
    assert (contents(elsewhere), contents(box.folder)) == before
    config = load_config(other.path)
    assert (config.state_dir, config.mqtt.cert_file) == (other.state_dir, files["cert_file"])
    assert config.mqtt.ca_file == str(other.folder / "mqtt-ca_file.pem")
    assert (other.folder / "mqtt-ca_file.pem").read_text() == "old ca.pem"


def test_fresh_install_needs_no_replace_and_windows_line_ends_survive(box, file, tmp_path_factory, monkeypatch):
    card = tmp_path_factory.mktemp("card")
    monkeypatch.setattr("lpedge.service.document.DEFAULT_STATE_DIR", "state")
    shutil.copy(EXAMPLE_PATH, card / "lpedge.toml")
    written = b"# gate \xc3\xa9\r\n" + box.path.read_bytes().replace(b"\n", b"\r\n")
    box.path.write_bytes(b"\xef\xbb\xbf" + written)
    save(box, file)
    restore(file, card / "lpedge.toml")
    assert (card / "lpedge.toml").read_bytes() == written


def test_the_pages_password_is_among_the_files_saved():
    assert pytest.importorskip("lpedge.web.password").FILE_NAME in backup.STATE_FILES
