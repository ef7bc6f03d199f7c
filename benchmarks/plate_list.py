"""Times the plate list and the log at full size: python benchmarks/plate_list.py [--entries N] [--events N]

Wall times include whatever else the machine is doing, so processor times stand beside them.
"""

import argparse
import contextlib
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from lpedge.lane import WHOLE_FRAME, Lane, LaneSettings, Moment
from lpedge.records import Plate
from lpedge.store import Entry, EventLog, LiveList, PlateList, Query
from lpedge.store.log_file import LogFile

DATE = 1_800_000_000
EVENT_EVERY = 7  # seconds: a million fill the 90 days


def report(name: str, wall: float, processor: float | None = None) -> None:
    print(
        f"{name:58} {1000 * wall:10.2f} ms" + ("" if processor is None else f" {1000 * processor:10.2f} ms processor")
    )


def timed(name: str, work: Callable[[], object], repeats: int = 3) -> None:
    times = []
    for _ in range(repeats):
        wall, processor = time.perf_counter(), time.thread_time()
        work()
        times.append((time.perf_counter() - wall, time.thread_time() - processor))
    report(name, *map(statistics.median, zip(*times, strict=True)))


def make_plates(count: int) -> list[str]:
    rng, plates = random.Random(0), set()
    while len(plates) < count:
        letters = "".join(rng.choices("ABCDEFGHJKLMNPRSTUVWXY", k=5))
        plates.add(f"{letters[:2]}{rng.randrange(100):02}{letters[2:]}")
    return rng.sample(sorted(plates), count)


def time_import(folder: Path, plates: list[str], live: LiveList) -> None:
    """Through the real command, while a stand-in for the gate's loop looks plates up."""
    rules = (",", "2099-12-31,", ",Mon-Sun 00:00-24:00")
    rows = (f"{plate},Resident {number},{rules[number % 3]}\n" for number, plate in enumerate(plates))
    (folder / "list.csv").write_text("plate,label,valid_until,hours\n" + "".join(rows))
    (folder / "lpedge.toml").write_text(f'state_dir = "{folder}"\n[camera]\nsource = "simulated"\n')
    command = ["plates", "import", folder / "list.csv", "--config", folder / "lpedge.toml"]
    lookups, began, finished = [], time.perf_counter(), None
    with subprocess.Popen([sys.executable, "-m", "lpedge", *command], stdout=subprocess.DEVNULL) as importer:
        while finished is None or live.size < len(plates):
            if finished is None and importer.poll() is not None:
                finished = time.perf_counter()
                if importer.returncode:
                    sys.exit("the import failed")
            before = time.perf_counter()
            live.lookup(plates[0])
            lookups.append(time.perf_counter() - before)
            time.sleep(0.005)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    report(f"import of {len(plates):,} rows, the whole command", finished - began, usage.ru_utime + usage.ru_stime)
    report("  from its end until the running list has them", time.perf_counter() - finished)
    report("  p99 of a lookup meanwhile", statistics.quantiles(lookups, n=100)[-1])
    report("  slowest lookup meanwhile", max(lookups))


def time_decisions(plates: list[str], live: LiveList) -> None:
    """The whole of `Lane.step` on the frame that opens: tracking, pooling, the list and the event."""
    lane, walls, processors, clock = Lane(LaneSettings(zone=WHOLE_FRAME), live.lookup), [], [], 0.0
    for text in plates[:1000]:
        clock += 200
        for frame in range(30):
            width = 1000 / (10 - frame / 10)
            left, top, right, bottom = 3 * width, 300, 4 * width, 300 + width / 5
            corners = (left, top), (right, top), (right, bottom), (left, bottom)
            plate = Plate((left, top, width, width / 5), corners, 0.9, "light", 0, text, 0.99, (0.99,) * len(text))
            moment = Moment((1280, 720), now := clock + frame / 30, now, DATE + now)
            wall, processor = time.perf_counter(), time.thread_time()
            if lane.step([plate], moment).openings:
                walls.append(time.perf_counter() - wall)
                processors.append(time.thread_time() - processor)
                break
    for name, index in (("median", 49), ("p99", 98)):
        figures = (statistics.quantiles(times, n=100)[index] for times in (walls, processors))
        report(f"decision, {name} of {len(walls):,} passages", *figures)


