"""A small residual dilated network that pools over time, so that it cares little when a cycle starts."""

import torch
from torch import Tensor, nn

from geardiag.networks.convolution import as_image, normalised_layer, stem_stride
from geardiag.networks.shapes import Shape


class ResidualNet(nn.Module):
    """A strided stem, dilated residual blocks with batch norm, then the mean and maximum over time."""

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
        stride = stem_stride(length)
        self.stem = normalised_layer(channels, width, 2 * stride + 1, stride=stride)
        self.blocks = nn.ModuleList(
            normalised_layer(width, width, self.shape.kernel_size, d) for d in self.shape.dilations
        )
        self.head = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, outputs))

    @staticmethod
    def shape_for(length: int, kernel_size: int | None, dilation_growth: int, depth: int | None) -> Shape:
        shape = Shape(kernel_size or 5, dilation_growth, depth or min(5, length.bit_length() - 2))
        return shape.padded_over(length // stem_stride(length), length)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(as_image(x))
        for block in self.blocks:
            x = x + block(x)[..., : x.shape[3]]
        return self.head(torch.cat([x.mean((2, 3)), x.amax((2, 3))], dim=1))
