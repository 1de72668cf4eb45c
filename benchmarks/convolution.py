"""Training steps on the fast convolution and on its alternatives."""

import copy
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import product

import torch
from torch import nn

from geardiag.errors import NetworkError
from geardiag.models.trainer import keep_freed_memory
from geardiag.networks import CNN, DDCNN, DDCNN2
from geardiag.networks.convolution import FastConv1d
from geardiag.networks.shapes import Shape
from geardiag.settings.sections import Space

from peers import HERE, peer_python

CHANNELS, LENGTH, CLASSES, BATCH = 3, 3201, 6, 32

Row = tuple[str, str]


def using(network: nn.Module, method: str) -> nn.Module:
    """A copy whose convolutions all take that path."""
    other = copy.deepcopy(network)
    for layer in other.modules():
        if isinstance(layer, FastConv1d):
            layer.forward = partial(getattr(FastConv1d, method), layer)
    return other


def step_seconds(network: nn.Module, repeats: int, warm_up: int = 2, bfloat16: bool = False) -> float:
    """The median time of forward, backward and Adam."""
    optimizer = torch.optim.Adam(network.parameters(), 1e-4, fused=True)
    signals, labels = torch.randn(BATCH, CHANNELS, LENGTH), torch.randint(CLASSES, (BATCH,))
    seconds = []
    for _ in range(warm_up + repeats):
        started = time.perf_counter()
        optimizer.zero_grad()
        with torch.autocast("cpu", enabled=bfloat16):
            loss = nn.functional.cross_entropy(network(signals), labels)
        loss.backward()
        optimizer.step()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[warm_up:])


def largest_difference(network: nn.Module) -> float:
    """Relative to stock, over the outputs and each parameter's gradient."""
    signals, labels = torch.randn(BATCH, CHANNELS, LENGTH), torch.randint(CLASSES, (BATCH,))

    def results(model: nn.Module) -> list[torch.Tensor]:
        outputs = model(signals)
        return [
            outputs.detach(),
            *torch.autograd.grad(nn.functional.cross_entropy(outputs, labels), [*model.parameters()]),
        ]

    pairs = zip(results(network), results(using(network, "stock")), strict=True)
    return max(float((ours - stock).norm() / stock.norm()) for ours, stock in pairs)


def keras_seconds() -> float:
    command = [peer_python("tensorflow"), HERE / "in_peers" / "keras_step.py"]
    return float(subprocess.run(command, check=True, capture_output=True, text=True, env=os.environ).stdout)


def step_rows() -> Iterator[Row]:
    keep_freed_memory()
    torch.manual_seed(0)
    network = DDCNN(CHANNELS, LENGTH, CLASSES)
    yield ("DDCNN: largest relative difference from stock, outputs and gradients", f"{largest_difference(network):.0e}")
    stock = step_seconds(using(network, "stock"), 7)
    methods = {
        "stock `nn.Conv1d`": lambda: stock,
        "stock, bfloat16": lambda: step_seconds(using(network, "stock"), 3, 1, bfloat16=True),
        "`torch.compile`": lambda: step_seconds(torch.compile(using(network, "stock")), 7),
        "channels-last": lambda: step_seconds(using(network, "channels_last"), 7),
        "channels-last, bfloat16": lambda: step_seconds(using(network, "channels_last"), 7, bfloat16=True),
        "Keras on TensorFlow": keras_seconds,
        "**geardiag's default, float32**": lambda: step_seconds(network, 30),
    }
    for name, measure in methods.items():
        if "bfloat16" in name and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
            yield f"DDCNN step: {name}", "this CPU has no bfloat16"
            continue
        seconds = measure()
        yield f"DDCNN step: {name}", f"{1000 * seconds:.0f} ms, {stock / seconds:.1f}× stock"
    for architecture in (DDCNN2, CNN):
        other = architecture(CHANNELS, LENGTH, CLASSES)
        ours, theirs = step_seconds(other, 15), step_seconds(using(other, "stock"), 5)
        yield f"{architecture.__name__} step", f"{1000 * ours:.0f} ms, {theirs / ours:.1f}× stock"


def shape_rows(space: Space) -> Iterator[Row]:
    """Every growth and depth, at the ends of the kernel's range and where the transform's size steps up."""
    low, high = space.kernel_size
    kernels = sorted({low, high} | {kernel for kernel in (11, 22, 43) if low < kernel < high})
    ranges = (range(first, last + 1) for first, last in (space.dilation_growth, space.depth))
    ratios = {}
    for shape in (Shape(*values) for values in product(kernels, *ranges)):
        with suppress(NetworkError):  # The search draws no such shape.
            network = DDCNN(CHANNELS, LENGTH, CLASSES, shape.kernel_size, shape.dilation_growth, shape.depth)
            ratios[shape] = step_seconds(using(network, "stock"), 1, 1) / step_seconds(network, 3, 1)
    worst = min(ratios, key=ratios.__getitem__)
    yield (
        f"{len(ratios)} shapes of the search's DDCNN",
        f"median {statistics.median(ratios.values()):.1f}× stock, least {ratios[worst]:.1f}× "
        f"(kernel {worst.kernel_size}, growth {worst.dilation_growth}, depth {worst.depth})",
    )
