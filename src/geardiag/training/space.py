"""Draw a network's shape and learning rate. Each range is narrowed by the draws before it, so every shape exists."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from geardiag.errors import InputError
from geardiag.settings.sections import Network, Space
from geardiag.settings.shapes import Shape, choose_shape, why_impossible

if TYPE_CHECKING:  # Parameters are checked against the space before anything slow is imported.
    from optuna.trial import BaseTrial


class SearchSpace:
    def __init__(self, spaces: Mapping[str, Space], networks: Mapping[str, Network], length: int) -> None:
        self._spaces, self._networks, self._length = spaces, networks, length
        self.shapes = {name: self._possible_shapes(name) for name in spaces}

    def first_trials(self) -> list[dict[str, Any]]:
        """Each network as params.yaml has it, or as near as its space allows."""
        return [self._nearest_trial(name) for name in self._spaces]

    def suggest(self, trial: "BaseTrial") -> tuple[str, Network]:
        name = trial.suggest_categorical("network", list(self._spaces))
        shapes = self.shapes[name]
        for field in ("dilation_growth", "depth", "kernel_size"):
            values = [getattr(shape, field) for shape in shapes]
            drawn = trial.suggest_int(f"{name}.{field}", min(values), max(values))
            shapes = [shape for shape in shapes if getattr(shape, field) == drawn]
        rate = trial.suggest_float(f"{name}.learning_rate", *self._spaces[name].learning_rate, log=True)
        # Rounded, because MLflow's tables cut long numbers off before their exponent.
        return name, self._networks[name].model_copy(
            update={**asdict(shapes[0]), "learning_rate": float(f"{rate:.3g}")}
        )

    def _possible_shapes(self, name: str) -> list[Shape]:
        space = self._spaces[name]
        shapes = [
            Shape(kernel, growth, depth)
            for kernel in range(space.kernel_size[0], space.kernel_size[1] + 1)
            for growth in range(space.dilation_growth[0], space.dilation_growth[1] + 1)
            for depth in range(space.depth[0], space.depth[1] + 1)
        ]
        possible = [s for s in shapes if not why_impossible(self._networks[name].architecture, self._length, s)]
        if not possible:
            raise InputError(f"search.spaces.{name} holds no shape that can read {self._length} samples.")
        return possible

    def _nearest_trial(self, name: str) -> dict[str, Any]:
        network = self._networks[name]
        own = asdict(shape_of(network, self._length))
        nearest = min(self.shapes[name], key=lambda s: sum(abs(v / own[k] - 1) for k, v in asdict(s).items()))
        low, high = self._spaces[name].learning_rate
        fields = {**asdict(nearest), "learning_rate": min(max(network.learning_rate, low), high)}
        return {"network": name} | {f"{name}.{field}": value for field, value in fields.items()}


def shape_of(network: Network, length: int) -> Shape:
    return choose_shape(network.architecture, length, network.kernel_size, network.dilation_growth or 2, network.depth)
