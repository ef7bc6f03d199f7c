"""Shannon entropy of small windows, from a table: H = (T[N] - sum of T[n] over the bins) / N, with T[n] = n log2 n.

T and H are bits in Q12. A window holds at most 4096 pixels, so a count fits 16 bits, and no sum of T exceeds
T[4096] = 4096 * 12 * 2**12 < 2**28. H is within one unit of the exact value.
"""
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    LARGEST = 4096
    LANES = 4  # neighbouring pixels often share a bin, and would wait for each other on a single counter

ONE_BIT = 4096
MAX_WINDOW_PIXELS = LARGEST

cdef int32_t n_log_n[LARGEST + 1]


cdef uint64_t log2_q28(uint32_t value) noexcept nogil:
    # Squaring the mantissa (Q31, below 2) doubles its logarithm, which yields one bit a round.
    cdef uint64_t result = 0
    while value >> (result + 1):
        result += 1
    cdef uint64_t mantissa = <uint64_t>value << (31 - result)
    cdef uint64_t carry
    cdef int _bit
    for _bit in range(28):
        mantissa = (mantissa * mantissa) >> 31
        carry = mantissa >> 32
        mantissa >>= carry
        result = 2 * result + carry
    return result


cdef void fill_table() noexcept nogil:
    cdef int32_t count
    for count in range(1, LARGEST + 1):
        n_log_n[count] = <int32_t>((<uint64_t>count * log2_q28(count) + 0x8000) >> 16)


fill_table()


cdef inline int32_t entropy(const uint8_t* row, Py_ssize_t stride, Py_ssize_t width, Py_ssize_t height,
                            int shift) noexcept nogil:
    cdef uint16_t counts[256 * LANES]
    cdef Py_ssize_t bins = 256 >> shift
    cdef uint32_t mask = (bins - 1) * 0x01010101U
    cdef uint32_t four
    cdef Py_ssize_t x, _y, level
    memset(counts, 0, bins * LANES * sizeof(uint16_t))
    for _y in range(height):
        for x in range(width >> 2):
            memcpy(&four, row + 4 * x, 4)
            four = (four >> shift) & mask
            counts[LANES * <size_t>(four & 255)] += 1
            counts[LANES * <size_t>((four >> 8) & 255) + 1] += 1
            counts[LANES * <size_t>((four >> 16) & 255) + 2] += 1
            counts[LANES * <size_t>(four >> 24) + 3] += 1
        for x in range(width & ~3, width):
            counts[LANES * (row[x] >> shift) + (x & 3)] += 1
        row += stride

    cdef uint32_t pixels = width * height
    cdef int32_t total = n_log_n[pixels]
    cdef uint64_t lanes
    for level in range(bins):
        memcpy(&lanes, counts + LANES * level, 8)
        total -= n_log_n[(lanes * 0x0001000100010001ULL) >> 48]  # one product adds the four counters
    return (<uint32_t>total + pixels // 2) // pixels


cdef int bin_shift(const uint8_t[:, :] image, int width, int height, int bins) except -1:
    # Checks what both entry points need, and returns the shift that turns a grey level into its bin.
    if image.shape[1] > 1 and image.strides[1] != 1:
        raise ValueError("the pixels of a row must be contiguous")
    if width < 1 or height < 1 or <int64_t>width * height > LARGEST:
        raise ValueError(f"a window must hold 1 to {MAX_WINDOW_PIXELS} pixels, not {width}x{height}")
    cdef int shift
    for shift in range(8):
        if bins == 256 >> shift:
            return shift
    raise ValueError(f"bins must be a power of two from 2 to 256, not {bins}")


def window_entropies(const uint8_t[:, :] image, const int32_t[:, ::1] peaks, int octave, int width, int height,
                     int bins, int32_t[:] out):
    cdef int shift = bin_shift(image, width, height, bins)
    if peaks.shape[1] < 3 or out.shape[0] < peaks.shape[0]:
        raise ValueError("each peak needs an x, a y, an octave and a place in `out`")
    cdef Py_ssize_t index
    cdef int64_t left, top, right, bottom
    with nogil:
        for index in range(peaks.shape[0]):
            if peaks[index, 2] != octave:
                continue
            left = <int64_t>peaks[index, 0] - width // 2
            top = <int64_t>peaks[index, 1] - height // 2
            right = min(left + width, image.shape[1])
            bottom = min(top + height, image.shape[0])
            left = max(left, 0)
            top = max(top, 0)
            if right > left and bottom > top:
                out[index] = entropy(&image[top, left], image.strides[0], right - left, bottom - top, shift)
            else:
                out[index] = 0


def cell_entropy(const uint8_t[:, :] image, int width, int height, int bins, int32_t[:, ::1] out):
    cdef int shift = bin_shift(image, width, height, bins)
    if out.shape[0] != image.shape[0] // height or out.shape[1] != image.shape[1] // width:
        raise ValueError("`out` must have one place for each whole cell")
    cdef Py_ssize_t row, column
    with nogil:
        for row in range(out.shape[0]):
            for column in range(out.shape[1]):
                out[row, column] = entropy(&image[row * height, column * width], image.strides[0], width, height, shift)
