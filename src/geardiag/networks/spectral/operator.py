"""The spectral convolution as a differentiable function of tensors."""

from functools import lru_cache
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from geardiag.networks.spectral import kernels
from geardiag.networks.spectral.lanes import LANES
from geardiag.networks.spectral.windows import Windows, plan_windows, window_size


def spectral_conv1d(
    x: Tensor, weight: Tensor, bias: Tensor, dilation: int, padding: tuple[int, int], rectify: bool
) -> Tensor:
    """`conv1d(pad(x, padding), weight, bias, dilation=dilation)` for float32 on the CPU.

    With `rectify`, x passes a ReLU on its way in, which costs no trip to memory.
    The result is (batch, channels, length) with channels innermost in memory, which the next layer
    reads without a copy.
    """
    return _SpectralConv.apply(x.mT.contiguous(), weight, bias, dilation, padding, rectify).mT


class _SpectralConv(torch.autograd.Function):
    """On (batch, length, channels)."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, dilation: int, padding: tuple[int, int], rectify: bool
    ) -> Tensor:
        (batch, inputs, _), (filters, channels, kernel) = x.shape, weight.shape
        outputs = inputs + sum(padding) - dilation * (kernel - 1)
        if outputs < 1 or x.shape[2] != channels:
            raise ValueError(f"Weights {tuple(weight.shape)} at dilation {dilation} do not fit {tuple(x.mT.shape)}.")
        ctx.save_for_backward(x, weight)
        ctx.dilation, ctx.left, ctx.rectify = dilation, padding[0], rectify
        y = x.new_empty(batch, outputs, filters)
        windows = plan_windows(batch, inputs, outputs, kernel, dilation, padding[0])
        _correlate(x, weight, bias, windows, y, y[:0], rectify)
        return y

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        """dx is dy filtered by the mirrored weights, whose gradient is the correlation of x with dy."""
        x, weight = ctx.saved_tensors
        (batch, inputs, channels), kernel = x.shape, weight.shape[2]
        needs_dx = ctx.needs_input_grad[0]
        dy = dy.contiguous()
        dx = torch.empty_like(x if needs_dx else x[:0])
        left = ctx.dilation * (kernel - 1) - ctx.left
        windows = plan_windows(batch, dy.shape[1], inputs, kernel, ctx.dilation, left)
        mirrored = weight.transpose(0, 1).flip(2)
        lags = _correlate(dy, mirrored, x.new_zeros(channels), windows, dx, x, ctx.rectify)
        dw = lags.transpose(0, 1).flip(2).contiguous()
        return dx if needs_dx else None, dw, dy.sum((0, 1)), None, None, None


def _correlate(
    x: Tensor, weight: Tensor, bias: Tensor, windows: Windows, y: Tensor, partner: Tensor, rectify: bool
) -> Tensor:
    """Fill `y`. Returns the correlation of `partner` with `x`, shaped like `weight`, or empty with no partner."""
    filters, channels, kernel = weight.shape
    basis, twiddles = _fourier_basis(kernel)
    size = len(basis)
    taps = pad(weight.permute(1, 2, 0), (0, -filters % LANES))
    response = (basis.view(-1, kernel) @ taps).view(channels, size, 2, -1).transpose(0, 1).contiguous()

    threads = _share_torch_threads()
    padded = (filters + -filters % kernels.ROWS, 2, channels + -channels % LANES)
    cross_spectra = x.new_zeros(threads, size if len(partner) else 0, *padded)
    signals, offsets = (_rows(x), _rows(y), _rows(partner)), bias.detach().contiguous().numpy()
    kernels.correlate(
        kernels.Job(*signals, rectify, response.numpy(), offsets, *windows, twiddles), cross_spectra.numpy()
    )
    if not len(partner):
        return x.new_empty(0)
    real_part = basis * basis.new_tensor([[1], [-1]])
    return torch.einsum("fopc,fpk->ock", cross_spectra.sum(0)[:, :filters, :, :channels], real_part)


def _share_torch_threads() -> int:
    wanted = torch.get_num_threads()
    threads = min(wanted, numba.config.NUMBA_NUM_THREADS)
    numba.set_num_threads(threads)
    if torch.get_num_threads() != wanted:  # Starting Numba's pool resets OpenMP's count.
        torch.set_num_threads(wanted)
    return threads


def _rows(signal: Tensor) -> np.ndarray:
    return signal.detach().flatten(0, 1).numpy()


@lru_cache
@torch.inference_mode(False)
def _fourier_basis(kernel: int) -> tuple[Tensor, np.ndarray]:
    """exp(2πi f j / N) / N as (bit-reversed f, re or im, tap j), and the FFT's twiddles exp(2πi k / N)."""
    size = window_size(kernel)
    frequencies = [int(f"{f:0{size.bit_length() - 1}b}"[::-1], 2) for f in range(size)]

    def on_circle(steps: np.ndarray) -> np.ndarray:
        angle = 2 * np.pi * steps / size
        return np.stack([np.cos(angle), np.sin(angle)], axis=1).astype(np.float32)

    basis = on_circle(np.outer(frequencies, np.arange(kernel))) / size
    return torch.from_numpy(basis), on_circle(np.arange(size // 2))
