"""The arithmetic of dilated stacks."""

from dataclasses import dataclass

from geardiag.errors import NetworkError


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

    def refusal(self, length: int, reason: str) -> NetworkError:
        return NetworkError(
            f"kernel_size {self.kernel_size}, dilation_growth {self.dilation_growth} and depth {self.depth} "
            f"cannot read {length} samples: {reason}."
        )

    def padded_over(self, positions: int, length: int) -> "Shape":
        """This shape, if a padded stack of it can use the `positions` that are left of `length` samples."""
        if (self.kernel_size - 1) * self.dilations[-1] >= 2 * positions:
            raise self.refusal(length, "the outer taps of its last layer would see nothing but padding")
        return self
