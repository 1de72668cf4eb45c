"""Fit training to the machine."""

import ctypes
import platform

import torch

from geardiag.errors import InputError
from geardiag.settings.sections import Train

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def choose_precision(settings: Train) -> str:
    """On a CPU, the spectral convolution in float32 beats the stock one in bfloat16."""
    if settings.precision != "auto":
        return settings.precision
    on_gpu = settings.accelerator in ("auto", "cuda") and torch.cuda.is_available()
    return "bf16-mixed" if on_gpu and torch.cuda.is_bf16_supported(including_emulation=False) else "32-true"


def keep_freed_memory() -> None:
    """glibc hands each step's activations back to the system, and faulting them in again is slow."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def check_accelerator(settings: Train) -> None:
    available = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if (count := available[settings.accelerator]) < settings.devices:
        raise InputError(
            f"train.accelerator is {settings.accelerator} and train.devices {settings.devices}, "
            f"but this machine has {count} such devices."
        )
