"""Edge measurements, and integral images that sum them over any rectangle in four reads.

Gradients are central differences in whole grey levels: each component is at most 255 and their length at most 351.
Integral images wrap modulo 2**32, so a rectangle's sum is exact whenever that sum itself is below 2**32.
"""
from libc.stdint cimport uint8_t, uint16_t, uint32_t

from sums cimport ACROSS, DOWN, EDGE, EDGE_X, EDGE_Y, FIRST_COLOUR, LENGTH

cdef extern from "vectorise.h":
    """
    VECTORISED void gradient_row(const uint8_t *, Py_ssize_t, Py_ssize_t, uint16_t *, uint16_t *, uint16_t *);
    VECTORISED void edge_row(const uint16_t *, Py_ssize_t, uint16_t, uint16_t, uint16_t *, uint16_t *, uint16_t *);
    VECTORISED void add_row(const uint32_t *, Py_ssize_t, uint32_t *);
    """

EDGE_PLANES = FIRST_COLOUR


cdef inline uint8_t distance(uint8_t first, uint8_t second) noexcept nogil:
    return <uint8_t>max(first, second) - <uint8_t>min(first, second)


cdef void gradient_row "gradient_row"(const uint8_t* row, Py_ssize_t stride, Py_ssize_t width, uint16_t* across,
                                      uint16_t* down, uint16_t* length) noexcept nogil:
    cdef Py_ssize_t x
    cdef uint16_t longer, shorter
    for x in range(width):
        across[x] = distance(row[x - 1], row[x + 1])
        down[x] = distance(row[x - stride], row[x + stride])
    for x in range(width):
        longer, shorter = max(across[x], down[x]), min(across[x], down[x])
        # Two tangents to the circle stand in for the square root, within 3%.
        length[x] = max(longer, <uint16_t>(7 * longer + 4 * shorter + 4) >> 3)


cdef void edge_row "edge_row"(const uint16_t* strength, Py_ssize_t width, uint16_t y, uint16_t threshold,
                              uint16_t* edge, uint16_t* edge_x, uint16_t* edge_y) noexcept nogil:
    cdef Py_ssize_t index
    cdef uint16_t x = 0, is_edge
    for index in range(width):
        is_edge = strength[index] > threshold
        edge[index], edge_x[index], edge_y[index] = is_edge, is_edge * x, is_edge * y
        x += 1


cdef void add_row "add_row"(const uint32_t* above, Py_ssize_t width, uint32_t* row) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        row[x] += above[x]


def edge_planes(const uint8_t[:, :] image, uint16_t threshold, bint upright_only, uint16_t[:, :, ::1] out):
    cdef Py_ssize_t height = out.shape[1], width = out.shape[2], y
    cdef int measure = ACROSS if upright_only else LENGTH
    if image.shape[0] != height + 2 or image.shape[1] != width + 2 or out.shape[0] < FIRST_COLOUR:
        raise ValueError("`out` needs six planes, each a pixel smaller than the image on every side")
    if image.strides[1] != 1 or not 0 < width <= 0xFFFF or height > 0xFFFF:
        raise ValueError("the pixels of a row must be contiguous, and a side 1 to 65535 pixels")
    with nogil:
        for y in range(height):
            gradient_row(&image[y + 1, 1], image.strides[0], width, &out[<int>ACROSS, y, 0], &out[<int>DOWN, y, 0],
                         &out[<int>LENGTH, y, 0])
            edge_row(&out[measure, y, 0], width, y, threshold, &out[<int>EDGE, y, 0], &out[<int>EDGE_X, y, 0],
                     &out[<int>EDGE_Y, y, 0])


def integrate(const uint16_t[:, :, ::1] planes, uint32_t[:, :, ::1] out):
    cdef Py_ssize_t height = planes.shape[1], width = planes.shape[2], plane, y, x
    if out.shape[0] != planes.shape[0] or out.shape[1] != height + 1 or out.shape[2] != width + 1:
        raise ValueError("`out` needs one more row and one more column than each plane")
    cdef uint32_t running
    with nogil:
        for plane in range(planes.shape[0]):
            for x in range(width + 1):
                out[plane, 0, x] = 0
            for y in range(height):
                running = out[plane, y + 1, 0] = 0
                for x in range(width):
                    running += planes[plane, y, x]
                    out[plane, y + 1, x + 1] = running
                add_row(&out[plane, y, 0], width + 1, &out[plane, y + 1, 0])
