"""Convolutions in the forms that a CPU runs fastest."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from geardiag.networks.spectral.operator import spectral_conv1d

NARROWEST_SPECTRAL_KERNEL = 8
POSITIONS = 400  # What a stem reduces a long cycle to


class FastConv1d(nn.Conv1d):
    """A drop-in `nn.Conv1d` that picks the fastest method for its input.

    It has stride 1, with or without the padding that keeps the length.
    With `rectify` the input first passes a ReLU, so the layer before it needs none of its own.
    """

    def __init__(
        self, channels: int, filters: int, kernel: int, dilation: int = 1, padded: bool = True, rectify: bool = False
    ) -> None:
        super().__init__(channels, filters, kernel, dilation=dilation)
        reach = dilation * (kernel - 1) if padded else 0
        self.margins = (reach // 2, reach - reach // 2)
        self.rectify = rectify

    def forward(self, x: Tensor) -> Tensor:
        assert self.bias is not None
        if x.device.type != "cpu" or torch.jit.is_tracing() or torch.compiler.is_compiling():
            return self.stock(x)
        is_float32 = x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if is_float32 and self.kernel_size[0] >= NARROWEST_SPECTRAL_KERNEL:
            return spectral_conv1d(x, self.weight, self.bias, self.dilation[0], self.margins, self.rectify)
        return self.channels_last(x)

    def stock(self, x: Tensor) -> Tensor:
        return super().forward(functional.pad(x.relu() if self.rectify else x, self.margins))

    def channels_last(self, x: Tensor) -> Tensor:
        """oneDNN is fastest with channels innermost, a layout that torch offers only to images."""
        left, right = self.margins
        image = (x.relu() if self.rectify else x).unsqueeze(2).contiguous(memory_format=torch.channels_last)
        image = functional.conv2d(
            image, self.weight.unsqueeze(2), self.bias, padding=(0, right), dilation=(1, self.dilation[0])
        )
        return image.squeeze(2) if left == right else image[:, :, 0, 1:]


def stem_stride(length: int) -> int:
    return max(1, round(length / POSITIONS))


def as_image(x: Tensor) -> Tensor:
    """(batch, channels, length) as one-row images, because only those have the channels-last layout."""
    # On Apple's GPUs, batch norm gets the gradients of channels-last tensors wrong.
    layout = torch.channels_last if x.device.type == "cpu" else torch.contiguous_format
    return x.unsqueeze(2).contiguous(memory_format=layout)


def normalised_layer(
    channels: int, filters: int, kernel: int, dilation: int = 1, stride: int = 1, padding: int | None = None
) -> nn.Module:
    """A convolution, batch norm and ReLU on one-row images. By default it is padded to lose no position."""
    padding = (dilation * (kernel - 1) + 1) // 2 if padding is None else padding
    convolution = nn.Conv2d(channels, filters, (1, kernel), (1, stride), (0, padding), (1, dilation), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(filters), nn.ReLU(inplace=True))
