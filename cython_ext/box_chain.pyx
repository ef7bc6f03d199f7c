"""The posterior of Cao et al. over upright boxes, and its corner-shape proposals, for the chain in chain.pxd.

A state is a box's upper-left and lower-right corners, which lie between pixels, and a colour.

Log densities and weights are Q16, alignments (equations 10 and 14) Q10, lengths Q8, the table of equation 9 Q24.
A region has at most 2**19 pixels and 1024 a side, so that sums of coordinates stay below 2**29 and sums of corner
weights (at most 2**12 each) within 2**31. Weights are at most 256, deviations are capped at 64 sigma, and the terms
are added in 64 bits and clamped to the chain's -2**29.
"""
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

from chain cimport (DIMENSIONS, IMPOSSIBLE, LOG_ONE, Outcome, Random, State, Target, fixed_log, random_below,
                    run_chain)
from sums cimport ACROSS, DOWN, EDGE, EDGE_X, FIRST_COLOUR, LENGTH, Sums, box_sum

cdef enum:
    UPPER_LEFT = 0  # a corner's x is at 2 * corner in the state, and its y follows
    LOWER_RIGHT = 1
    COLOUR = 4
    ALIGNED = 1024
    HEAVIEST = 4096
    DIFFUSION_REACH = 2

cdef enum:  # the moves, each as likely as the others
    JUMP_COLOUR
    JUMP_BOX
    JUMP_PLACE
    JUMP_SIZE
    JUMP_SIZE_ON_ONE_AXIS
    DIFFUSE_PLACE
    DIFFUSE_SIZE
    MOVES

ONE_NAT = LOG_ONE
FULL_ALIGNMENT = ALIGNED
HEAVIEST_CORNER = HEAVIEST
TRACE_COLUMNS = DIMENSIONS + 1

ctypedef struct Parameters:  # each pair is for x, then y
    int32_t mean_size[2]
    int32_t size_sigma[2]
    int32_t least_size[2]  # whole pixels: the prior's support
    int32_t most_size[2]
    int32_t centre_sigma[2]
    int32_t colour_weight, gradient_weight, texture_weight
    int32_t gradient_floor  # grey levels

ctypedef struct Model:
    Parameters parameters
    Sums features
    Sums corners  # a plane of proposal weights for each corner
    const int32_t* side_likelihood
    int32_t colours
    int32_t extent[2]

ctypedef struct Window:  # of corner positions, both ends included
    int32_t low[2]
    int32_t high[2]


cdef inline uint32_t along_side(const Sums* sums, int plane, bint upright, int32_t at, int32_t start,
                                int32_t end) noexcept nogil:
    # A side lies between two lines of pixels, and takes both.
    if upright:
        return box_sum(sums, plane, at - 1, start, at + 1, end)
    return box_sum(sums, plane, start, at - 1, end, at + 1)


