# A frame is larger than the nearest caches, and the processor's own prefetching stops at each page.
from libc.stdint cimport uint8_t

cdef extern from *:
    void __builtin_prefetch(const void*) nogil


cdef inline void prefetch_row(const uint8_t[:, :] image, Py_ssize_t y) noexcept nogil:
    cdef Py_ssize_t line
    if y < image.shape[0]:
        for line in range(image.shape[1] // 64):
            __builtin_prefetch(&image[y, 0] + 64 * line)
