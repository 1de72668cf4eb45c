"""The arithmetic of dilated stacks. It needs no torch, so shapes are checked before any work starts."""

from dataclasses import dataclass

from geardiag.errors import InputError

PAPER_LENGTH = 3201
PAPER_DEPTH = 6
PAPER_KERNELS = {"CNN": 50, "DDCNN": 40, "DDCNN2": 51}
NARROWEST_SCALED_KERNEL = 8
RESIDUAL_KERNEL = 5
RESIDUAL_DEPTH = 5
RESIDUAL_POSITIONS = 400  # What the residual network's stem reduces a long cycle to


@dataclass(frozen=True)
class Shape:
    kernel_size: int
    dilation_growth: int
    depth: int

    @property
    def dilations(self) -> list[int]:
        return [self.dilation_growth**layer for layer in range(self.depth)]

    @property
    def receptive_fields(self) -> list[int]:
        """After each layer."""
        return [1 + (self.kernel_size - 1) * sum(self.dilations[: n + 1]) for n in range(self.depth)]


def stem_stride(length: int) -> int:
    return max(1, round(length / RESIDUAL_POSITIONS))


def why_impossible(architecture: str, length: int, shape: Shape) -> str | None:
    if architecture == "CNN":
        return "its pools leave no samples" if length >> shape.depth == 0 else None
    field = shape.receptive_fields[-1]
    if architecture == "DDCNN2":
        return f"it is unpadded, and its receptive field is {field} samples" if field > length else None
    positions = length // stem_stride(length) if architecture == "ResidualNet" else length
    if (shape.kernel_size - 1) * shape.dilations[-1] >= 2 * positions:
        return "the outer taps of its last layer would see nothing but padding"
    return None


def choose_shape(
    architecture: str, length: int, kernel_size: int | None, dilation_growth: int, depth: int | None
) -> Shape:
    """Fill in what is left open so that the receptive field covers the paper's share of the cycle."""
    if architecture == "ResidualNet":
        depth = depth or min(RESIDUAL_DEPTH, length.bit_length() - 2)
        shape = Shape(kernel_size or RESIDUAL_KERNEL, dilation_growth, depth)
    elif architecture == "CNN":
        scaled = max(3, round(PAPER_KERNELS["CNN"] * length / PAPER_LENGTH))
        shape = Shape(kernel_size or scaled, 1, depth or max(1, min(PAPER_DEPTH, length.bit_length() - 4)))
    else:
        shape = _scaled_shape(PAPER_KERNELS[architecture], length, kernel_size, dilation_growth, depth)
    if reason := why_impossible(architecture, length, shape):
        raise InputError(
            f"{architecture} with kernel_size {shape.kernel_size}, dilation_growth {shape.dilation_growth} "
            f"and depth {shape.depth} cannot read {length} samples: {reason}."
        )
    return shape


def _scaled_shape(paper_kernel: int, length: int, kernel_size: int | None, growth: int, depth: int | None) -> Shape:
    reach = (paper_kernel - 1) * (2**PAPER_DEPTH - 1) * length // PAPER_LENGTH

    def kernel_for(layers: int) -> int:
        return 1 + reach // sum(growth**layer for layer in range(layers))

    wide_enough = [n for n in range(1, PAPER_DEPTH + 1) if kernel_for(n) >= NARROWEST_SCALED_KERNEL]
    depth = depth or max(wide_enough, default=1)
    return Shape(kernel_size or max(2, kernel_for(depth)), growth, depth)
