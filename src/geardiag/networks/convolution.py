"""A drop-in `nn.Conv1d` that picks the fastest method for its input."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from geardiag.networks.spectral.operator import spectral_conv1d

NARROWEST_SPECTRAL_KERNEL = 8


class FastConv1d(nn.Conv1d):
    """Stride 1, with or without the padding that keeps the length. Its weights are those of `nn.Conv1d`.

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
