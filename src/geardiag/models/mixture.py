"""The kind of model that pools several others, each weighted by how well it answers out of fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from geardiag.errors import InputError
from geardiag.inference.answers import softmax
from geardiag.inference.task import Target, output_slices
from geardiag.models import kind_of, members_of
from geardiag.models.calibration import fit_temperature
from geardiag.models.data import TrainingData
from geardiag.models.kind import Fitted, Kind, OnEpoch
from geardiag.models.onnx_graphs import GraphWriter
from geardiag.settings.sections import Recipe

# A member's weight is its skill to this power (Large, Lines and Bagnall, 2019). Weights that were fitted freely
# would follow the luck of a few groups.
SHARPNESS = 4
RAREST = 1e-3  # No member may rule a class out more firmly than this.


class Mixture(Kind):
    is_quick = True

    @cached_property
    def members(self) -> list[Kind]:
        return [kind_of(recipe, self.settings) for recipe in members_of(self.recipe)]

    def resolve(self, length: int) -> Recipe:
        if list(self.recipe.arguments) != ["members"] or len(self.members) < 2:
            raise InputError(f"{self.recipe.architecture} needs two members or more, and has no other option.")
        resolved = [member.resolve(length).model_dump(mode="json", exclude_none=True) for member in self.members]
        return self.recipe.with_arguments({"members": resolved})

    @property
    def settings_used(self) -> dict[str, Any]:
        return {name: value for member in self.members for name, value in member.settings_used.items()}

    def fit(
        self, data: TrainingData, seed: int, checkpoint: Path | None = None, on_epoch: OnEpoch | None = None
    ) -> Fitted:
        return replace(self.cross_fit(data, seed), out_of_fold=None)

    def cross_fit(self, data: TrainingData, seed: int) -> Fitted:
        """The members' answers out of fold give the weights, and pooled they are the mixture's own."""
        fits, graph = [member.cross_fit(data, seed) for member in self.members], GraphWriter()
        outputs = [graph.include(fitted.graph, f"member{n}/") for n, fitted in enumerate(fits) if fitted.graph]
        held_out = np.array([fitted.out_of_fold for fitted in fits], float) if data.folds is not None else None
        blocks, pooled, facts = [], [], {}
        for target, part, truth in zip(data.targets, output_slices(data.targets), data.train.labels.T, strict=True):
            if not target.width:
                continue
            pool = Pool.even(target, len(fits)) if held_out is None else Pool.learn(target, held_out[:, :, part], truth)
            blocks.append(
                pool.write(graph, [graph.add("Slice", each, [part.start], [part.stop], [1]) for each in outputs])
            )
            pooled += [] if held_out is None else [pool(held_out[:, :, part])]
            facts[target.name] = pool.weights.round(3).tolist()
        width = sum(target.width for target in data.targets)
        out_of_fold = np.hstack(pooled, dtype=np.float32) if pooled else None
        return Fitted(graph.finish(blocks, width), facts={"weights": facts}, out_of_fold=out_of_fold)


@dataclass(frozen=True)
class Pool:
    """One target's weighted mean over the members: of their calibrated log probabilities, or of their estimates."""

    weights: np.ndarray
    temperatures: np.ndarray | None  # None for a number

    @classmethod
    def even(cls, target: Target, members: int) -> Self:
        return cls(np.full(members, 1 / members), np.ones(members) if target.is_class else None)

    @classmethod
    def learn(cls, target: Target, outputs: np.ndarray, truth: np.ndarray) -> Self:
        """From (members, cycles, outputs). Skill is the share of right answers, or 1 over the mean error."""
        if target.is_class:
            skill = 1 + (outputs.argmax(axis=2) == truth).sum(axis=1)
            temperatures = np.array([fit_temperature(logits, truth) for logits in outputs])
        else:
            skill, temperatures = 1 / (np.abs(np.median(outputs, axis=2) - truth).mean(axis=1) + 1e-6), None
        weights = (skill / skill.max()) ** SHARPNESS
        return cls(weights / weights.sum(), temperatures)

    def __call__(self, outputs: np.ndarray) -> np.ndarray:
        if self.temperatures is not None:
            outputs = np.log([softmax(logits) + RAREST for logits in outputs / self.temperatures[:, None, None]])
        return np.tensordot(self.weights, outputs, 1)

    def write(self, graph: GraphWriter, outputs: Sequence[str]) -> str:
        if self.temperatures is not None:
            chances = (
                graph.add("Softmax", graph.add("Div", *each)) for each in zip(outputs, self.temperatures, strict=True)
            )
            outputs = [graph.add("Log", graph.add("Add", each, RAREST)) for each in chances]
        return graph.add("Sum", *(graph.add("Mul", *each) for each in zip(outputs, self.weights, strict=True)))
