"""Windows that score upright strokes and count level edges against them.

A difference d between neighbours counts as min(d, 10) + min(d, 40) / 2 + d / 8: a square root in three straight
pieces, which needs no table and so stays in vector registers. It is at most 61. Only every second row is read,
since a stroke spans many. A cell of 4x4 pixels is (10 * across - 4 * down) / 8, an integer from -244 to 610. A window
is the sum of the 13x3 cells around one, so it is at most 23,790 and fits 16 bits.
"""
from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memset

from prefetch cimport prefetch_row

cdef extern from "vectorise.h":
    """
    VECTORISED void score_columns(const uint8_t *restrict, Py_ssize_t, Py_ssize_t, int16_t *restrict, Py_ssize_t);
    VECTORISED void add_fours(const int16_t *restrict, int16_t *restrict, Py_ssize_t);
    VECTORISED void add_window(const int16_t *restrict, int16_t *restrict, int16_t *restrict, Py_ssize_t);
    """

cdef enum:
    REACH = 6  # cells to either side of a window's centre
    VECTOR = 32  # pixels in the widest register


cdef inline uint8_t _least(uint8_t a, uint8_t b) noexcept nogil:
    return a if a < b else b


cdef inline uint8_t _strength(uint8_t a, uint8_t b) noexcept nogil:
    cdef uint8_t difference = (a if a > b else b) - _least(a, b)
    return _least(difference, 10) + <uint8_t>(_least(difference, 40) >> 1) + <uint8_t>(difference >> 3)


cdef void _score_columns "score_columns"(const uint8_t* top, Py_ssize_t stride, Py_ssize_t last_step,
                                         int16_t* columns, Py_ssize_t width) noexcept nogil:
    cdef const uint8_t* third = top + 2 * stride
    cdef const uint8_t* below = third + last_step
    cdef uint8_t across, down
    cdef Py_ssize_t x
    for x in range(width):
        across = _strength(top[x], top[x + 1]) + _strength(third[x], third[x + 1])
        down = _strength(top[x], third[x]) + _strength(third[x], below[x])
        columns[x] = 10 * across - 4 * down


cdef void _add_fours "add_fours"(const int16_t* columns, int16_t* cells, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        cells[x] = <int16_t>(columns[4 * x] + columns[4 * x + 1] + columns[4 * x + 2] + columns[4 * x + 3]) >> 3


cdef void _add_window "add_window"(const int16_t* cells, int16_t* stacks, int16_t* windows,
                                   Py_ssize_t width) noexcept nogil:
    # `cells` holds three rows, in any order. `stacks` takes their sum, between margins of zeros.
    cdef Py_ssize_t x, offset
    cdef int16_t total
    for x in range(width):
        stacks[REACH + x] = cells[x] + cells[x + width] + cells[x + 2 * width]
    for x in range(width):
        total = 0
        for offset in range(2 * REACH + 1):
            total += stacks[x + offset]
        windows[x] = total


def gradient_windows(const uint8_t[:, :] image, int16_t[::1] scratch, int16_t[:, ::1] windows):
    """`windows` is a quarter of the image each way, rounded down. `scratch` is eight times as wide, and 12 more.

    Cells beyond the image count as zero. Only three rows of cells are kept, so that they stay in the cache.
    """
    cdef Py_ssize_t y, last_step, stride = image.strides[0], height = windows.shape[0], width = windows.shape[1]
    cdef Py_ssize_t scored = min(4 * width, image.shape[1] - 1)
    cdef Py_ssize_t tail = max(0, scored - VECTOR)  # one more whole vector, overlapping, is quicker than single pixels
    cdef int16_t* columns = &scratch[0]
    cdef int16_t* cells = columns + 4 * width
    cdef int16_t* stacks = cells + 3 * width
    with nogil:
        memset(columns, 0, (8 * width + 2 * REACH) * sizeof(int16_t))
        for y in range(height + 1):
            if y < height:
                prefetch_row(image, 4 * y + 6)
                prefetch_row(image, 4 * y + 8)
                # The last column has no neighbour to its right and scores nothing; the last row is its own neighbour.
                last_step = 2 * stride if 4 * y + 4 < image.shape[0] else 0
                _score_columns(&image[4 * y, 0], stride, last_step, columns, scored - scored % VECTOR)
                _score_columns(&image[4 * y, tail], stride, last_step, columns + tail, scored - tail)
                _add_fours(columns, cells + y % 3 * width, width)
            else:
                memset(cells + y % 3 * width, 0, width * sizeof(int16_t))
            if y:
                _add_window(cells, stacks, &windows[y - 1, 0], width)
