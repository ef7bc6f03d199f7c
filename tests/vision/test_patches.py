import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lpedge.vision._kernels.patches import cut_around, is_mostly_dark
from lpedge.vision.geometry import Outline
from lpedge.vision.pyramid import Pyramid, Window
from tests.vision.pictures import pictures, quick


def assert_standardised(patch, pixels, grey_levels):
    height, width = pixels.shape
    middle = pixels[height // 4 :, width // 4 :][: height // 2, : width // 2]
    gain = 64 / (middle.std() + 3)
    expected = np.clip((pixels - middle.mean()) * gain, -511, 511)
    assert (np.abs(patch - expected) <= 1 + grey_levels * gain + 0.03 * (1 + 4 * grey_levels) * np.abs(expected)).all()


@quick
@given(pictures(), st.floats(0, 0.999), st.floats(0, 0.999))
def test_a_patch_around_a_point_repeats_the_edge(image, across, down):
    x, y = int(across * image.shape[1]), int(down * image.shape[0])
    patch = np.empty((48, 96), np.int16)
    cut_around(image, x, y, patch)
    assert_standardised(patch, np.pad(image, ((24, 24), (48, 48)), "edge")[y : y + 48, x : x + 96].astype(float), 0.05)


@quick
@given(pictures(), st.complex_numbers(max_magnitude=200), st.floats(-0.5, 0.5), st.floats(-0.3, 0.3))
def test_a_rectified_patch_matches_bilinear_sampling(image, centre, tilt, shear):
    outline = Outline(centre, 30 * np.exp(1j * tilt), 14j * np.exp(1j * shear))
    window = Window(40, 24, 32, 12)
    patch = window.buffer(1)[0]
    window.cut([image], outline, patch)

    rows, columns = np.indices(patch.shape)
    points = outline.at((columns - 19.5) / 32, (rows - 11.5) / 12) - (0.5 + 0.5j)
    x, y = points.real.clip(0, image.shape[1] - 1.000001), points.imag.clip(0, image.shape[0] - 1.000001)
    left, top, right, lower = x.astype(int), y.astype(int), x % 1, y % 1
    expected = (image[top, left] * (1 - right) + image[top, left + 1] * right) * (1 - lower)
    expected += (image[top + 1, left] * (1 - right) + image[top + 1, left + 1] * right) * lower
    assert_standardised(patch, expected, 0.6 + 2.5 * image.max() / 255)


def test_every_octave_puts_the_plate_in_the_same_place():
    window = Window(40, 24, 32, 12)
    patches = window.buffer(3)
    for scale, patch in zip((1, 2, 8), patches, strict=True):
        image = np.zeros((40 * scale, 64 * scale), np.uint8)
        image[14 * scale : 26 * scale, 16 * scale : 48 * scale] = 200
        window.cut(Pyramid().build(image), Outline.of_box(tuple(scale * np.array([16, 14, 32, 12]))), patch)
        assert np.array_equal(patch > -100, np.pad(np.ones((12, 32), bool), ((6, 6), (4, 4))))


@quick
@given(pictures(), st.integers(0, 300))
def test_a_patch_is_mostly_dark_if_fewer_than_half_its_pixels_are_above_its_mean(image, offset):
    patch = (image.astype(np.int16) - offset)[:, ::2]
    assert is_mostly_dark(patch) == ((patch > patch.mean()).mean() < 0.5)
