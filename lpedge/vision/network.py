"""Loads a network's integer weights and runs it on the convolution kernel."""

from math import tanh
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lpedge.errors import LpedgeError
from lpedge.vision._kernels.convolution import run_network

WEIGHTS = Path(__file__).parent / "weights"
ACTIVATION_ONE, OUTPUT_ONE = 64, 256  # Q6 inside, Q8 out
HIGHEST_ACTIVATION = 4095


def probability(logit: float) -> float:
    """Of a Q8 logit."""
    return 0.5 + 0.5 * tanh(logit / (2 * OUTPUT_ONE))


def fits_32_bits(weights: NDArray[np.integer], biases: NDArray[np.integer]) -> bool:
    """Whether no input at all can overflow a sum."""
    reach = np.abs(weights.astype(np.int64)).reshape(len(weights), -1).sum(axis=1) * HIGHEST_ACTIVATION
    return bool((reach + np.abs(biases.astype(np.int64)) < 2**31).all())


class Network:
    """Convolutions with a rectifier after all but the last. The first has at least 16 filters of 4x4 pixels.

    The file holds, for each layer n, `weights<n>` (filters, rows, columns, channels), `biases<n>` and row n of
    `layers`: stride y and x, padding y and x, dilation, shift. Whatever was fitted with it is in `fitted`.
    """

    def __init__(self, path: Path, height: int, width: int, most_patches: int) -> None:
        with np.load(path) as archive:
            stored = dict(archive)
        self.fitted: list[float] = stored["fitted"].tolist()
        self._patch_shape = height, width
        table, packed, biases = [], [], []
        channels, largest, first_weight, first_bias = 1, 0, 0, 0
        for index, (stride_y, stride_x, pad_y, pad_x, dilation, shift) in enumerate(stored["layers"].tolist()):
            weights, bias = stored[f"weights{index}"], stored[f"biases{index}"]
            filters, kernel_y, kernel_x, depth = weights.shape
            if depth != channels or filters % 2 or not fits_32_bits(weights, bias):
                raise LpedgeError(f"{path}: layer {index} cannot run in 32-bit sums; reinstall lpedge")
            out_height = (height + 2 * pad_y - dilation * (kernel_y - 1) - 1) // stride_y + 1
            out_width = (width + 2 * pad_x - dilation * (kernel_x - 1) - 1) // stride_x + 1
            if index:
                laid_out = np.pad(weights.reshape(filters, -1), ((0, 0), (0, -weights[0].size % 16)))
                blocks = laid_out.shape[1] // 16
            else:
                laid_out, shift = _across_filters(path, weights, bias, shift)
                blocks = len(laid_out)
                self._padded = np.zeros((height + 2 * pad_y) * (width + 2 * pad_x), np.int16)
            limits = (-32768, 32767) if index == len(stored["layers"]) - 1 else (0, HIGHEST_ACTIVATION)
            shapes = (height, width, channels, out_height, out_width, filters)
            taps = (kernel_y, kernel_x, stride_y, stride_x, pad_y, pad_x, dilation)
            table.append((*shapes, *taps, blocks, first_weight, first_bias, shift, *limits))
            packed.append(laid_out)
            biases.append(np.tile(bias, 4))
            first_weight, first_bias = first_weight + laid_out.size, first_bias + 4 * filters
            height, width, channels = out_height, out_width, filters
            largest = max(largest, height * width * channels)
        self._layers = np.array(table, np.int32)
        self._weights = _aligned(first_weight)
        self._weights[:] = np.concatenate([layer.ravel() for layer in packed])
        self._biases = np.concatenate(biases)
        self._activations = np.zeros((2, min(4, most_patches) * largest + 16), np.int16)
        self._fields = _aligned(4 * max(layer.shape[1] for layer in packed[1:]) + 16)
        self._sums = np.zeros(max(map(len, biases)), np.int32)
        self._outputs = np.zeros((most_patches, height, width, channels), np.int16)

    def __call__(self, patches: NDArray[np.int16]) -> NDArray[np.int16]:
        """Q8 outputs as patches, rows, columns, channels; valid until the next call."""
        outputs = self._outputs[: len(patches)]
        if patches.shape != (len(outputs), *self._patch_shape):
            raise ValueError(f"patches of shape {patches.shape} do not fit this network")
        scratch = self._padded, self._activations, self._fields, self._sums
        run_network(self._layers, self._weights, self._biases, patches, *scratch, outputs)
        return outputs


def _across_filters(
    path: Path, weights: NDArray[np.int16], biases: NDArray[np.int32], shift: int
) -> tuple[NDArray[np.int16], int]:
    """The first layer as blocks of 17 rows (the taps, then the bias) by 16 filters, and the shift that is left."""
    if weights.shape[1:] == (4, 4, 1) and len(weights) >= 16:
        for spare in (2, 1, 0):
            taps = np.rint(weights.reshape(-1, 16).T * 2.0 ** (10 + spare - shift))
            bias = np.rint(biases * 2.0 ** (spare - shift)) + 8  # each of the sixteen products is rounded down
            if np.abs(taps).max() < 2**15 and (np.abs(taps).sum(axis=0) / 2 + np.abs(bias) + 16 < 2**15).all():
                rows = np.vstack([taps, bias]).astype(np.int16)
                starts = [min(start, len(weights) - 16) for start in range(0, len(weights), 16)]
                return np.stack([rows[:, start : start + 16] for start in starts]), spare
    raise LpedgeError(f"{path}: layer 0 cannot run in 16-bit sums; reinstall lpedge")


def _aligned(length: int) -> NDArray[np.int16]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    spare = np.zeros(length + 32, np.int16)
    start = -spare.ctypes.data % 64 // 2
    return spare[start : start + length]
