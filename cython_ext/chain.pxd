# The Metropolis-Hastings chain, written once and compiled into each posterior that uses it.
#
# Log densities are natural logarithms in Q16. A target keeps them above -2**29 (-8192 nats), so that the sum of two
# differences fits 32 bits.
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

cdef enum:
    DIMENSIONS = 6
    LOG_ONE = 65536  # one nat
    IMPOSSIBLE = -0x40000000  # the log density of a state outside the support

ctypedef struct State:
    int32_t at[DIMENSIONS]  # each target names its own coordinates

ctypedef struct Random:
    uint64_t seed

ctypedef struct Target:
    void* model
    int32_t (*log_density)(void* model, const State* state) noexcept nogil
    # Moves `proposed`, which arrives as a copy of `current`. Returns log q(current|proposed) - log q(proposed|current).
    int32_t (*propose)(void* model, const State* current, State* proposed, Random* random) noexcept nogil

ctypedef struct Outcome:
    State best
    int32_t best_log_density


cdef inline uint32_t random_bits(Random* random) noexcept nogil:
    # SplitMix64: any seed is a good one, and every platform gives the same stream.
    random.seed += 0x9E3779B97F4A7C15ULL
    cdef uint64_t mixed = random.seed
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9ULL
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBULL
    return <uint32_t>((mixed ^ (mixed >> 31)) >> 32)


cdef inline uint32_t random_below(Random* random, uint32_t limit) noexcept nogil:
    return <uint32_t>((<uint64_t>random_bits(random) * limit) >> 32)


cdef inline int32_t random_step(Random* random, int32_t reach) noexcept nogil:
    # Uniform on -reach..reach: symmetric, so it adds nothing to the proposal ratio.
    return <int32_t>random_below(random, 2 * reach + 1) - reach


cdef inline int32_t fixed_log(uint32_t value) noexcept nogil:
    # ln(value) in Q16 for value >= 1, within 0.0003. The mantissa's logarithm is a quartic fitted on [1, 2).
    cdef int32_t exponent = 31
    cdef int32_t shift = 16
    while shift:
        if value >> (32 - shift) == 0:
            value <<= shift
            exponent -= shift
        shift >>= 1
    cdef int64_t fraction = (value >> 15) & 0xFFFF
    cdef int64_t series = 14699 + ((-3827 * fraction) >> 16)
    series = -30801 + ((series * fraction) >> 16)
    series = 65347 + ((series * fraction) >> 16)
    return exponent * 45426 + <int32_t>((series * fraction) >> 16)


cdef inline Outcome run_chain(const Target* target, State state, Py_ssize_t budget, uint64_t seed,
                              int32_t* trace) noexcept nogil:
    # Exactly `budget` proposals. `trace`, unless NULL, takes a row per iteration: the state, then its log density.
    cdef Random random
    random.seed = seed
    cdef Outcome outcome
    cdef State proposed
    cdef int32_t log_ratio, proposed_density
    cdef int32_t density = target.log_density(target.model, &state)
    cdef Py_ssize_t iteration, axis
    outcome.best = state
    outcome.best_log_density = density
    for iteration in range(budget):
        proposed = state
        log_ratio = target.propose(target.model, &state, &proposed, &random)
        proposed_density = target.log_density(target.model, &proposed)
        if proposed_density != IMPOSSIBLE:
            log_ratio += proposed_density - density
            if log_ratio >= 0 or fixed_log(random_bits(&random) | 1) - 32 * 45426 < log_ratio:
                state = proposed
                density = proposed_density
                if density > outcome.best_log_density:
                    outcome.best = state
                    outcome.best_log_density = density
        if trace != NULL:
            for axis in range(DIMENSIONS):
                trace[iteration * (DIMENSIONS + 1) + axis] = state.at[axis]
            trace[iteration * (DIMENSIONS + 1) + DIMENSIONS] = density
    return outcome
