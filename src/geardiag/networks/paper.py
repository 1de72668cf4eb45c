"""The three networks of Sensors 2022, 22(4), 1367.

At 3,201 samples their defaults are the paper's. At other lengths the kernel and depth are scaled.
"""

from torch import Tensor, nn
from torch.nn import functional

from geardiag.networks.convolution import FastConv1d
from geardiag.networks.shapes import Shape

PAPER_LENGTH = 3201
PAPER_DEPTH = 6
NARROWEST_SCALED_KERNEL = 8
FILTERS = (4, 16, 16, 32, 32)  # Before the last layer. A deeper network repeats the last of these.
DENSE_UNITS = 256
DROPOUT_AFTER_POOLS = (2, 4, 5)


class _ConvolutionsThenDense(nn.Module):
    def __init__(self, shape: Shape, layers: list[nn.Module], flattened: int, outputs: int) -> None:
        super().__init__()
        self.shape = shape
        self.features = nn.Sequential(*layers, nn.ReLU(), nn.Flatten())
        self.head = nn.Sequential(nn.Linear(flattened, DENSE_UNITS), nn.ReLU(), nn.Linear(DENSE_UNITS, outputs))
        # TensorFlow's start, which the paper had. With torch's own, the signal fades through six wide layers.
        for layer in self.modules():
            if isinstance(layer, nn.Conv1d | nn.Linear) and layer.bias is not None:
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x))


class CNN(_ConvolutionsThenDense):
    """1-DCNN: one wide convolution, then narrow ones, each followed by a max-pool that halves the length."""

    def __init__(
        self, channels: int, length: int, outputs: int, kernel_size: int | None = None, depth: int | None = None
    ) -> None:
        shape = self.shape_for(length, kernel_size, depth)
        layers: list[nn.Module] = []
        for number, (width, filters) in enumerate(_widths(channels, shape.depth, last=64), start=1):
            kernel = shape.kernel_size if number == 1 else 3
            layers += [FastConv1d(width, filters, kernel, rectify=number > 1), _HalvingPool()]
            if number in DROPOUT_AFTER_POOLS:
                layers.append(nn.Dropout(0.2))
        super().__init__(shape, layers, 64 * (length >> shape.depth), outputs)

    @staticmethod
    def shape_for(length: int, kernel_size: int | None, depth: int | None) -> Shape:
        scaled = max(3, round(50 * length / PAPER_LENGTH))
        shape = Shape(kernel_size or scaled, 1, depth or max(1, min(PAPER_DEPTH, length.bit_length() - 4)))
        if length >> shape.depth == 0:
            raise shape.refusal(length, "its pools leave no samples")
        return shape


class DDCNN(_ConvolutionsThenDense):
    """1-DDCNN: padded convolutions of growing dilation, down to one filter as long as the input."""

    def __init__(
        self,
        channels: int,
        length: int,
        outputs: int,
        kernel_size: int | None = None,
        dilation_growth: int = 2,
        depth: int | None = None,
    ) -> None:
        shape = self.shape_for(length, kernel_size, dilation_growth, depth)
        super().__init__(shape, _dilated_layers(channels, shape, last=1, padded=True), length, outputs)

    @staticmethod
    def shape_for(length: int, kernel_size: int | None, dilation_growth: int, depth: int | None) -> Shape:
        return _scaled_shape(40, length, kernel_size, dilation_growth, depth).padded_over(length, length)


class DDCNN2(_ConvolutionsThenDense):
    """1-DDCNN II: the same without padding, down to 64 short feature maps."""

    def __init__(
        self,
        channels: int,
        length: int,
        outputs: int,
        kernel_size: int | None = None,
        dilation_growth: int = 2,
        depth: int | None = None,
    ) -> None:
        shape = self.shape_for(length, kernel_size, dilation_growth, depth)
        remaining = length - shape.receptive_fields[-1] + 1
        super().__init__(shape, _dilated_layers(channels, shape, last=64, padded=False), 64 * remaining, outputs)

    @staticmethod
    def shape_for(length: int, kernel_size: int | None, dilation_growth: int, depth: int | None) -> Shape:
        shape = _scaled_shape(51, length, kernel_size, dilation_growth, depth)
        if (field := shape.receptive_fields[-1]) > length:
            raise shape.refusal(length, f"it is unpadded, and its receptive field is {field} samples")
        return shape


class _HalvingPool(nn.Module):
    """`MaxPool1d(2)` that keeps channels innermost in memory, as the convolutions want them."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.max_pool2d(x.unsqueeze(2), (1, 2)).squeeze(2)


def _scaled_shape(paper_kernel: int, length: int, kernel_size: int | None, growth: int, depth: int | None) -> Shape:
    """Fill in what is left open, so that the receptive field covers the paper's share of the cycle."""
    reach = (paper_kernel - 1) * (2**PAPER_DEPTH - 1) * length // PAPER_LENGTH

    def kernel_for(layers: int) -> int:
        return 1 + reach // sum(growth**layer for layer in range(layers))

    wide_enough = [n for n in range(1, PAPER_DEPTH + 1) if kernel_for(n) >= NARROWEST_SCALED_KERNEL]
    depth = depth or max(wide_enough, default=1)
    return Shape(kernel_size or max(2, kernel_for(depth)), growth, depth)


def _widths(channels: int, depth: int, last: int) -> list[tuple[int, int]]:
    filters = [FILTERS[min(layer, len(FILTERS) - 1)] for layer in range(depth - 1)]
    return list(zip([channels, *filters], [*filters, last], strict=True))


def _dilated_layers(channels: int, shape: Shape, last: int, padded: bool) -> list[nn.Module]:
    return [
        FastConv1d(width, filters, shape.kernel_size, shape.dilations[layer], padded, rectify=layer > 0)
        for layer, (width, filters) in enumerate(_widths(channels, shape.depth, last))
    ]
