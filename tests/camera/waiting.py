"""Waits that are generous enough for a loaded machine."""

import time

PATIENCE = 60


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came about"
        time.sleep(0.01)
    return result


def next_frame(source):
    frame = source.read(PATIENCE)
    assert frame is not None, source.fault
    return frame