cdef inline int32_t alignment(uint32_t crossing, uint32_t length, int32_t floor, int32_t run) noexcept nogil:
    # At most 2 * 2048 pixels of 255 levels cross, so the product is below 2**30.
    return min(crossing * ALIGNED // max(length + 2 * floor * run, 1U), <uint32_t>ALIGNED)


cdef inline int64_t gaussian(int64_t deviation, int32_t sigma) noexcept nogil:
    cdef int64_t sigmas = min((deviation if deviation > 0 else -deviation) * 4096 // sigma, 64 * 4096)  # Q12
    return -(sigmas * sigmas >> 9)


cdef int32_t log_density(void* opaque, const State* state) noexcept nogil:
    cdef const Model* model = <const Model*>opaque
    cdef const Parameters* given = &model.parameters
    cdef const Sums* sums = &model.features
    cdef const int32_t* at = &state.at[0]
    cdef int32_t axis, corner, size, side
    for axis in range(2):
        if at[axis] < 1 or at[axis + 2] >= model.extent[axis]:
            return IMPOSSIBLE
        if not given.least_size[axis] <= at[axis + 2] - at[axis] <= given.most_size[axis]:
            return IMPOSSIBLE

    cdef int64_t area = (at[2] - at[0]) * (at[3] - at[1])
    cdef int64_t edges = box_sum(sums, EDGE, at[0], at[1], at[2], at[3])
    cdef int64_t coloured = box_sum(sums, FIRST_COLOUR + at[COLOUR], at[0], at[1], at[2], at[3])
    cdef int64_t total = -((given.colour_weight * (area - coloured) + given.texture_weight * (area - edges)) // area)
    cdef int64_t moment
    cdef uint32_t sides = 0
    cdef int32_t start, end
    for axis in range(2):
        size = at[axis + 2] - at[axis]
        total += gaussian(256 * size - given.mean_size[axis], given.size_sigma[axis])
        if edges:
            moment = box_sum(sums, EDGE_X + axis, at[0], at[1], at[2], at[3])
            total += gaussian(256 * moment // edges + 128 - 128 * (at[axis] + at[axis + 2]), given.centre_sigma[axis])
        start, end = at[1 - axis], at[3 - axis]
        for corner in range(2):
            side = at[2 * corner + axis]
            sides += model.side_likelihood[alignment(along_side(sums, ACROSS + axis, axis == 0, side, start, end),
                                                     along_side(sums, LENGTH, axis == 0, side, start, end),
                                                     given.gradient_floor, end - start)]
    # Equation 8 over its greatest value, 4 in Q24.
    total += given.gradient_weight * <int64_t>(fixed_log(sides) - fixed_log(1 << 26)) // LOG_ONE
    return max(total, 1 - (1 << 29))


cdef inline uint32_t weight_in(const Model* model, int corner, const Window* window) noexcept nogil:
    return box_sum(&model.corners, corner, window.low[0], window.low[1], window.high[0] + 1, window.high[1] + 1)


cdef inline int32_t log_chance(const Model* model, int corner, Window window, const State* state) noexcept nogil:
    # That `draw` puts the corner where `state` has it.
    cdef int32_t x = state.at[2 * corner], y = state.at[2 * corner + 1]
    cdef uint32_t weight = box_sum(&model.corners, corner, x, y, x + 1, y + 1)
    return fixed_log(weight) - fixed_log(weight_in(model, corner, &window))


cdef void draw(const Model* model, int corner, Window window, State* state, Random* random) noexcept nogil:
    # Halves the window until one position is left, keeping the half that holds the drawn share of its weight.
    cdef uint32_t share = random_below(random, weight_in(model, corner, &window))
    cdef uint32_t weight
    cdef int32_t axis, high
    for axis in range(2):
        while window.low[axis] < window.high[axis]:
            high = window.high[axis]
            window.high[axis] = (window.low[axis] + high) >> 1
            weight = weight_in(model, corner, &window)
            if share >= weight:
                share -= weight
                window.low[axis], window.high[axis] = window.high[axis] + 1, high
        state.at[2 * corner + axis] = window.low[axis]


cdef Window window_of(const Model* model, int move, int corner, int held_axis, const State* state) noexcept nogil:
    # Where `move` may put a corner of `state`. It holds the corner's own place, and no place outside the support.
    cdef Window window
    cdef int32_t axis, here, other, least, most, last
    for axis in range(2):
        here, other = state.at[2 * corner + axis], state.at[2 * (1 - corner) + axis]
        least, most, last = model.parameters.least_size[axis], model.parameters.most_size[axis], model.extent[axis] - 1
        if move == JUMP_PLACE or move == DIFFUSE_PLACE:
            least = state.at[axis + 2] - state.at[axis]
        if move == JUMP_BOX or move == JUMP_PLACE or move == DIFFUSE_PLACE:
            window.low[axis], window.high[axis] = 1 + corner * least, last - (1 - corner) * least
        elif corner == LOWER_RIGHT:
            window.low[axis], window.high[axis] = other + least, min(other + most, last)
        else:
            window.low[axis], window.high[axis] = max(other - most, 1), other - least
        if move == DIFFUSE_PLACE or move == DIFFUSE_SIZE:
            window.low[axis] = max(window.low[axis], here - DIFFUSION_REACH)
            window.high[axis] = min(window.high[axis], here + DIFFUSION_REACH)
        if move == JUMP_SIZE_ON_ONE_AXIS and axis == held_axis:
            window.low[axis] = window.high[axis] = here
    return window


cdef int32_t propose(void* opaque, const State* current, State* proposed, Random* random) noexcept nogil:
    cdef const Model* model = <const Model*>opaque
    cdef int move = random_below(random, MOVES), corner = random_below(random, 2), held = random_below(random, 2)
    if move == JUMP_COLOUR:
        proposed.at[COLOUR] = random_below(random, model.colours)
        return 0
    cdef Window forth = window_of(model, move, corner, held, current)
    draw(model, corner, forth, proposed, random)
    cdef int32_t log_ratio = -log_chance(model, corner, forth, proposed)
    cdef int axis, opposite = 1 - corner
    if move == JUMP_PLACE or move == DIFFUSE_PLACE:
        for axis in range(2):
            proposed.at[2 * opposite + axis] += proposed.at[2 * corner + axis] - current.at[2 * corner + axis]
    elif move == JUMP_BOX:
        forth = window_of(model, JUMP_SIZE, opposite, held, proposed)
        draw(model, opposite, forth, proposed, random)
        log_ratio -= log_chance(model, opposite, forth, proposed)
        log_ratio += log_chance(model, opposite, window_of(model, JUMP_SIZE, opposite, held, current), current)
    return log_ratio + log_chance(model, corner, window_of(model, move, corner, held, proposed), current)


cdef Sums sums_of(const uint32_t[:, :, ::1] integrals, int least_planes) except *:
    cdef Sums sums = Sums(NULL, integrals.shape[2] - 1, integrals.shape[1] - 1)
    if integrals.shape[0] < least_planes or not (0 < sums.width <= 1024 and 0 < sums.height <= 1024):
        raise ValueError(f"expected {least_planes} integral images or more, of 1 to 1024 pixels a side")
    if sums.width * sums.height > 1 << 19:
        raise ValueError("a region may have at most 2**19 pixels")
    sums.first = &integrals[0, 0, 0]
    return sums


def corner_weights(const uint32_t[:, :, ::1] features, int arm_width, int arm_height, int gradient_floor,
                   const uint16_t[::1] weight_of, uint16_t[:, :, ::1] out):
    cdef Sums sums = sums_of(features, FIRST_COLOUR)
    if out.shape[0] != 2 or out.shape[1] != sums.height or out.shape[2] != sums.width:
        raise ValueError("`out` needs two planes of the region's size")
    if weight_of.shape[0] != ALIGNED + 1 or not (0 < arm_width <= 1024 and 0 < arm_height <= 1024):
        raise ValueError("`weight_of` needs 1025 entries, and each arm 1 to 1024 pixels")
    cdef int32_t corner, x, y, left, top, right, bottom, best, scale
    with nogil:
        out[:, :, :] = 0
        for corner in range(2):
            best = 1
            for y in range(1, sums.height):
                top, bottom = max(y - corner * arm_height, 0), min(y + (1 - corner) * arm_height, sums.height)
                for x in range(1, sums.width):
                    left, right = max(x - corner * arm_width, 0), min(x + (1 - corner) * arm_width, sums.width)
                    out[corner, y, x] = alignment(
                        along_side(&sums, DOWN, False, y, left, right)
                        + along_side(&sums, ACROSS, True, x, top, bottom),
                        along_side(&sums, LENGTH, False, y, left, right)
                        + along_side(&sums, LENGTH, True, x, top, bottom),
                        gradient_floor, arm_width + arm_height)
                    best = max(best, out[corner, y, x])
            scale = (ALIGNED << 16) // best
            for y in range(sums.height):
                for x in range(sums.width):
                    out[corner, y, x] = min(max(weight_of[out[corner, y, x] * scale >> 16], 1), <int>HEAVIEST)


def sample(const uint32_t[:, :, ::1] features, const uint32_t[:, :, ::1] corners, Parameters parameters,
           const int32_t[::1] side_likelihood, start, Py_ssize_t budget, uint64_t seed, int32_t[:, ::1] trace=None):
    cdef Model model
    model.parameters = parameters
    model.features, model.corners = sums_of(features, FIRST_COLOUR + 1), sums_of(corners, 2)
    model.colours = features.shape[0] - FIRST_COLOUR
    model.extent[0], model.extent[1] = model.features.width, model.features.height
    if model.corners.width != model.extent[0] or model.corners.height != model.extent[1]:
        raise ValueError("`corners` and `features` must cover the same region")
    if side_likelihood.shape[0] != ALIGNED + 1:
        raise ValueError("`side_likelihood` needs 1025 entries")
    model.side_likelihood = &side_likelihood[0]
    cdef int axis
    for axis in range(2):
        if min(parameters.size_sigma[axis], parameters.centre_sigma[axis], parameters.least_size[axis]) < 1:
            raise ValueError("sigmas and sizes must be above 0")
        model.parameters.most_size[axis] = min(parameters.most_size[axis], model.extent[axis])
    if trace is not None and (trace.shape[0] < budget or trace.shape[1] != DIMENSIONS + 1):
        raise ValueError("`trace` needs a row of seven for each iteration")
    cdef State state
    state.at = [*start, 0]
    if not 0 <= state.at[COLOUR] < model.colours or min(start) < 0 or log_density(&model, &state) == IMPOSSIBLE:
        raise ValueError("the chain must start inside the prior's support")
    cdef Target target = Target(&model, log_density, propose)
    cdef int32_t* rows = &trace[0, 0] if trace is not None else NULL
    cdef Outcome outcome
    with nogil:
        outcome = run_chain(&target, state, budget, seed, rows)
    return tuple([outcome.best.at[axis] for axis in range(COLOUR + 1)]), outcome.best_log_density
