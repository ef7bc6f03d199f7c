"""Grows regions from the local maxima of an entropy map (Algorithm 2 of Safaei et al.).

Entropies are bits in Q12, at most 2**15, and `share` is a fraction in Q12, so their product is below 2**28.
"""
from libc.stdint cimport int32_t

cdef enum:
    CLEARED = -1
    LEFT = 0
    TOP = 1
    RIGHT = 2
    BOTTOM = 3
    CELLS = 4
    PEAK = 5


cdef void grow(int32_t* entropy, int32_t columns, int32_t rows, int32_t seed, int32_t share, int32_t* search_set,
               int32_t* region) noexcept nogil:
    # A cell is cleared as it joins, so it enters the search set once, and the outer loop ends.
    cdef int32_t least = (entropy[seed] * share + 4095) >> 12
    cdef int32_t joined = 1, visited = 0, cell, x, y, side
    cdef int32_t neighbours[4]
    region[LEFT], region[TOP], region[RIGHT], region[BOTTOM], region[PEAK] = columns, rows, 0, 0, entropy[seed]
    search_set[0] = seed
    entropy[seed] = CLEARED
    while visited < joined:
        cell = search_set[visited]
        visited += 1
        x, y = cell % columns, cell // columns
        region[LEFT], region[RIGHT] = min(region[LEFT], x), max(region[RIGHT], x + 1)
        region[TOP], region[BOTTOM] = min(region[TOP], y), max(region[BOTTOM], y + 1)
        neighbours[0] = cell - (x > 0)
        neighbours[1] = cell + (x + 1 < columns)
        neighbours[2] = cell - columns * (y > 0)
        neighbours[3] = cell + columns * (y + 1 < rows)
        for side in range(4):
            if entropy[neighbours[side]] >= least:
                entropy[neighbours[side]] = CLEARED
                search_set[joined] = neighbours[side]
                joined += 1
    region[CELLS] = joined


def grow_regions(int32_t[:, ::1] entropy, const int32_t[::1] seeds, int share, int32_t[::1] search_set,
                 int32_t[:, ::1] out):
    cdef Py_ssize_t cells = entropy.shape[0] * entropy.shape[1]
    if not 0 < share <= 4096:
        raise ValueError("`share` must be above 0 and at most 4096")
    if search_set.shape[0] < cells or out.shape[0] < seeds.shape[0] or out.shape[1] != PEAK + 1:
        raise ValueError("`search_set` needs a place for each cell, and `out` a row of six for each seed")
    cdef Py_ssize_t index, count = 0
    cdef int32_t seed
    with nogil:
        for index in range(seeds.shape[0]):
            seed = seeds[index]
            if 0 <= seed < cells and 0 < (&entropy[0, 0])[seed] <= 1 << 15:
                grow(&entropy[0, 0], entropy.shape[1], entropy.shape[0], seed, share, &search_set[0], &out[count, 0])
                count += 1
    return count
