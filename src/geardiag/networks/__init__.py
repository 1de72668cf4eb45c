"""Networks from (batch, channels, length) to (batch, outputs). Each is imported on first use, as torch is slow to."""

import inspect
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from geardiag.errors import InputError, NetworkError
from geardiag.imports import load_class

ARCHITECTURES = {
    "CNN": "geardiag.networks.paper:CNN",
    "DDCNN": "geardiag.networks.paper:DDCNN",
    "DDCNN2": "geardiag.networks.paper:DDCNN2",
    "ResidualNet": "geardiag.networks.residual:ResidualNet",
    "PyramidNet": "geardiag.networks.pyramid:PyramidNet",
}


def __getattr__(name: str) -> Any:
    if name not in ARCHITECTURES:
        raise AttributeError(name)
    return network_class(name)


def reference_to(architecture: str) -> str:
    """An architecture as `module:Class`."""
    if ":" not in (reference := ARCHITECTURES.get(architecture, architecture)):
        raise InputError(f"{architecture} is none of {', '.join(ARCHITECTURES)}. Name your own as module:Class.")
    return reference


def network_class(architecture: str) -> Any:
    return load_class(reference_to(architecture))


def complete_arguments(network: Any, length: int, given: Mapping[str, Any]) -> dict[str, Any]:
    """A network class's keyword arguments with its defaults filled in, so that equal networks are known as equal.

    A class whose defaults depend on the length, or that cannot read every length, says so in `shape_for`.
    """
    signature = inspect.signature(network)
    try:
        signature.bind("channels", "length", "outputs", **given)
    except TypeError as error:
        raise InputError(f"{network.__name__}(channels, length, outputs, …) cannot be called: {error}.") from error
    defaults = {name: each.default for name, each in list(signature.parameters.items())[3:]}
    arguments = {name: each for name, each in defaults.items() if isinstance(each, int | float | str | None)} | {
        **given
    }
    if not hasattr(network, "shape_for"):
        return arguments
    names = list(inspect.signature(network.shape_for).parameters)[1:]
    try:
        shape = asdict(network.shape_for(length, *(arguments[name] for name in names)))
    except (TypeError, NetworkError) as error:
        raise NetworkError(f"{network.__name__}: {error}") from error
    return arguments | {name: shape[name] for name in names}
