import itertools
import threading

import cv2
import numpy as np
import pytest

from lpedge.errors import LpedgeError
from lpedge.store import Entry, EventLog, LogWriter, PlateList, Query, Retention, Snapshot
from tests.store.support import DATE, DAY, HOUR, Box, event, eventually, full_disk, noise, on_disk

GRANTED = {"entry": "KL55MNP", "label": "Dr Who", "decision": "granted", "reason": "listed"}


@pytest.fixture
def box(tmp_path):
    return Box(tmp_path)


@pytest.fixture
def log(tmp_path):
    return EventLog(tmp_path)


def run_for(box, seconds):
    with box as writer:
        writer.note("start", id=(start := f"start at {box.uptime} {box.date}"))
        eventually(lambda: any(record.id == start for record in EventLog(box.folder).records()))
        box.passes(seconds)
        writer.note("stop")


def passages(log):
    return [(record.plate, record.has_snapshot, record.reason) for record in log.records(Query(kind="passage"))]


def two_cars(box):
    with box as writer:
        writer.event(event(1), noise())
        writer.event(event(2, "KL55MNP", **GRANTED), noise(1))
        writer.output("e2", "relay", "sent")


def test_everything_comes_back_in_one_timeline(box, log):
    with box as writer:
        writer.note("start", "file \udcff")
        writer.event(event(1, passage="p"), noise(1))
        writer.event(granted := event(2, "KL55MNP", passage="p", **GRANTED), noise(2))
        writer.output("e2", "relay", "failed", "unplugged")
        writer.output("e2", "mqtt", "sent")
        writer.note("manual", origin="web", id="m")
        writer.output("m", "relay", "sent")
    manual, second, _, start = log.search().items
    assert all(getattr(second, name) == getattr(granted, name) for name in granted.__slots__)
    assert second.outcomes() == "relay failed (unplugged); mqtt sent"
    assert (manual.origin, manual.outcomes(), start.kind, start.time) == ("web", "relay sent", "start", DATE)
    assert log.snapshot("p") == noise(2).jpeg()


@pytest.mark.parametrize("oldest_first", [False, True])
@pytest.mark.parametrize("glance", [12, 1000])
def test_every_search_pages_to_exactly_what_matches(box, log, oldest_first, glance, monkeypatch):
    monkeypatch.setattr("lpedge.store.log_query.GLANCE", glance)
    plates = ["AB12CDE", "AB1OXYZ", "KL55MNP", "KL5SMNP", None]
    events = [
        event(n, plates[n % 5], time=DATE + n * 7 % 20, **(GRANTED if n % 5 in (2, 3) else {})) for n in range(40)
    ]
    with box as writer:
        for one in events:
            writer.event(one)
    texts = {None: plates, "ab-10 xyz": plates[1:2], "AB*": plates[:2], "*55*": plates[2:4], "KL55MNP": plates[2:4]}
    for plate, decision, since, until in itertools.product(
        texts, (None, "denied"), (None, DATE + 5), (None, DATE + 15)
    ):
        expected = [e for e in events if e.plate in texts[plate] and decision in (None, e.decision)]
        if since or until:
            expected = sorted((e for e in expected if (since or 0) <= e.time < (until or 1e10)), key=lambda e: e.time)
        found, after = [], ""
        while after is not None:
            page = log.search(Query(plate, since, until, decision), after=after, limit=7, oldest_first=oldest_first)
            found, after = found + [record.id for record in page.items], page.next
        assert found == [e.id for e in expected][:: 1 if oldest_first else -1]


@pytest.mark.parametrize("arguments", [{"query": Query("A'; --")}, {"query": Query("*")}, {"after": "nonsense"}])
def test_a_senseless_search_is_refused(log, arguments):
    with pytest.raises(LpedgeError):
        log.search(**arguments)


def test_images_and_strangers_go_after_72_hours_residents_after_30_days_and_reasons_after_90(box, log):
    two_cars(box)
    run_for(box, 71 * HOUR)
    assert passages(log) == [("AB12CDE", True, "not_listed"), ("KL55MNP", True, "listed")]
    run_for(box, 2 * HOUR)
    assert passages(log) == [(None, False, "not_listed"), ("KL55MNP", False, "listed")]
    assert not any(trace in on_disk(box.folder) for trace in (b"AB12CDE", b"JFIF"))
    run_for(box, 28 * DAY)
    assert passages(log) == [(None, False, "not_listed"), (None, False, "listed")]
    assert not any(trace in on_disk(box.folder) for trace in (b"KL55MNP", b"Dr Who"))
    assert log.search(Query(decision="granted")).items[0].outcomes() == "relay sent"
    run_for(box, 60 * DAY)
    assert passages(log) == []
    assert b"relay" not in on_disk(box.folder)


