"""A stack of convolutions in 16-bit integers: the runtime of all three networks.

Activations are Q6 from 0 to 4095, stored as rows, columns, channels; the last layer's outputs are signed Q8. Each
layer has its own weight scale, undone by `shift`. Sums are 32-bit: lpedge.vision.network refuses a layer whose
sum of |weight| * 4095, with its bias, could reach 2**31.

The first layer is apart. Its filters of 4x4 pixels are too short to vectorise along, so it vectorises across sixteen
filters, in 16-bit sums: pixels of +-511 become Q12, and each product keeps its upper half. lpedge.vision.network picks
the `shift` (at most 2) at which no such sum can reach 2**15.
"""
from libc.stdint cimport int16_t, int32_t
from libc.string cimport memcpy, memset

cdef extern from "vectorise.h":
    """
    /* As many filters at once as leave every sum in a register: aarch64 has 32 of them, AVX2 and armv7 16. */
    #ifdef __aarch64__
    #define FILTERS_AT_ONCE 4
    #else
    #define FILTERS_AT_ONCE 2
    #endif
    /* Left to regroup the sums, GCC adds products to each other first, and loses NEON's multiply-accumulate. */
    __attribute__((optimize("no-tree-reassoc")))
    VECTORISED void filter_four(const int16_t *restrict, const int16_t *restrict, Py_ssize_t, Py_ssize_t,
                                Py_ssize_t, int32_t *restrict);
    /* With VNNI, x86 has 32 registers and a multiply-accumulate too, but GCC makes no clone for it. Filters are
     * too short to gain from 512 bits. */
    #if defined(__x86_64__) && !defined(__clang__)
    #define HAS_VNNI (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vl"))
    __attribute__((target("avx512vnni,avx512vl,avx512bw,prefer-vector-width=256"), optimize("no-tree-reassoc")))
    static void filter_four_vnni(const int16_t *restrict, const int16_t *restrict, Py_ssize_t, Py_ssize_t, Py_ssize_t,
                                 int32_t *restrict);
    #else
    #define HAS_VNNI 0
    #endif
    VECTORISED void activate(const int32_t *restrict, const int32_t *restrict, Py_ssize_t, int32_t, int32_t, int32_t,
                             int16_t *restrict);
    VECTORISED void filter_pixels(const int16_t *restrict, Py_ssize_t, Py_ssize_t, Py_ssize_t, const int16_t *restrict,
                                  int, Py_ssize_t, int16_t *restrict);
    VECTORISED void scale_up(const int16_t *restrict, int16_t *restrict, Py_ssize_t);
    """
    enum: FILTERS_AT_ONCE
    const bint HAS_VNNI

ctypedef struct Layer:  # a row of the table that lpedge.vision.network lays out
    int32_t height, width, channels
    int32_t out_height, out_width, filters
    int32_t kernel_y, kernel_x, stride_y, stride_x, pad_y, pad_x, dilation
    int32_t blocks  # of 16 weights in a filter, the last filled up with zeros; in the first layer, of 16 filters
    int32_t first_weight, first_bias, shift, lowest, highest


cdef inline void _filter_tile(const int16_t* fields, const int16_t* weights, Py_ssize_t length, Py_ssize_t used,
                              Py_ssize_t count, int32_t* sums, Py_ssize_t stride) noexcept nogil:
    # Four pixels by `count` filters, so each value loaded is used several times. `count` is a constant where this is
    # inlined, so only the loop over `used` is left.
    cdef int32_t totals[4][4]
    cdef Py_ssize_t i, pixel, own
    for pixel in range(4):
        for own in range(count):
            totals[pixel][own] = 0
    for i in range(used):
        for pixel in range(4):
            for own in range(count):
                totals[pixel][own] += fields[pixel * length + i] * weights[own * length + i]
    for pixel in range(4):
        for own in range(count):
            sums[pixel * stride + own] = totals[pixel][own]


