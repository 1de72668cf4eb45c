"""A small network that sizes faults. It keeps every sample, yet does most of its work at coarse steps of time."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from geardiag.networks.convolution import as_image, normalised_layer, stem_stride

WIDENING = 1.4  # Of each stage over the one before
DILATED_BLOCKS = 3
DENSE_UNITS = 128


class PyramidNet(nn.Module):
    """A stem over patches of samples, `depth` stages that each halve the length, then dilated residual blocks.

    The head reads each stage's mean over time, which measures durations, and the last one's maximum.
    """

    def __init__(
        self,
        channels: int,
        length: int,
        outputs: int,
        kernel_size: int = 3,
        dilation_growth: int = 2,
        depth: int = 3,
        width: int = 24,
    ) -> None:
        super().__init__()
        self.patch = stem_stride(length)
        widths = [8 * max(1, round(width * WIDENING**stage / 8)) for stage in range(depth + 1)]
        self.stem = normalised_layer(channels * self.patch, widths[0], 3)
        self.halvings = nn.ModuleList(normalised_layer(a, b, 4, stride=2, padding=1) for a, b in pairwise(widths))
        self.blocks = nn.ModuleList(normalised_layer(each, each, kernel_size) for each in widths[1:])
        dilations = [dilation_growth ** (n + 1) for n in range(DILATED_BLOCKS)]
        self.dilated = nn.ModuleList(normalised_layer(widths[-1], widths[-1], kernel_size, d) for d in dilations)
        self.head = nn.Sequential(
            nn.Linear(sum(widths[1:]) + widths[-1], DENSE_UNITS),
            nn.SiLU(),
            nn.Linear(DENSE_UNITS, DENSE_UNITS),
            nn.SiLU(),
            nn.Linear(DENSE_UNITS, outputs),
        )

    def forward(self, x: Tensor) -> Tensor:
        _, channels, length = map(int, x.shape)
        positions = length // self.patch
        patches = x[..., : positions * self.patch].reshape(-1, channels, positions, self.patch)
        x, means = self.stem(as_image(patches.transpose(1, 2).flatten(2).transpose(1, 2))), []
        for halve, block in zip(self.halvings, self.blocks, strict=True):
            x = _add(block, halve(x))
            means.append(x.mean((2, 3)))
        for block in self.dilated:
            x = _add(block, x)
        return self.head(torch.cat([*means[:-1], x.mean((2, 3)), x.amax((2, 3))], dim=1))


def _add(block: nn.Module, x: Tensor) -> Tensor:
    change = block(x)
    return x + (change if change.shape == x.shape else change[..., :-1])  # An even kernel gives one position more.
