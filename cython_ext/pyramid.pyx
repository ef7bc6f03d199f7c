"""One octave down: each pixel is the rounded mean of four. The sum is at most 1022, so 16 bits hold it."""
from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memcpy

from prefetch cimport prefetch_row

cdef extern from "vectorise.h":
    """
    /* NEON parts odd pixels from even as it loads them. x86 would need shuffles, so it loads a pair as one word. */
    #ifdef __x86_64__
    #define PAIRS_AS_WORDS 1
    #else
    #define PAIRS_AS_WORDS 0
    #endif
    VECTORISED void halve_row(const uint8_t *restrict, const uint8_t *restrict, uint8_t *restrict, Py_ssize_t);
    """
    enum: PAIRS_AS_WORDS


cdef inline uint16_t _pair_sum(const uint8_t* pixels) noexcept nogil:
    cdef uint16_t pair
    if not PAIRS_AS_WORDS:
        return pixels[0] + pixels[1]
    memcpy(&pair, pixels, 2)
    return (pair & 255) + (pair >> 8)


cdef void _halve_row "halve_row"(const uint8_t* upper, const uint8_t* lower, uint8_t* half,
                                 Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        half[x] = <uint16_t>(_pair_sum(upper + 2 * x) + _pair_sum(lower + 2 * x) + 2) >> 2


def halve(const uint8_t[:, :] image, uint8_t[:, ::1] half):
    cdef Py_ssize_t y
    with nogil:
        for y in range(half.shape[0]):
            prefetch_row(image, 2 * y + 4)
            prefetch_row(image, 2 * y + 5)
            _halve_row(&image[2 * y, 0], &image[2 * y + 1, 0], &half[y, 0], half.shape[1])