def test_the_record_of_list_changes_expires_with_the_events(box):
    plate_list = PlateList(box.folder, now=lambda: DATE - 5)
    plate_list.add([Entry("A1")], origin="test")
    run_for(box, 89 * DAY)
    assert plate_list.changes().items
    run_for(box, 2 * DAY)
    assert (plate_list.changes().items, plate_list.count()) == ([], 1)


@pytest.mark.parametrize("jump", [3650 * DAY, -3650 * DAY])
def test_a_clock_jump_purges_nothing_while_running_or_stopped(box, log, jump):
    two_cars(box)
    with box as writer:
        writer.note("start")
        eventually(lambda: log.search(Query(kind="start")).items)
        box.date += jump
        writer.note("clock")
    box.date += jump
    run_for(box, HOUR)
    assert passages(log) == [("AB12CDE", True, "not_listed"), ("KL55MNP", True, "listed")]
    run_for(box, 72 * HOUR)  # nor does it keep anything for longer
    assert passages(log)[0] == (None, False, "not_listed")


def test_a_box_that_is_off_each_night_counts_the_nights(box, log):
    two_cars(box)
    for _ in range(3):
        box.date += 16.5 * HOUR
        run_for(box, 8 * HOUR)
    assert passages(log)[0] == (None, False, "not_listed")


def test_over_its_size_the_log_sheds_old_images_first_and_then_old_events(tmp_path, log):
    def fits():
        return (tmp_path / "events.db").stat().st_size <= 0.25 * 2**20

    with Box(tmp_path, Retention(max_megabytes=0.25)) as writer:
        for number in range(8):
            writer.event(event(number), noise(number, (240, 320)))
        eventually(lambda: len(passages(log)) == 8 and fits())
        pictured = [has_snapshot for _, has_snapshot, _ in passages(log)]
        assert (pictured[0], pictured[-1]) == (False, True)
        for number in range(8, 1500):
            writer.event(event(number))
        eventually(lambda: log.search(limit=1).items[0].id == "e1499" and fits())
    assert 100 < len(passages(log)) < 1500


def test_nothing_is_written_while_idle(box, log, monkeypatch):
    monkeypatch.setattr("lpedge.store.log_writer._PURGE_EVERY", 0.01)
    two_cars(box)
    before = [path.stat().st_mtime_ns for path in (box.folder, *box.folder.iterdir())]
    looks = []
    monkeypatch.setattr("lpedge.store.log_writer.newest_expired_date", lambda *_: looks.append(box.passes(60)))
    with box:
        eventually(lambda: len(looks) > 5)
    assert [path.stat().st_mtime_ns for path in (box.folder, *box.folder.iterdir())] == before


def test_erasing_leaves_no_trace_of_the_plate_its_misreads_or_its_pictures(box, log):
    with box as writer:
        writer.event(event(1, "KL55MNR", passage="p"), noise(1))
        writer.event(event(2, "KL5SMNP", passage="p", **GRANTED))
        writer.event(event(3), noise(3))
        eventually(lambda: len(passages(log)) == 3)
        assert log.erase("kl55 mnp") == 2
        assert not any(trace in on_disk(box.folder) for trace in (b"KL5", b"Dr Who", noise(1).jpeg()[1000:1030]))
    assert passages(log) == [(None, False, "not_listed"), (None, False, "listed"), ("AB12CDE", True, "not_listed")]


@pytest.mark.parametrize("kept", [0, 100, 3 * 4096])
@pytest.mark.parametrize("running", [False, True])
def test_a_damaged_log_is_set_aside_with_an_alarm_and_expires(box, log, kept, running):
    def damage():
        with (box.folder / "events.db").open("r+b") as file:
            size = file.seek(0, 2)
            file.seek(kept)
            file.write(b"\xa5" * (size - kept))

    two_cars(box)
    if not running:
        damage()
    with box as writer:
        if running:
            writer.note("start")
            eventually(lambda: log.search(Query(kind="start")).items)
            damage()
        writer.event(event(3, "NEW1"))
    assert (passages(log), len(box.alarms)) == ([("NEW1", False, "not_listed")], 1)
    assert "damaged" in log.search(Query(kind="fault")).items[0].detail
    assert (box.folder / "events-damaged.db").exists()
    run_for(box, 25 * HOUR)
    assert not (box.folder / "events-damaged.db").exists()


