# Reads the integral images that integrals.pyx makes.
from libc.stdint cimport int32_t, uint32_t

cdef enum:  # the planes, in order
    ACROSS  # |gx|
    DOWN  # |gy|
    LENGTH  # of the gradient
    EDGE  # 1 at an edge pixel
    EDGE_X  # the column of each such pixel
    EDGE_Y  # and its row
    FIRST_COLOUR  # then a plane for each colour, 1 where the pixel has it

ctypedef struct Sums:
    const uint32_t* first
    int32_t width, height  # of the summed planes; each integral image has one more of both


cdef inline uint32_t box_sum(const Sums* sums, int32_t plane, int32_t left, int32_t top, int32_t right,
                             int32_t bottom) noexcept nogil:
    # `right` and `bottom` are exclusive.
    cdef const uint32_t* upper = sums.first + (plane * (sums.height + 1) + top) * (sums.width + 1)
    cdef const uint32_t* lower = upper + (bottom - top) * (sums.width + 1)
    return lower[right] - lower[left] - upper[right] + upper[left]
