import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpedge.vision._kernels.entropy import ONE_BIT, cell_entropy, window_entropies

BINS = st.sampled_from([2, 8, 32, 256])


def reference(pixels, bins):
    shares = np.histogram(pixels, bins, (0, 256))[0] / max(pixels.size, 1)
    shares = shares[shares > 0]
    return -(shares * np.log2(shares)).sum()


@st.composite
def padded_images(draw):
    height, width, padding = draw(st.integers(1, 70)), draw(st.integers(1, 90)), draw(st.integers(0, 9))
    random = np.random.default_rng(draw(st.integers(0, 999)))
    return random.integers(0, draw(st.integers(1, 256)), (height, width + padding), np.uint8)[:, :width]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(padded_images(), st.integers(1, 64), st.integers(1, 64), BINS)
def test_windows_match_the_reference_and_are_clipped(image, width, height, bins):
    centres = np.random.default_rng(width).integers(-40, 120, (12, 2), np.int32)
    centres[:2] = [[2**31 - 1, 0], [-(2**31), -(2**31)]]
    out = np.full(len(centres), -1, np.int32)
    window_entropies(image, np.c_[centres, np.int32([3] * 11 + [2])], 3, width, height, bins, out)
    assert out[-1] == -1  # of another octave
    for (x, y), bits in zip(centres[:-1].tolist(), out[:-1], strict=True):
        left, top = x - width // 2, y - height // 2
        window = image[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        assert bits == pytest.approx(reference(window, bins) * ONE_BIT, abs=1)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(padded_images(), st.integers(5, 20), st.integers(5, 12), BINS)
def test_cells_match_the_reference(image, width, height, bins):
    out = np.empty((image.shape[0] // height, image.shape[1] // width), np.int32)
    cell_entropy(image, width, height, bins, out)
    for (row, column), bits in np.ndenumerate(out):
        cell = image[row * height : (row + 1) * height, column * width : (column + 1) * width]
        assert bits == pytest.approx(reference(cell, bins) * ONE_BIT, abs=1)


@pytest.mark.parametrize(("levels", "bits"), [(1, 0), (256, 8)])
def test_the_largest_window_is_exact_at_both_extremes(levels, bits):
    out = np.empty((1, 1), np.int32)
    cell_entropy((np.arange(4096) % levels).astype(np.uint8).reshape(64, 64), 64, 64, 256, out)
    assert out[0, 0] == bits * ONE_BIT


@pytest.mark.parametrize(
    ("step", "width", "bins", "places", "cause"),
    [(2, 4, 32, 1, "contiguous"), (1, 2000, 32, 1, "4096"), (1, 4, 30, 1, "power of two"), (1, 4, 32, 0, "place")],
)
def test_what_would_overrun_a_buffer_is_refused(step, width, bins, places, cause):
    image = np.zeros((8, 8), np.uint8)[:, ::step]
    with pytest.raises(ValueError, match=cause):
        window_entropies(image, np.zeros((1, 3), np.int32), 0, width, 4, bins, np.empty(places, np.int32))