cdef inline void _filter_tiles(const int16_t* fields, const int16_t* weights, Py_ssize_t blocks, Py_ssize_t used,
                               Py_ssize_t filters, Py_ssize_t at_once, int32_t* sums) noexcept nogil:
    cdef Py_ssize_t first = 0, length = 16 * blocks
    while first + at_once <= filters:
        _filter_tile(fields, weights + first * length, length, 16 * used, at_once, sums + first, filters)
        first += at_once
    if at_once > 2 and first < filters:  # filters come in pairs
        _filter_tile(fields, weights + first * length, length, 16 * used, 2, sums + first, filters)


cdef void _filter_four "filter_four"(const int16_t* fields, const int16_t* weights, Py_ssize_t blocks,
                                     Py_ssize_t used, Py_ssize_t filters, int32_t* sums) noexcept nogil:
    _filter_tiles(fields, weights, blocks, used, filters, FILTERS_AT_ONCE, sums)


cdef void _filter_four_vnni "filter_four_vnni"(const int16_t* fields, const int16_t* weights, Py_ssize_t blocks,
                                               Py_ssize_t used, Py_ssize_t filters, int32_t* sums) noexcept nogil:
    _filter_tiles(fields, weights, blocks, used, filters, 4, sums)


cdef void _activate "activate"(const int32_t* sums, const int32_t* biases, Py_ssize_t count, int32_t shift,
                               int32_t lowest, int32_t highest, int16_t* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef int32_t value
    for i in range(count):
        value = (sums[i] + biases[i]) >> shift
        out[i] = max(lowest, min(highest, value))


cdef inline void _copy(int16_t* target, const int16_t* source, Py_ssize_t count) noexcept nogil:
    # In whole blocks of 16 values, so both have room for 15 more. For so few, a call of memcpy costs as much again.
    cdef Py_ssize_t block
    for block in range((count + 15) >> 4):
        memcpy(target + 16 * block, source + 16 * block, 32)


cdef inline void _gather(const Layer* layer, const int16_t* source, Py_ssize_t y, Py_ssize_t x,
                         int16_t* field) noexcept nogil:
    # Copies what one output pixel sees into a straight run. Beyond the input's edge that is zeros.
    cdef Py_ssize_t row, column, tap_y, tap_x, channels = layer.channels, run = layer.kernel_x * channels
    cdef Py_ssize_t left = x * layer.stride_x - layer.pad_x
    cdef bint unbroken = layer.dilation == 1 and 0 <= left <= layer.width - layer.kernel_x
    for tap_y in range(layer.kernel_y):
        row = y * layer.stride_y - layer.pad_y + tap_y * layer.dilation
        if not 0 <= row < layer.height:
            memset(field, 0, 2 * run)
        elif unbroken:
            _copy(field, source + (row * layer.width + left) * channels, run)
        else:
            for tap_x in range(layer.kernel_x):
                column = left + tap_x * layer.dilation
                if 0 <= column < layer.width:
                    _copy(field + tap_x * channels, source + (row * layer.width + column) * channels, channels)
                else:
                    memset(field + tap_x * channels, 0, 2 * channels)
        field += run


cdef inline (Py_ssize_t, Py_ssize_t) _blocks_inside(const Layer* layer, Py_ssize_t y) noexcept nogil:
    # The first block of a field in this row that is not wholly above the input, and the first that is wholly below it.
    cdef Py_ssize_t top = y * layer.stride_y - layer.pad_y, first = 0, end = layer.kernel_y
    while top + first * layer.dilation < 0:
        first += 1
    while top + (end - 1) * layer.dilation >= layer.height:
        end -= 1
    return first * layer.kernel_x * layer.channels >> 4, (end * layer.kernel_x * layer.channels + 15) >> 4


cdef void _convolve(const Layer* layer, const int16_t* source, Py_ssize_t pictures, const int16_t* weights,
                    const int32_t* biases, int16_t* fields, int32_t* sums, int16_t* out) noexcept nogil:
    cdef Py_ssize_t picture, y, x, row_first, row_end, waiting = 0
    cdef Py_ssize_t first = layer.blocks, end = 0  # outside these blocks, every waiting field is zeros
    cdef Py_ssize_t remaining = pictures * layer.out_height * layer.out_width
    multiply = _filter_four_vnni if HAS_VNNI else _filter_four
    weights += layer.first_weight
    biases += layer.first_bias  # stored four times over, for the four pixels
    for picture in range(pictures):
        for y in range(layer.out_height):
            row_first, row_end = _blocks_inside(layer, y)
            for x in range(layer.out_width):
                _gather(layer, source + picture * layer.height * layer.width * layer.channels, y, x,
                        fields + waiting * 16 * layer.blocks)
                first, end = min(first, row_first), max(end, row_end)
                waiting += 1
                remaining -= 1
                if waiting == 4 or remaining == 0:
                    multiply(fields + 16 * first, weights + 16 * first, layer.blocks, end - first, layer.filters, sums)
                    _activate(sums, biases, waiting * layer.filters, layer.shift, layer.lowest, layer.highest, out)
                    out += waiting * layer.filters
                    waiting, first, end = 0, layer.blocks, 0


cdef void _scale_up "scale_up"(const int16_t* pixels, int16_t* scaled, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        scaled[x] = 64 * pixels[x]


cdef void _filter_pixels "filter_pixels"(const int16_t* pixels, Py_ssize_t width, Py_ssize_t stride, Py_ssize_t count,
                                         const int16_t* weights, int shift, Py_ssize_t filters,
                                         int16_t* out) noexcept nogil:
    # One row of `count` outputs, for sixteen of the filters. `weights` is sixteen taps and the bias, each for all.
    cdef Py_ssize_t _x, own, row, column
    cdef int16_t total, highest = 4095
    cdef int16_t results[16]  # which the compiler knows to overlap nothing
    for _x in range(count):
        for own in range(16):
            total = weights[256 + own]
            for row in range(4):
                for column in range(4):
                    total += <int16_t>((pixels[row * width + column] * weights[64 * row + 16 * column + own]) >> 16)
            total = total >> (shift & 3)
            total = 0 if total < 0 else total
            results[own] = highest if total > highest else total
        memcpy(out, results, sizeof(results))
        pixels += stride
        out += filters


cdef void _first_layer(const Layer* layer, const int16_t* patch, const int16_t* weights, int16_t* padded,
                       int16_t* out) noexcept nogil:
    # The border of `padded` is zeros, and is never written.
    cdef Py_ssize_t y, block, width = layer.width + 2 * layer.pad_x
    for y in range(layer.height):
        _scale_up(patch + y * layer.width, padded + (y + layer.pad_y) * width + layer.pad_x, layer.width)
    for y in range(layer.out_height):
        for block in range(layer.blocks):  # the last overlaps the one before, unless the filters come out even
            _filter_pixels(padded + y * layer.stride_y * width, width, layer.stride_x, layer.out_width,
                           weights + 17 * 16 * block, layer.shift, layer.filters,
                           out + y * layer.out_width * layer.filters + min(16 * block, layer.filters - 16))


def run_network(const int32_t[:, ::1] layers, const int16_t[::1] weights, const int32_t[::1] biases,
                const int16_t[:, :, ::1] patches, int16_t[::1] padded, int16_t[:, ::1] activations,
                int16_t[::1] fields, int32_t[::1] sums, int16_t[:, :, :, ::1] outputs):
    """Runs the patches four at a time. `padded`, `activations` (two rows in turn), `fields` and `sums` are scratch."""
    cdef Py_ssize_t group, index, first, count, last = layers.shape[0] - 1
    cdef const Layer* layer = <const Layer*>&layers[0, 0]
    with nogil:
        for group in range((patches.shape[0] + 3) // 4):
            first = 4 * group
            count = min(4, patches.shape[0] - first)
            for index in range(count):
                _first_layer(layer, &patches[first + index, 0, 0], &weights[0], &padded[0],
                             &activations[0, index * layer.out_height * layer.out_width * layer.filters])
            for index in range(1, last + 1):
                _convolve(layer + index, &activations[1 - (index & 1), 0], count, &weights[0], &biases[0], &fields[0],
                          &sums[0], &outputs[first, 0, 0, 0] if index == last else &activations[index & 1, 0])
