"""Draw a network's shape, options and learning rate."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

from optuna.trial import BaseTrial

from geardiag.errors import InputError, NetworkError
from geardiag.models import kind_of
from geardiag.networks import complete_arguments, network_class
from geardiag.settings.params import Params
from geardiag.settings.sections import Network, Space, is_range

SHAPE = ("dilation_growth", "depth", "kernel_size")  # Each range is narrowed by the draws before it.
LOGARITHMIC_FROM = 100  # An option whose highest value is this many times its lowest
ANY_LENGTH = 3201

Shape = dict[str, int]


class SearchSpace:
    """Turns Optuna's draws into recipes. Only shapes that can read cycles of `length` samples are drawn."""

    def __init__(self, spaces: Mapping[str, Space], networks: Mapping[str, Network], length: int) -> None:
        self._spaces, self._networks, self._length = spaces, networks, length
        self._classes = {name: network_class(networks[name].architecture) for name in spaces}
        self.shapes = {name: self._possible_shapes(name) for name in spaces}

    def first_trials(self) -> list[dict[str, Any]]:
        """Each network as params.yaml has it, or as near as its space allows."""
        return [self._nearest_trial(name) for name in self._spaces]

    def suggest(self, trial: BaseTrial) -> Network:
        name = trial.suggest_categorical("network", list(self._spaces))
        space, shapes = self._spaces[name], self.shapes[name]
        for field in shapes[0]:
            values = [shape[field] for shape in shapes]
            drawn = trial.suggest_int(f"{name}.{field}", min(values), max(values))
            shapes = [shape for shape in shapes if shape[field] == drawn]
        options = {key: _suggest(trial, f"{name}.options.{key}", values) for key, values in space.options.items()}
        recipe = self._networks[name].with_arguments(shapes[0] | options)
        if not space.learning_rate:
            return recipe
        rate = trial.suggest_float(f"{name}.learning_rate", *space.learning_rate, log=True)
        return recipe.model_copy(update={"learning_rate": _rounded(rate)})

    def _arguments(self, name: str, changes: Mapping[str, Any]) -> dict[str, Any]:
        return complete_arguments(self._classes[name], self._length, {**self._networks[name].arguments, **changes})

    def _possible_shapes(self, name: str) -> list[Shape]:
        space, possible = self._spaces[name], []
        ranges = {field: range(ends[0], ends[1] + 1) for field in SHAPE if (ends := getattr(space, field))}
        options = {key: values[0] for key, values in space.options.items()}
        for shape in (dict(zip(ranges, values, strict=True)) for values in product(*ranges.values())):
            try:
                with suppress(NetworkError):
                    self._arguments(name, shape | options)
                    possible.append(shape)
            except InputError as error:
                raise InputError(f"search.spaces.{name}: {error}") from error
        if not possible:
            raise InputError(f"search.spaces.{name} holds no shape that can read {self._length} samples.")
        return possible

    def _nearest_trial(self, name: str) -> dict[str, Any]:
        space, own = self._spaces[name], self._arguments(name, {})

        def distance(shape: Shape) -> float:
            return sum(abs(value / (own.get(field) or value) - 1) for field, value in shape.items())

        fields: dict[str, Any] = {f"options.{key}": _nearest(own.get(key), v) for key, v in space.options.items()}
        fields |= min(self.shapes[name], key=distance)
        if space.learning_rate:
            fields["learning_rate"] = _nearest(self._networks[name].learning_rate, space.learning_rate)
        return {"network": name} | {f"{name}.{field}": value for field, value in fields.items()}


def check_recipes(params: Params, length: int | None) -> None:
    """Refuse by name a model or search space that is impossible. With no length, shapes are not checked."""
    for name, recipe in params.recipes.items():
        try:
            kind = kind_of(recipe, params.train)
            if kind.has_targets != params.sort.has_labels:
                raise InputError(
                    f"{recipe.architecture} needs {'' if kind.has_targets else 'empty '}recordings.targets."
                )
            with suppress(*(() if length else (NetworkError,))):
                kind.resolve(length or ANY_LENGTH)
        except InputError as error:
            raise InputError(f"{params.place_of(name)}: {error}") from error
    if params.search and length:
        SearchSpace(params.search.spaces, params.networks, length)


def _suggest(trial: BaseTrial, name: str, values: Sequence[Any]) -> Any:
    if not is_range(values):
        return trial.suggest_categorical(name, values)
    low, high = values
    log = 0 < LOGARITHMIC_FROM * low <= high
    if type(low) is type(high) is int:
        return trial.suggest_int(name, low, high, log=log)
    return _rounded(trial.suggest_float(name, low, high, log=log))


def _nearest(value: Any, values: Sequence[Any]) -> Any:
    if is_range(values) and type(value) in (int, float):
        return min(max(value, values[0]), values[1])
    return value if value in values else values[0]


def _rounded(value: float) -> float:
    """To three digits, because MLflow's tables cut long numbers off before their exponent."""
    return float(f"{value:.3g}")
