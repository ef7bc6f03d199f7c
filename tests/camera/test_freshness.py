import numpy as np
import pytest

from lpedge.camera.freshness import MAX_LAG, Freshness

STAMPS = np.arange(600) / 30


def lags_given(arrivals, stamps=STAMPS):
    """How late each frame was that got through, and whether it gave up. The camera's clock is 1,000 s out."""
    freshness, lags = Freshness(), []
    for stamp, arrival in zip(stamps, arrivals, strict=True):
        if freshness.is_current(stamp, arrival + 1000):
            lags.append(arrival - stamp)
        if freshness.behind:
            break
    return np.array(lags), freshness.behind


def test_a_jittery_stream_loses_only_its_first_frames():
    lags, behind = lags_given(np.sort(STAMPS + np.random.default_rng(0).uniform(0, 0.15, 600)))
    assert len(lags) > 590 and not behind


def test_what_piled_up_while_opening_is_dropped():
    lags, behind = lags_given(np.maximum(STAMPS, 2 + np.arange(600) * 0.01))
    assert lags.max() < 0.04 and len(lags) > 500 and not behind


def test_the_burst_after_a_stall_is_dropped():
    lags, behind = lags_given(np.where((STAMPS > 5) & (STAMPS < 7), 7, STAMPS))
    assert lags.max() <= MAX_LAG and len(lags) > 540 and not behind


def test_a_decoder_that_cannot_keep_up_gives_up():
    lags, behind = lags_given(STAMPS * 1.2)
    assert lags.max() <= MAX_LAG + 0.01 and behind


def test_a_slow_camera_clock_is_not_taken_for_lag():
    hours = np.arange(0, 7200, 0.25)
    lags, behind = lags_given(hours * 1.001, hours)
    assert len(lags) == len(hours) - 2 and not behind


def test_a_stream_without_stamps_gets_through():
    lags, behind = lags_given(STAMPS, np.zeros(600))
    assert len(lags) == 599 and not behind


@pytest.mark.parametrize("jump", [-3600, -0.8, 0.8, 3600])
@pytest.mark.parametrize("after", [1, 300])
def test_a_jump_in_the_stamps_is_not_taken_for_lag(jump, after):
    lags, behind = lags_given(STAMPS, STAMPS + jump * (np.arange(600) >= after))
    assert len(lags) >= 597 and not behind
