"""The one Lightning module: any of the networks, on any list of targets."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR, LRScheduler, OneCycleLR

from geardiag.errors import NetworkError
from geardiag.inference.task import COVERAGE, Target, output_slices, part_names
from geardiag.models.data import TrainingData, balancing_weights
from geardiag.models.muon import Muon
from geardiag.networks import network_class
from geardiag.settings.sections import Network

QUANTILES = ((1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2)
# A part is seldom faulty, so where a cycle hides it, the usual upper end would pass it for sound.
PART_QUANTILES = (0.97 - COVERAGE, 0.5, 0.97)
LOWEST_KNEE, NO_KNEE = 0.02, 10.0  # Of a span
WARM_UP = 0.05  # Of the steps of a linear schedule
LARGEST_DEVIATION = 50  # Scaled inputs stop here, so that a wild reading cannot overflow.

Batch = Sequence[Tensor]


class ScaledNetwork(nn.Module):
    """A network that takes signals in their own units."""

    mean: Tensor
    deviation: Tensor
    knees: Tensor  # By output
    _stretches: Tensor
    mixing: Tensor  # Only for relative inputs, where `deviation` is each signal's within a cycle

    def __init__(self, recipe: Network, data: TrainingData, scaling: Mapping[str, np.ndarray] | None = None) -> None:
        super().__init__()
        self.is_relative, scaling = recipe.inputs == "relative", scaling or _scaling(recipe, data)
        channels = len(scaling["deviation"]) * (2 if self.is_relative else 1)
        self.network: Any = _build(recipe, channels, data.window.length, sum(target.width for target in data.targets))
        self.register_buffer("knees", torch.tensor(_knees(data.targets), dtype=torch.float32), persistent=False)
        self.register_buffer("_stretches", torch.asinh(1 / self.knees), persistent=False)
        self._has_knees = bool(part_names(data.targets))
        for name, values in scaling.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

    @classmethod
    def restore(cls, recipe: Network, data: TrainingData, weights: Mapping[str, np.ndarray]) -> Self:
        model = cls(recipe, data, {name: values for name, values in weights.items() if "." not in name})
        model.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
        return model.eval()

    def scale(self, signals: Tensor) -> Tensor:
        """Standardised channels, or else each derived signal's movement about its own level, and then that level.

        Where levels differ between units or operating points, they dwarf the movement that tells a fault.
        """
        if self.is_relative:
            derived = self.mixing @ (signals - self.mean)
            level = derived.mean(dim=2, keepdim=True)
            scaled = torch.cat([(derived - level) / self.deviation, level.expand_as(derived)], dim=1)
        else:
            scaled = (signals - self.mean) / self.deviation
        return scaled.clamp(-LARGEST_DEVIATION, LARGEST_DEVIATION)

    def forward(self, signals: Tensor) -> Tensor:
        outputs = self.network(self.scale(signals))
        if not self._has_knees:
            return outputs
        growth = torch.exp(outputs.float().clamp(-3, 3) * self._stretches)
        return self.knees * (growth - 1 / growth) / 2  # ONNX's exporter has no sinh.

    @torch.no_grad()
    def predict(self, signals: np.ndarray) -> np.ndarray:
        self.eval()
        return torch.cat([self(batch) for batch in torch.tensor(signals).split(32)]).numpy()


def _knees(targets: Sequence[Target]) -> list[float]:
    """By output, the wear up to which a network learns it evenly. Past that, it learns it by its logarithm.

    A leak's span may be twenty times its limit, and precision matters most near the limit. Quantiles keep their
    meaning on any such scale.
    """
    parts = part_names(targets)
    knees = [_knee(target) if target.name in parts else NO_KNEE for target in targets]
    return [knee for knee, target in zip(knees, targets, strict=True) for _ in range(target.width)]


def _knee(part: Target) -> float:
    return max(part.to_wear(part.limit), LOWEST_KNEE)


def _even(wear: Tensor, knee: float) -> Tensor:
    """On the scale on which it is learned."""
    return torch.asinh(wear / knee) / math.asinh(1 / knee)


def _scaling(recipe: Network, data: TrainingData) -> dict[str, np.ndarray]:
    if recipe.inputs == "relative":
        derived = data.derived
        return {"mean": derived.mean[:, None], "deviation": derived.movement[:, None], "mixing": derived.mixing}
    return {name: values[:, None] for name, values in zip(("mean", "deviation"), data.scaling, strict=True)}


def _build(recipe: Network, channels: int, length: int, outputs: int) -> nn.Module:
    """The network, once it has shown that it turns a batch into the right number of outputs."""
    architecture = network_class(recipe.architecture)
    try:
        network = architecture(channels, length, outputs, **recipe.arguments)
        with torch.no_grad():
            found = tuple(network.eval()(torch.zeros(2, channels, length)).shape)
    except Exception as error:  # A user's network may raise anything.
        raise NetworkError(f"{recipe.architecture} fails on {channels} × {length} samples: {error!r}") from error
    if found != (2, outputs):
        raise NetworkError(f"{recipe.architecture} must give the shape (2, {outputs}) for 2 cycles, not {found}.")
    return network.train()


class DiagnosisModule(LightningModule):
    def __init__(self, recipe: Network, data: TrainingData) -> None:
        super().__init__()
        self.recipe, self.targets = recipe, data.targets
        self._parts = part_names(data.targets)
        self.model = ScaledNetwork(recipe, data)
        self._class_weights = {
            target.name: torch.tensor(balancing_weights(labels, len(target.classes)), dtype=torch.float32)
            for target, labels in zip(data.targets, data.train.labels.T, strict=True)
            if target.is_class and target.width
        }

    def forward(self, signals: Tensor) -> Tensor:
        return self.model(signals)

    def training_step(self, batch: Batch, index: int) -> Tensor:
        return self._step(batch, "train")

    def validation_step(self, batch: Batch, index: int) -> Tensor:
        return self._step(batch, "val")

    def configure_optimizers(self) -> Any:
        rate = self.recipe.learning_rate
        is_muon = self.recipe.optimizer == "muon"
        optimizer = Muon(self.parameters(), rate) if is_muon else torch.optim.Adam(self.parameters(), rate, fused=True)
        if self.recipe.schedule == "constant":
            return optimizer
        steps = int(self.trainer.estimated_stepping_batches)
        schedule: LRScheduler
        if self.recipe.schedule == "linear":
            schedule = LambdaLR(optimizer, lambda n: min((n + 1) / WARM_UP, (steps - n) / (1 - WARM_UP), steps) / steps)
        else:
            schedule = OneCycleLR(optimizer, rate, total_steps=steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def _step(self, batch: Batch, section: str) -> Tensor:
        signals, labels = batch
        outputs = self(signals).float()
        parts = zip(self.targets, output_slices(self.targets), labels.T, strict=True)
        terms = [term for target, part, truth in parts for term in self._terms(target, outputs[:, part], truth)]
        means = {name: torch.stack([v for n, v in terms if n == name]).mean() for name in dict(terms)}
        self.log_dict(
            {f"{section}/{name}": value for name, value in means.items()},
            on_step=False,
            on_epoch=True,
            batch_size=len(signals),
            sync_dist=True,
        )
        return means["loss"]

    def _terms(self, target: Target, outputs: Tensor, truth: Tensor) -> Iterator[tuple[str, Tensor]]:
        if target.parts:
            return
        if target.is_class:
            weights = self._class_weights[target.name].to(self.device)[truth.long()]
            yield "loss", (weights * functional.cross_entropy(outputs, truth.long(), reduction="none")).mean()
            yield "accuracy", (outputs.argmax(dim=1) == truth).float().mean()
        else:
            miss = truth[:, None] - outputs
            quantiles = outputs.new_tensor(PART_QUANTILES if target.name in self._parts else QUANTILES)
            yield "error", miss[:, 1].abs().mean()
            if target.name in self._parts:
                miss = _even(truth[:, None], _knee(target)) - _even(outputs, _knee(target))
            yield "loss", torch.maximum(quantiles * miss, (quantiles - 1) * miss).sum(dim=1).mean()
