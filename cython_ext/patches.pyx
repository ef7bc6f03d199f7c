"""Cuts the small pictures that the networks look at.

Positions are Q16 pixels in 64 bits, so no frame is too large. Bilinear weights are Q8. A standardised patch is Q6,
in units of its middle's spread, and is clipped to +-511 (eight spreads).
"""
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint32_t

cdef extern from "vectorise.h":
    """
    VECTORISED void standardise_patch(int16_t *, int32_t, int32_t);
    VECTORISED void widen_row(const uint8_t *restrict, int16_t *restrict, Py_ssize_t);
    """

cdef enum:
    LEAST_SPREAD = 3  # grey levels added to the spread, so that a flat patch's noise is not blown up


cdef inline int64_t _clamp(int64_t value, int64_t highest) noexcept nogil:
    return 0 if value < 0 else highest if value > highest else value


cdef inline int32_t _square_root(int32_t value) noexcept nogil:
    cdef int32_t root = 0, bit = 1 << 11  # the value is below 2**24
    while bit:
        if (root + bit) * (root + bit) <= value:
            root += bit
        bit >>= 1
    return root


cdef void _standardise "standardise_patch"(int16_t* patch, int32_t height, int32_t width) noexcept nogil:
    # The middle half each way sets the levels: a dark plate on a white car keeps its contrast.
    cdef int32_t total = 0, squares = 0, value, count = (height // 2) * (width // 2)  # count stays below 2**15
    cdef Py_ssize_t x, y
    cdef const int16_t* row
    for y in range(height // 2):
        row = patch + (y + height // 4) * width + width // 4
        for x in range(width // 2):
            total += row[x]
            squares += row[x] * row[x]
    cdef int32_t mean = (16 * total + count // 2) // count  # Q4, like the spread
    cdef int32_t spread = _square_root(
        <int32_t>(256 * (<int64_t>squares * count - <int64_t>total * total) // (<int64_t>count * count)))
    cdef int32_t gain = (64 << 16) // (spread + 16 * LEAST_SPREAD)  # at most 87,381, times at most 4,080
    for x in range(height * width):
        value = ((16 * patch[x] - mean) * gain + 0x8000) >> 16
        patch[x] = max(-511, min(511, value))


cdef void _widen_row "widen_row"(const uint8_t* pixels, int16_t* row, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        row[x] = pixels[x]


def cut_around(const uint8_t[:, :] image, Py_ssize_t x, Py_ssize_t y, int16_t[:, ::1] patch):
    """The standardised pixels around a point inside the image. Beyond its edge, the edge repeats."""
    cdef Py_ssize_t row, column, height = patch.shape[0], width = patch.shape[1], left = x - width // 2
    cdef Py_ssize_t first = max(0, -left), last = min(width, image.shape[1] - left)
    cdef const uint8_t* pixels
    with nogil:
        for row in range(height):
            pixels = &image[_clamp(y - height // 2 + row, image.shape[0] - 1), 0]
            _widen_row(pixels + left + first, &patch[row, first], last - first)
            for column in range(first):
                patch[row, column] = pixels[0]
            for column in range(last, width):
                patch[row, column] = pixels[image.shape[1] - 1]
        _standardise(&patch[0, 0], height, width)


cdef inline int16_t _between_pixels(const uint8_t* origin, Py_ssize_t stride, int64_t x, int64_t y) noexcept nogil:
    cdef const uint8_t* pixel = origin + (y >> 16) * stride + (x >> 16)
    cdef int32_t right = (x >> 8) & 255, lower = (y >> 8) & 255
    # The upper row in the low half and the lower row in the high half, so that one product blends both.
    cdef uint32_t before = pixel[0] | (pixel[stride] << 16), after = pixel[1] | (pixel[stride + 1] << 16)
    cdef uint32_t both = 256 * before + (after - before) * right
    cdef int32_t above = both & 0xFFFF, below = both >> 16
    return (256 * above + (below - above) * lower + 0x8000) >> 16


def resample(const uint8_t[:, :] image, int64_t x, int64_t y, int64_t along_x, int64_t along_y,
             int64_t down_x, int64_t down_y, int16_t[:, ::1] patch):
    """The standardised samples from (x, y), in steps `along` a row and `down` a column.

    The image is at least 2x2. Beyond its edge, the edge repeats.
    """
    cdef Py_ssize_t row, column, stride = image.strides[0]
    cdef int64_t last_x = (<int64_t>(image.shape[1] - 1) << 16) - 1, last_y = (<int64_t>(image.shape[0] - 1) << 16) - 1
    cdef int64_t at_x, at_y, end_x, end_y
    cdef const uint8_t* origin = &image[0, 0]
    cdef int16_t* out = &patch[0, 0]
    with nogil:
        for row in range(patch.shape[0]):
            at_x = x + row * down_x
            at_y = y + row * down_y
            end_x, end_y = at_x + patch.shape[1] * along_x, at_y + patch.shape[1] * along_y
            if min(at_x, end_x, at_y, end_y) >= 0 and max(at_x, end_x) <= last_x and max(at_y, end_y) <= last_y:
                for column in range(patch.shape[1]):
                    out[column] = _between_pixels(origin, stride, at_x + column * along_x, at_y + column * along_y)
            else:
                for column in range(patch.shape[1]):
                    out[column] = _between_pixels(origin, stride, _clamp(at_x + column * along_x, last_x),
                                                  _clamp(at_y + column * along_y, last_y))
            out += patch.shape[1]
        _standardise(&patch[0, 0], patch.shape[0], patch.shape[1])


def is_mostly_dark(const int16_t[:, :] patch):
    """Whether fewer than half the pixels are lighter than their mean."""
    cdef Py_ssize_t row, column, light = 0, count = patch.shape[0] * patch.shape[1]
    cdef int64_t total = 0
    with nogil:
        for row in range(patch.shape[0]):
            for column in range(patch.shape[1]):
                total += patch[row, column]
        for row in range(patch.shape[0]):
            for column in range(patch.shape[1]):
                light += <int64_t>count * patch[row, column] > total
    return 2 * light < count
