"""The three networks as PyTorch models, and their export to the integers that the convolution kernel runs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from lpedge.vision.network import ACTIVATION_ONE, OUTPUT_ONE, fits_32_bits

Pair = int | tuple[int, int]


class Block(nn.Module):
    """Convolution, batch norm and rectifier. A block that keeps its shape adds its input; export folds both in."""

    def __init__(
        self, inputs: int, filters: int, kernel: Pair, stride: Pair = 1, pad: Pair = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, filters, kernel, stride, pad, dilation, bias=False)
        self.norm = nn.BatchNorm2d(filters)
        centred = all(
            2 * p == dilation * (k - 1) for k, p in zip(self.conv.kernel_size, self.conv.padding, strict=True)
        )
        self.residual = inputs == filters and stride == 1 and centred
        if self.residual:
            nn.init.constant_(self.norm.weight, 0.5)

    def forward(self, source: Tensor) -> Tensor:
        result = self.norm(self.conv(source))
        return (result.add_(source) if self.residual else result).relu_()

    def folded(self) -> tuple[Tensor, Tensor]:
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        weights = self.conv.weight * gain[:, None, None, None]
        if self.residual:
            weights[:, :, weights.shape[2] // 2, weights.shape[3] // 2] += torch.eye(len(weights))
        return weights, self.norm.bias - self.norm.running_mean * gain


def screen() -> nn.Sequential:
    """96x48 pixels around a peak to a score and a rough outline."""
    return nn.Sequential(
        Block(1, 16, 4, 4, 0),
        Block(16, 24, 3, 2),
        Block(24, 32, 3, 2),
        Block(32, 32, 3),
        Block(32, 96, (3, 6), pad=0),
        nn.Conv2d(96, 8, 1),
    )


def verifier() -> nn.Sequential:
    """80x48 pixels around an outline to 10x6 cells, each with eight logits a side and a score."""
    return nn.Sequential(
        Block(1, 16, 4, 2),
        Block(16, 32, 3, 2),
        Block(32, 32, 3),
        Block(32, 48, 3, 2),
        Block(48, 48, 3),
        Block(48, 48, 3, pad=2, dilation=2),
        Block(48, 48, 3),
        nn.Conv2d(48, 34, 1),
    )


def reader() -> nn.Sequential:
    """112x40 pixels of plate to 28 columns, each with a character of the upper row, one of the lower, and a score."""
    return nn.Sequential(
        Block(1, 24, 4, 2),
        Block(24, 48, 3, 2),
        Block(48, 48, 3),
        Block(48, 64, 3, (2, 1)),
        Block(64, 64, 3),
        Block(64, 160, (5, 1), pad=0),
        Block(160, 160, (1, 3), pad=(0, 1)),
        Block(160, 160, (1, 3), pad=(0, 3), dilation=3),
        Block(160, 160, (1, 3), pad=(0, 6), dilation=6),
        nn.Conv2d(160, 76, 1),
    )


def as_input(patches: np.ndarray) -> Tensor:
    return (torch.from_numpy(patches)[:, None] / ACTIVATION_ONE).contiguous(memory_format=torch.channels_last)


@torch.no_grad()
def export(model: nn.Sequential, path: Path, fitted: Sequence[float] = ()) -> None:
    """Gives each layer the finest weight scale at which no sum can overflow."""
    stored, layers = {}, []
    for index, layer in enumerate(model):
        last = not isinstance(layer, Block)
        conv, (weights, biases) = (layer, (layer.weight, layer.bias)) if last else (layer.conv, layer.folded())
        for shift in range(13, 3, -1):
            scale = 2**shift * (OUTPUT_ONE // ACTIVATION_ONE if last else 1)
            whole = (weights * scale).round().permute(0, 2, 3, 1).long().numpy()
            offsets = (biases * scale * ACTIVATION_ONE).round().long().numpy() + 2 ** (shift - 1)
            if np.abs(whole).max() < 2**15 and fits_32_bits(whole, offsets):
                break
        else:
            raise SystemExit(f"Layer {index} of {path.name} has weights too large for 16 bits: training diverged")
        stored[f"weights{index}"], stored[f"biases{index}"] = whole.astype(np.int16), offsets.astype(np.int32)
        layers.append((*conv.stride, *conv.padding, conv.dilation[0], shift))
    partial = path.with_name(f".{path.name}")
    np.savez(partial, layers=np.array(layers, np.int32), fitted=np.array(fitted, float), **stored)
    partial.replace(path)
