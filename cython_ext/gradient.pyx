"""Cells of 4x4 pixels that score upright strokes and count level edges against them.

A difference d between neighbours counts as min(d, 10) + min(d, 40) / 2 + d / 8: a square root in three straight
pieces, which needs no table and so stays in vector registers. It is at most 61. Only every second row is read,
since a stroke spans many. A cell is (10 * across - 4 * down) / 8, an integer from -244 to 610.
"""
from libc.stdint cimport int16_t, uint8_t

cdef extern from "vectorise.h":
    """
    VECTORISED void score_columns(const uint8_t *restrict, Py_ssize_t, Py_ssize_t, int16_t *restrict, Py_ssize_t);
    VECTORISED void add_fours(const int16_t *restrict, int16_t *restrict, Py_ssize_t);
    """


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


def gradient_cells(const uint8_t[:, :] image, int16_t[::1] columns, int16_t[:, :] cells):
    """`cells` is a quarter of the image each way, rounded down. `columns` is scratch, as long as the image is wide."""
    cdef Py_ssize_t y, stride = image.strides[0], width = 4 * cells.shape[1]
    with nogil:
        # The last column has no neighbour to its right and scores nothing; the last row read is its own neighbour.
        columns[width - 1] = 0
        for y in range(cells.shape[0]):
            _score_columns(&image[4 * y, 0], stride, 2 * stride if 4 * y + 4 < image.shape[0] else 0,
                           &columns[0], min(width, image.shape[1] - 1))
            _add_fours(&columns[0], &cells[y, 0], cells.shape[1])