def test_erasing_deletes_a_log_that_was_set_aside(tmp_path, log):
    (tmp_path / "events-damaged.db").write_bytes(b"AB12CDE")
    assert (log.erase("AB12CDE"), on_disk(tmp_path)) == (0, b"")


def test_on_a_full_disk_records_wait_and_the_overflow_is_counted(box, log, monkeypatch):
    monkeypatch.setattr("lpedge.store.log_writer._MOST_WAITING", 10)
    two_cars(box)
    with box as writer:
        with full_disk():
            writer.event(event(3), noise())
            eventually(lambda: box.alarms and writer.fault)
            for number in range(4, 16):
                writer.event(event(number), noise())
        eventually(lambda: log.search(Query(kind="recovery")).items)
    assert (len(passages(log)), writer.dropped, writer.fault, len(box.alarms)) == (11, 4, None, 1)
    assert "4 records were lost" in log.search(Query(kind="recovery")).items[0].detail


def test_erasing_reaches_the_records_that_wait_for_a_full_disk(box, log):
    two_cars(box)
    with box as writer:
        with full_disk():
            writer.event(event(3, "KL55MNR", passage="p"), noise())
            eventually(lambda: writer.fault)
            writer.event(event(4, "ZZ55MNP", passage="p"))
            writer.event(event(5))
            writer.erase("zz55 mnp")
        eventually(lambda: len(passages(log)) == 5)
    assert [plate for plate, _, _ in passages(log)[2:]] == [None, None, "AB12CDE"]
    assert log.snapshot("p") is None


def test_a_snapshot_shows_the_zone_and_blurs_the_rest():
    stripes = np.tile(np.repeat(np.uint8([0, 255]), 4), (720, 160))
    jpeg = Snapshot(stripes, ((0.5, 0), (1, 0), (1, 1), (0.5, 1))).jpeg()
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert picture.shape == (540, 960)
    assert picture[:, :470].std() < 5 < 80 < picture[:, 490:].std()


def test_with_no_time_for_images_none_is_ever_written(tmp_path, log):
    two_cars(Box(tmp_path, Retention(image_hours=0)))
    assert [has_snapshot for _, has_snapshot, _ in passages(log)] == [False, False]


def test_a_plate_stays_searchable_by_part_until_its_last_event_goes(box, log, monkeypatch):
    monkeypatch.setattr("lpedge.store.log_query.GLANCE", 0)
    box.retention = Retention(event_days=1)
    with box as writer:
        writer.event(event(0, "KL55MNP"))
        writer.event(event(1, "GONE55"))
    run_for(box, 20 * HOUR)
    with box as writer:
        writer.event(event(2, "KL5SMNP", **GRANTED))
    run_for(box, 20 * HOUR)
    assert [record.id for record in log.search(Query("*55*")).items] == ["e2"]
    assert b"NE55" not in on_disk(box.folder)


def test_a_close_just_as_the_writer_wakes_is_not_missed(box, monkeypatch):
    monkeypatch.setattr("lpedge.store.log_writer._PURGE_EVERY", 3600)
    writer = box.__enter__()
    clear = writer._wake.clear
    monkeypatch.setattr(writer._wake, "clear", lambda: (setattr(writer, "_closing", True), clear()))
    writer.note("stop")
    eventually(lambda: not writer._thread.is_alive())


def test_a_record_is_never_aged_from_before_it_was_made(box, log, monkeypatch):
    read_age, made = LogWriter._read_age, threading.Event()

    def held_up(writer, connection):
        aged = read_age(writer, connection)
        if not made.is_set():
            box.passes(73 * HOUR)
            writer.event(event(1))
            made.set()
        return aged

    monkeypatch.setattr(LogWriter, "_read_age", held_up)
    with box:
        assert made.wait(20)
    assert passages(log) == [("AB12CDE", False, "not_listed")]
