"""The cascade's posterior over a plate's outline, and the proposals that explore it.

The evidence is the verifier's map of the patch, a grid of 8x8-pixel cells. Each cell has eight Q8 logits for each
side of the plate: that the left or right side crosses it at each of its pixel columns, or the top or bottom side at
each of its pixel rows. Along a strip of cells they make a profile, one log probability per pixel.

A state is where the four sides cross the patch's centre lines, in Q8 pixels, then the tilt of top and bottom and the
shear of left and right, as Q12 slopes within +-1. Log densities are Q16: a profile is floored at -16 nats, a side's
weight is Q8 and below 256, and the prior is capped at 1024 nats, so a density stays above -2**29 when the four
weights add up to less than 440.
"""
from libc.stdint cimport int16_t, int32_t, int64_t, uint32_t, uint64_t

from chain cimport (DIMENSIONS, IMPOSSIBLE, LOG_ONE, Outcome, Random, State, Target, fixed_log, random_below,
                    random_step, run_chain)

cdef enum:
    LEFT, RIGHT, TOP, BOTTOM, TILT, SHEAR

cdef enum:
    CELL = 8
    MOST_CELLS = 16  # each way
    PIXEL = 256
    FLOOR = -16 * 256
    LEAST_SIZE = 8 * PIXEL

ctypedef struct Model:
    int32_t strips[2]  # across the left and right sides, then across the top and bottom
    int32_t length[2]  # of those strips, in pixels
    int16_t profiles[4][MOST_CELLS][MOST_CELLS * CELL]
    uint32_t cumulative[4][MOST_CELLS * CELL]  # of each side's jump proposal
    int32_t weights[4]
    int32_t spread[DIMENSIONS]
    State prior


cdef void _read_evidence(Model* model, const int16_t[:, :, ::1] evidence) noexcept nogil:
    cdef Py_ssize_t side, strip, at
    cdef int32_t highest, middle, level
    cdef uint32_t total
    cdef int16_t* profile
    model.strips[0], model.length[0] = evidence.shape[0], CELL * evidence.shape[1]
    model.strips[1], model.length[1] = evidence.shape[1], CELL * evidence.shape[0]
    for side in range(4):
        for strip in range(model.strips[side // 2]):
            profile = model.profiles[side][strip]
            highest = -0x8000
            for at in range(model.length[side // 2]):
                if side < TOP:
                    profile[at] = evidence[strip, at // CELL, CELL * side + at % CELL]
                else:
                    profile[at] = evidence[at // CELL, strip, CELL * side + at % CELL]
                highest = max(highest, profile[at])
            for at in range(model.length[side // 2]):
                profile[at] = max(FLOOR, profile[at] - highest)
        # A jump lands where the two middle strips see the side: its odds halve with each nat below their best.
        middle = model.strips[side // 2] // 2
        total = 0
        for at in range(model.length[side // 2]):
            level = model.profiles[side][middle - 1][at] + model.profiles[side][middle][at]
            total += 0x10000 >> (-level // 512)
            model.cumulative[side][at] = total


cdef inline int32_t _side_fit(const Model* model, const State* state, Py_ssize_t side) noexcept nogil:
    # The mean of the profiles along one side, in Q8. Each strip counts for the length of the side inside it.
    cdef Py_ssize_t strip, axis = side // 2
    cdef int32_t slope = state.at[TILT if axis else SHEAR]
    cdef int32_t start = state.at[2 - 2 * axis], end = state.at[3 - 2 * axis]
    cdef int32_t centre = model.strips[axis] * CELL * PIXEL // 2, last = (model.length[axis] - 1) * PIXEL - 1
    cdef int32_t covered, at, total = 0
    cdef const int16_t* profile
    for strip in range(start // (CELL * PIXEL), (end - 1) // (CELL * PIXEL) + 1):
        covered = min(end, (strip + 1) * CELL * PIXEL) - max(start, strip * CELL * PIXEL)
        at = state.at[side] - PIXEL // 2 + ((slope * (strip * CELL * PIXEL + CELL * PIXEL // 2 - centre)) >> 12)
        at = max(0, min(last, at))
        profile = model.profiles[side][strip] + (at >> 8)
        total += covered * (profile[0] + (((profile[1] - profile[0]) * (at & 255)) >> 8))
    return total // (end - start)


cdef int32_t _log_density(void* data, const State* state) noexcept nogil:
    cdef const Model* model = <Model*>data
    cdef Py_ssize_t axis
    cdef int64_t distance, prior = 0
    cdef int32_t likelihood = 0
    for axis in range(2):
        if (state.at[2 * axis] < 0 or state.at[2 * axis + 1] >= model.length[axis] * PIXEL
                or state.at[2 * axis + 1] - state.at[2 * axis] < LEAST_SIZE
                or not -4096 <= state.at[TILT + axis] <= 4096):
            return IMPOSSIBLE
    for axis in range(4):
        likelihood += model.weights[axis] * _side_fit(model, state, axis)
    for axis in range(DIMENSIONS):
        distance = 256 * (state.at[axis] - model.prior.at[axis]) // model.spread[axis]
        prior += distance * distance // 2
    return likelihood - <int32_t>min(prior, 1024 * LOG_ONE)


cdef inline uint32_t _jump_odds(const uint32_t* cumulative, Py_ssize_t pixel) noexcept nogil:
    return cumulative[pixel] - (cumulative[pixel - 1] if pixel else 0)


cdef int32_t _propose(void* data, const State* current, State* proposed, Random* random) noexcept nogil:
    cdef const Model* model = <Model*>data
    cdef Py_ssize_t pixel = 0, axis = random_below(random, DIMENSIONS)
    cdef uint32_t draw, move = random_below(random, 4)
    if axis >= TILT or move:  # diffusion, in steps of three sizes
        proposed.at[axis] += random_step(random, 96 << (3 * (move % 3) // 2))
        return 0
    cdef const uint32_t* cumulative = model.cumulative[axis]
    draw = random_below(random, cumulative[model.length[axis // 2] - 1])
    while cumulative[pixel] <= draw:
        pixel += 1
    proposed.at[axis] = pixel * PIXEL + random_below(random, PIXEL)
    return fixed_log(_jump_odds(cumulative, current.at[axis] // PIXEL)) - fixed_log(_jump_odds(cumulative, pixel))


def fit_outline(const int16_t[:, :, ::1] evidence, const int32_t[::1] start, const int32_t[::1] spread,
                const int32_t[::1] weights, Py_ssize_t budget, uint64_t seed, int32_t[::1] best,
                int32_t[:, ::1] trace=None):
    """Runs the chain from `start`, which is also the prior's mean. Fills in `best` and returns its log density."""
    cdef Model model
    cdef Target target = Target(&model, _log_density, _propose)
    cdef Outcome outcome
    cdef Py_ssize_t axis
    cdef int32_t* rows = NULL if trace is None else &trace[0, 0]
    with nogil:
        _read_evidence(&model, evidence)
        for axis in range(4):
            model.weights[axis] = weights[axis]
        for axis in range(DIMENSIONS):
            model.prior.at[axis] = start[axis]
            model.spread[axis] = spread[axis]
        outcome = run_chain(&target, model.prior, budget, seed, rows)
        for axis in range(DIMENSIONS):
            best[axis] = outcome.best.at[axis]
    return outcome.best_log_density
