"""A small residual dilated network that pools over time, so that it cares little when a cycle starts."""

import torch
from torch import Tensor, nn

from geardiag.networks.shapes import Shape

POSITIONS = 400  # What the stem reduces a long cycle to


class ResidualNet(nn.Module):
    """A strided stem, dilated residual blocks with batch norm, then the mean and maximum over time.

    Cycles pass as one-row images, because only those have a channels-last layout, the fastest on a CPU.
    """

    def __init__(
        self,
        channels: int,
        length: int,
        outputs: int,
        kernel_size: int | None = None,
        dilation_growth: int = 2,
        depth: int | None = None,
        width: int = 32,
    ) -> None:
        super().__init__()
        self.shape = self.shape_for(length, kernel_size, dilation_growth, depth)
        stride = _stem_stride(length)
        self.stem = _layer(channels, width, 2 * stride + 1, stride=stride)
        self.blocks = nn.ModuleList(_layer(width, width, self.shape.kernel_size, d) for d in self.shape.dilations)
        self.head = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, outputs))

    @staticmethod
    def shape_for(length: int, kernel_size: int | None, dilation_growth: int, depth: int | None) -> Shape:
        shape = Shape(kernel_size or 5, dilation_growth, depth or min(5, length.bit_length() - 2))
        return shape.padded_over(length // _stem_stride(length), length)

    def forward(self, x: Tensor) -> Tensor:
        # On Apple's GPUs, batch norm gets the gradients of channels-last tensors wrong.
        layout = torch.channels_last if x.device.type == "cpu" else torch.contiguous_format
        x = self.stem(x.unsqueeze(2).contiguous(memory_format=layout))
        for block in self.blocks:
            x = x + block(x)[..., : x.shape[3]]
        return self.head(torch.cat([x.mean((2, 3)), x.amax((2, 3))], dim=1))


def _stem_stride(length: int) -> int:
    return max(1, round(length / POSITIONS))


def _layer(channels: int, filters: int, kernel: int, dilation: int = 1, stride: int = 1) -> nn.Module:
    padding = (dilation * (kernel - 1) + 1) // 2
    convolution = nn.Conv2d(channels, filters, (1, kernel), (1, stride), (0, padding), (1, dilation), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(filters), nn.ReLU(inplace=True))
