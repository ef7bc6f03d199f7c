"""A short soak, which counts objects. `python -m benchmarks.service soak` is the long one, which weighs the process."""

import gc
import time

from lpedge.service import machine
from lpedge.service.config import load_config
from lpedge.service.service import Service
from lpedge.store import EventLog, Query
from tests.outputs.helpers import wait_until
from tests.service import tags


def test_passages_leave_no_object_and_no_descriptor_behind(box):
    samples = []

    def vehicles():
        for _ in range(8):
            yield from [tags.STRANGER] * 100
            logged = 100 * (len(samples) + 1) - 1  # the last may not have ended
            wait_until(lambda n=logged: len(list(EventLog(box.state_dir).records(Query(kind="passage")))) >= n)
            gc.collect()
            samples.append((len(gc.get_objects()), machine.usage().descriptors))

    rush = tags.Rush(tags.passages(vehicles(), time.monotonic()))
    Service(load_config(box.path), recognizer=tags.TagRecognizer(), source=rush, paced=False).run()
    (objects, descriptors), (objects_later, descriptors_later) = samples[1], samples[-1]
    # Fewer than one for every two passages. The count itself swings by 200: sqlite3 forgets dead cursors in batches.
    assert objects_later - objects < 300
    assert descriptors_later - descriptors <= 4  # the log and the list may each be open just then
