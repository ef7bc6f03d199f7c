from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from lpedge.vision._kernels.gradient import gradient_windows
from lpedge.vision._kernels.peaks import describe_peaks, keep_peaks, rank_peaks
from lpedge.vision.pyramid import Pyramid
from tests.vision.pictures import pictures, quick


@quick
@given(pictures(least=24))
def test_each_octave_is_the_mean_of_four_pixels(image):
    octaves = Pyramid().build(image)
    assert octaves[0] is image
    assert 12 <= min(octaves[-1].shape) < 24
    for larger, half in pairwise(octaves):
        height, width = half.shape
        mean = larger[: 2 * height, : 2 * width].reshape(height, 2, width, 2).mean(axis=(1, 3))
        assert np.array_equal(half, np.floor(mean + 0.5))


def test_the_pyramid_reuses_its_buffers():
    pyramid = Pyramid()
    assert pyramid.build(np.zeros((64, 64), np.uint8))[1] is pyramid.build(np.ones((64, 64), np.uint8))[1]


@quick
@given(pictures())
def test_gradient_windows_match_the_reference(image):
    height, width = image.shape[0] // 4, image.shape[1] // 4
    windows = np.empty((height, width), np.int16)
    gradient_windows(image, np.full(8 * width + 12, 999, np.int16), windows)

    def strength(axis):
        difference = np.abs(np.diff(image[::2].astype(float), axis=axis, append=image[::2].take([-1], axis)))
        return np.minimum(difference, 10) + np.floor(np.minimum(difference, 40) / 2) + np.floor(difference / 8)

    pixels = 10 * strength(1) - 4 * strength(0)
    pixels[:, -1] = 0
    cells = pixels[: 2 * height, : 4 * width].reshape(height, 2, width, 4).sum(axis=(1, 3)) // 8
    assert np.array_equal(windows, windows_of(cells))
    assert -244 <= cells.min() <= cells.max() <= 610


def windows_of(cells):
    return sliding_window_view(np.pad(cells.astype(float), ((1, 1), (6, 6))), (3, 13)).sum(axis=(2, 3))


def find_peaks(cells, count):
    windows, peaks = windows_of(cells).astype(np.int16), np.tile(np.int32([0, 0, -1, 0]), (count, 1))
    keep_peaks(windows, np.full(9 * windows.shape[1], 32767, np.int16), 2, peaks)
    return windows, peaks[peaks[:, 2] == 2]


@quick
@given(st.integers(1, 40), st.integers(1, 70), st.integers(1, 30), st.sampled_from([(-244, 611), (0, 2), (610, 611)]))
def test_peaks_are_the_highest_local_maxima(height, width, count, levels):
    cells = np.random.default_rng(height * width).integers(*levels, (height, width), np.int16)
    windows, peaks = find_peaks(cells, count)

    flanks = np.pad(windows.astype(int) // 16, ((5, 5), (0, 0)), "edge")
    response = windows - 3 * (flanks[:-10] + flanks[10:])

    earlier_wins = response - np.arange(response.size).reshape(response.shape) / (2 * response.size)
    highest = sliding_window_view(np.pad(earlier_wins, ((2, 2), (4, 4)), constant_values=-np.inf), (5, 9))
    places = np.argwhere((earlier_wins == highest.max(axis=(2, 3))) & (response > 0)).tolist()
    places.sort(key=lambda place: -earlier_wins[tuple(place)])
    assert peaks.tolist() == [[4 * x + 2, 4 * y + 2, 2, response[y, x]] for y, x in places[:count]]


@quick
@given(st.integers(1, 30), st.integers(1, 50))
def test_a_peak_is_described_by_the_windows_around_it(height, width):
    windows, peaks = find_peaks(np.random.default_rng(width).integers(0, 600, (height, width), np.int16), 8)
    features = np.zeros((len(peaks), 11), np.int32)
    describe_peaks(windows, peaks, 1, features)
    assert not features.any()
    describe_peaks(windows, peaks, 2, features)
    assert features[:, 9:].tolist() == [[2 * 4096, response] for response in peaks[:, 3]]
    padded = np.pad(windows, 16, "edge")
    for (x, y), described in zip(peaks[:, :2] // 4 + 16, features[:, :9].tolist(), strict=True):
        expected = [padded[y, x]]
        for across, down in ((0, 3), (0, 6), (5, 0), (16, 0)):
            expected += sorted([padded[y - down, x - across], padded[y + down, x + across]], reverse=True)
        assert described == expected


@quick
@given(st.integers(0, 20), st.sampled_from([2, 2**15]))
def test_peaks_are_ranked_by_their_weighted_features_and_ties_keep_their_order(count, largest):
    random = np.random.default_rng(count)
    peaks, ranked = random.integers(0, 5, (2, 20, 4), np.int32)
    peaks[count:, 2] = -1
    features, weights = (
        random.integers(-largest, largest, (20, 12), np.int32),
        random.integers(-4000, 4000, 12, np.int32),
    )
    assert rank_peaks(peaks, features, weights, ranked) == count
    expected = np.c_[peaks[:, :3], features.astype(float) @ weights][:count].tolist()
    assert ranked[:count].tolist() == sorted(expected, key=lambda peak: -peak[3])
