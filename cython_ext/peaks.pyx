"""Finds the places where gradient windows look most like a row of characters.

A window is at most 23,790. Its response is that less 3/16 of the windows five cells above and below, which silences
fences and foliage: at most 27,359.
"""
from libc.stdint cimport int16_t, int32_t, uint8_t
from libc.string cimport memchr, memmove

cdef extern from "vectorise.h":
    """
    VECTORISED int16_t respond(const int16_t *, const int16_t *, const int16_t *, int16_t *restrict, Py_ssize_t);
    VECTORISED void mark_crests(const int16_t *, const int16_t *, const int16_t *, int16_t, uint8_t *restrict,
                                Py_ssize_t);
    """

cdef enum:
    FLANK = 5  # rows from a window to those it is compared with
    APART_X = 4  # a peak is the highest response within this many cells
    APART_Y = 2
    KEPT = 8  # rows of responses: a power of two above 2 * APART_Y


cdef int16_t _respond "respond"(const int16_t* above, const int16_t* windows, const int16_t* below,
                                int16_t* response, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t x
    cdef int16_t value, highest = 0
    for x in range(width):
        value = windows[x] - 3 * <int16_t>((above[x] >> 4) + (below[x] >> 4))
        response[x] = value
        highest = value if value > highest else highest
    return highest


cdef void _mark_crests "mark_crests"(const int16_t* above, const int16_t* row, const int16_t* below, int16_t lowest,
                                     uint8_t* marks, Py_ssize_t width) noexcept nogil:
    # A first sieve in vector registers: only what tops its four neighbours is worth the full test.
    cdef Py_ssize_t x
    cdef int16_t value, bar, up, down
    for x in range(1, width - 1):
        value, bar, up, down = row[x + 1], row[x - 1], above[x], below[x]
        marks[x] = row[x] >= max(max(value, bar), max(max(up, down), lowest))
    marks[0] = marks[width - 1] = 1


cdef inline int16_t* _row(int16_t* responses, Py_ssize_t y, Py_ssize_t width) noexcept nogil:
    return responses + (y & (KEPT - 1)) * width


cdef inline bint _is_peak(int16_t* responses, Py_ssize_t height, Py_ssize_t width, Py_ssize_t y,
                          Py_ssize_t x) noexcept nogil:
    cdef int16_t value = _row(responses, y, width)[x]
    cdef Py_ssize_t row, column
    for row in range(max(0, y - APART_Y), min(height, y + APART_Y + 1)):
        for column in range(max(0, x - APART_X), min(width, x + APART_X + 1)):
            # Of equal neighbours, the first in reading order is the peak.
            if _row(responses, row, width)[column] + (row < y or (row == y and column < x)) > value:
                return False
    return True


cdef inline void _insert(int32_t* rows, Py_ssize_t last, int32_t x, int32_t y, int32_t octave,
                         int32_t value) noexcept nogil:
    # Keeps rows 0 to `last` in falling order of value. What stood in the last is lost.
    cdef Py_ssize_t middle, place = 0, end = last
    while place < end:
        middle = (place + end) // 2
        if rows[4 * middle + 3] >= value:
            place = middle + 1
        else:
            end = middle
    rows += 4 * place
    memmove(rows + 4, rows, 4 * sizeof(int32_t) * (last - place))
    rows[0], rows[1], rows[2], rows[3] = x, y, octave, value


def keep_peaks(const int16_t[:, ::1] windows, int16_t[::1] scratch, int octave, int32_t[:, ::1] peaks):
    """Merges this octave's peaks into `peaks`: rows of x, y in pixels, octave and response, highest first.

    `scratch` is nine times as wide as `windows`. Only the latest rows of responses are kept, to stay in the cache.
    """
    cdef Py_ssize_t x, y, ahead, height = windows.shape[0], width = windows.shape[1]
    cdef int32_t lowest = peaks[peaks.shape[0] - 1, 3]
    cdef int16_t[KEPT] highest
    cdef int16_t* responses = &scratch[0]
    cdef int16_t* row
    cdef uint8_t* marks = <uint8_t*>(responses + KEPT * width)
    with nogil:
        for ahead in range(height + APART_Y):
            if ahead < height:
                highest[ahead % KEPT] = _respond(
                    &windows[max(0, ahead - FLANK), 0], &windows[ahead, 0], &windows[min(height - 1, ahead + FLANK), 0],
                    _row(responses, ahead, width), width)
            y = ahead - APART_Y
            if y < 0 or highest[y % KEPT] <= lowest:
                continue
            row = _row(responses, y, width)
            _mark_crests(_row(responses, max(0, y - 1), width), row, _row(responses, min(height - 1, y + 1), width),
                         lowest, marks, width)
            x = -1
            while x < width - 1:
                x = <uint8_t*>memchr(marks + x + 1, 1, width - 1 - x) - marks  # the last is always marked
                if row[x] > lowest and _is_peak(responses, height, width, y, x):
                    _insert(&peaks[0, 0], peaks.shape[0] - 1, 4 * x + 2, 4 * y + 2, octave, row[x])
                    lowest = peaks[peaks.shape[0] - 1, 3]


cdef inline int32_t _window_at(const int16_t[:, ::1] windows, Py_ssize_t x, Py_ssize_t y) noexcept nogil:
    return windows[max(0, min(windows.shape[0] - 1, y)), max(0, min(windows.shape[1] - 1, x))]


def describe_peaks(const int16_t[:, ::1] windows, const int32_t[:, ::1] peaks, int octave,
                   int32_t[:, ::1] features):
    """For each peak of this octave, nine window sums, then the octave in Q12 and the response.

    The sums are its own, then the larger and the smaller of four pairs around it. The pairs lie 3 and 6 cells above
    and below, and 5 and 16 cells to either side.
    """
    cdef Py_ssize_t peak, pair, x, y
    cdef int32_t before, after
    cdef int[4] across = [0, 0, 5, 16]
    cdef int[4] down = [3, 6, 0, 0]
    with nogil:
        for peak in range(peaks.shape[0]):
            if peaks[peak, 2] != octave:
                continue
            x, y = peaks[peak, 0] // 4, peaks[peak, 1] // 4
            features[peak, 0] = windows[y, x]
            for pair in range(4):
                before = _window_at(windows, x - across[pair], y - down[pair])
                after = _window_at(windows, x + across[pair], y + down[pair])
                features[peak, 1 + 2 * pair] = max(before, after)
                features[peak, 2 + 2 * pair] = min(before, after)
            features[peak, 9] = octave << 12
            features[peak, 10] = peaks[peak, 3]


def rank_peaks(const int32_t[:, ::1] peaks, const int32_t[:, ::1] features, const int32_t[::1] weights,
               int32_t[:, ::1] ranked):
    """Fills `ranked` with the peaks that have an octave, by the weighted sum of their features, and counts them.

    That sum takes the response's place. Twelve 16-bit features by 12-bit weights keep it below 2**31.
    """
    cdef Py_ssize_t count = 0, feature
    cdef int32_t total
    with nogil:
        while count < peaks.shape[0] and peaks[count, 2] >= 0:
            total = 0
            for feature in range(weights.shape[0]):
                total += features[count, feature] * weights[feature]
            _insert(&ranked[0, 0], count, peaks[count, 0], peaks[count, 1], peaks[count, 2], total)
            count += 1
    return count