def time_edits(folder: Path, plates: list[str], live: LiveList) -> None:
    plate_list = PlateList(folder)
    timed("first edit of a process, which checks both copies", lambda: plate_list.add([Entry("N1")], origin=""), 1)
    timed("a later edit", lambda: plate_list.add([Entry("NEW2")], origin=""), 1)
    began = time.perf_counter()
    while not live.lookup("NEW2"):
        time.sleep(0.005)
    report("  from its end until the running list has it", time.perf_counter() - began)
    timed("loading the list at start", lambda: LiveList(folder, print).close(), 1)
    timed("list: first page", plate_list.search)
    timed("list: last page", lambda: plate_list.search(after="YX allow"))
    timed("list: search for one plate", lambda: plate_list.search(plates[0]))
    timed("list: search that finds nothing", lambda: plate_list.search("nobody"))


def fill_log(folder: Path, plates: list[str], count: int) -> None:
    """Every event keeps its plate, as with the longest retention. One in a thousand is a fault."""
    log_file = LogFile(folder)
    log_file.create()
    passage = "INSERT INTO timeline (aged, kind, id, time, clock_trusted, passage, plate, plate_key, decision, reason)"
    with log_file.open() as connection, connection:
        connection.execute("PRAGMA cache_size = -400000")
        connection.execute("BEGIN")
        for first in range(0, count, 1000):
            rows = (
                (f"{n:036}", DATE + EVENT_EVERY * n, plates[n % len(plates)], ("granted", "denied")[n % 9 == 0])
                for n in range(first, min(first + 1000, count))
            )
            connection.executemany(f"{passage} VALUES (0, 'passage', ?1, ?2, 1, ?1, ?3, ?3, ?4, 'listed')", rows)
            fault = "INSERT INTO timeline (aged, kind, id, time, clock_trusted) VALUES (0, 'fault', ?1, ?1, 1)"
            connection.execute(fault, (DATE + EVENT_EVERY * first,))


def time_log(folder: Path, plates: list[str], count: int) -> None:
    fill_log(folder, plates, count)
    log, middle, end = EventLog(folder), DATE + EVENT_EVERY * count // 2, DATE + EVENT_EVERY * count
    queries = {
        "newest page": Query(),
        "one plate": Query(plates[0]),
        "plates that begin with A": Query("A*"),
        "plates that hold 12A": Query("*12A*"),
        "plates that hold A, denied": Query("*A*", decision="denied"),
        "one day": Query(since=middle, until=middle + 86400),
        "all the time there is": Query(since=DATE, until=end),
        "denied": Query(decision="denied"),
        "denied, before a date": Query(until=middle, decision="denied"),
        "a decision that never occurs": Query(decision="reported"),
        "a decision that never occurs, since a date": Query(since=DATE, decision="reported"),
        "passages, since a date": Query(since=DATE, kind="passage"),
        "faults, since a date": Query(since=DATE, kind="fault"),
    }
    print(f"a log of {count:,} events")
    for name, query in queries.items():
        timed(f"log: {name}", lambda query=query: log.search(query))
    for name, query in (("", Query()), (" by time", Query(since=DATE, until=end))):
        timed(f"log: a page in the middle{name}", lambda query=query: log.search(query, after=f"{middle} {count // 2}"))
    timed("log: erasing a plate", lambda: log.erase(plates[1]), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--events", type=int, default=1_000_000, help="0 leaves the log out")
    options = parser.parse_args()
    plates = make_plates(options.entries)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with contextlib.closing(LiveList(folder, print)) as live:
            time_import(folder, plates, live)
            time_decisions(plates, live)
            time_edits(folder, plates, live)
        if options.events:
            time_log(folder, plates, options.events)


if __name__ == "__main__":
    main()
