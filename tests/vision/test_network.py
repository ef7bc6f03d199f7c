import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from lpedge.errors import LpedgeError
from lpedge.vision import read, screen, verify
from lpedge.vision.network import WEIGHTS, Network, _across_filters
from tests.vision.pictures import quick


def reference(path, patches):
    """The same stack in floating point, rounding down where the kernel shifts."""
    stored, values = np.load(path), patches[..., None].astype(float)
    for index, (stride_y, stride_x, pad_y, pad_x, dilation, shift) in enumerate(stored["layers"]):
        weights = stored[f"weights{index}"].astype(float)
        reach = [dilation * (size - 1) + 1 for size in weights.shape[1:3]]
        padded = np.pad(values, ((0, 0), (pad_y, pad_y), (pad_x, pad_x), (0, 0)))
        fields = sliding_window_view(padded, reach, (1, 2))[:, ::stride_y, ::stride_x, :, ::dilation, ::dilation]
        if index == 0:  # its products are rounded one by one, at the finest scale that cannot overflow
            _, spare = _across_filters(path, stored["weights0"], stored["biases0"], shift)
            scale = 2.0 ** (spare - shift)
            products = fields * np.rint(weights[..., 0] * scale * 1024) / 1024
            rounded = (np.floor(products).sum(axis=(4, 5)) + np.rint(stored["biases0"] * scale) + 8) / 2**spare
            exact = ((fields * weights[..., 0]).sum(axis=(4, 5)) + stored["biases0"]) / 2**shift
            assert np.abs(rounded - exact).max(initial=0) <= 13 / 2**spare
            values = np.floor(rounded).clip(0, 4095)
            continue
        sums = np.tensordot(fields, weights, ([4, 5, 3], [1, 2, 3])) + stored[f"biases{index}"]
        last = index == len(stored["layers"]) - 1
        values = np.floor(sums / 2**shift).clip(*((-32768, 32767) if last else (0, 4095)))
    return values


def save(path, layers, largest, random):
    stored, channels = {}, 1
    for index, (filters, kernel, *_) in enumerate(layers):
        stored[f"weights{index}"] = random.integers(-largest, largest, (filters, *kernel, channels), np.int16)
        stored[f"biases{index}"] = random.integers(-9999, 9999, filters, np.int32)
        channels = filters
    table = [(*stride, pad, pad, dilation, 9) for _, _, stride, pad, dilation in layers]
    np.savez(path, layers=np.int32(table), fitted=np.zeros(0), **stored)


def pairs(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


FIRST = st.tuples(st.sampled_from([16, 18, 32]), st.just((4, 4)), pairs(1, 4), st.integers(0, 2), st.just(1))
LAYER = st.tuples(st.sampled_from([2, 6, 16, 34]), pairs(1, 4), pairs(1, 2), st.integers(0, 2), st.integers(1, 2))


@quick
@given(FIRST, st.lists(LAYER, min_size=1, max_size=2), pairs(44, 50), st.integers(0, 6), st.sampled_from([90, 900]))
def test_any_stack_matches_the_reference(tmp_path_factory, first, layers, shape, count, largest):
    path, random = tmp_path_factory.mktemp("network") / "net.npz", np.random.default_rng(count)
    save(path, [first, *layers], largest, random)
    patches = random.integers(-511, 512, (count, *shape), np.int16)
    assert np.array_equal(Network(path, *shape, 6)(patches), reference(path, patches))


@pytest.mark.parametrize(
    ("name", "shape"),
    [("screen", (screen.HEIGHT, screen.WIDTH)), ("verifier", verify.WINDOW[1::-1]), ("reader", read.WINDOW[1::-1])],
)
def test_the_shipped_networks_match_the_reference_on_extreme_input(name, shape):
    patches = np.random.default_rng(0).choice(np.int16([-511, 511]), (2, *shape))
    path = WEIGHTS / f"{name}.npz"
    assert np.array_equal(Network(path, *shape, 2)(patches), reference(path, patches))


@pytest.mark.parametrize(
    ("largest", "cause"), [(32000, "layer 0 cannot run in 16"), (3000, "layer 1 cannot run in 32")]
)
def test_weights_that_could_overflow_are_refused(tmp_path, largest, cause):
    save(tmp_path / "net.npz", [(32, (4, 4), (1, 1), 1, 1)] * 2, largest, np.random.default_rng(0))
    with pytest.raises(LpedgeError, match=cause):
        Network(tmp_path / "net.npz", 8, 8, 1)


@pytest.mark.parametrize("shape", [(1, 48, 95), (3, 48, 96)])
def test_patches_that_do_not_fit_are_refused(shape):
    with pytest.raises(ValueError, match="do not fit"):
        Network(WEIGHTS / "screen.npz", 48, 96, 2)(np.zeros(shape, np.int16))
