"""Load a model of any release, so that it answers as it did then. Nothing in this package travels with a model."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..answers import Answers, ClassAnswers, NumberAnswers, mark_stalls
from ..differences import Difference, Profiles, profiles
from ..features import SegmentStatistics
from ..graph import Graph
from ..judgements import Judgements
from ..manifest import DETECTOR, FORMAT_VERSION, GRAPH, HEALTHY_BAND, MANIFEST, SHAPES, Manifest, RefusedError
from ..model import Model
from ..shapes import Shapes
from ..suspects import suspects
from ..task import Target
from .carried_code import released_code
from .first_detector import FirstDetector

RENAMED = {"usual": "signal_limits", "shortfalls": "bias_correction", "outlines": "templates", "openings": "onsets"}
ADVICE = {  # Every gear had the paper's five faults.
    "air_in_oil": "the oil for air",
    "right_throttle_blocked": "the right (rod side) throttle",
    "left_throttle_blocked": "the left (piston side) throttle",
    "pump_leak": "the pump for a leak",
    "actuator_leak": "the actuator's piston seal",
}


def load(folder: Path, mlflow_model: Path) -> Model:
    """The model in `folder`, which is part of the MLflow model in that other folder."""
    stored_format = json.loads((folder / MANIFEST).read_bytes())["format"]
    if code := released_code(mlflow_model):
        return ReleasedModel(folder, code)
    if stored_format == 1:  # Release 0.1.0 exported its models without their code.
        return UpgradedModel(folder, FirstDetector(folder / DETECTOR).score)
    if stored_format < FORMAT_VERSION:
        raise RefusedError("its folder `code` is missing, or is not that of a release. Export it again, or retrain it.")
    return Model(folder)


def upgrade(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a manifest of any earlier format, as today's has them."""
    upgraded: dict[str, Any] = {"signal_limits": [], "phases": {}, "bias_correction": {}} | _renamed(fields)
    upgraded |= {"advice": ADVICE if fields["regime"] else {}, "look_alikes": {}}
    upgraded.pop("segments", None)
    if "rename" in upgraded:
        upgraded["reading"] = {"rename": upgraded.pop("rename")}
    return upgraded


@dataclass(frozen=True)
class _EarlierDetector:
    """Its own score, and differences from its healthy band, which is all that it keeps of the healthy cycles."""

    score: Callable[[np.ndarray], np.ndarray]
    band: np.ndarray

    def differences(self, framed: np.ndarray) -> list[Difference]:
        healthy = profiles(self.band)
        healthy[:, 1] = np.nan  # Percentiles do not tremble as a cycle does.
        return Profiles(healthy).differences(framed)


class UpgradedModel(Model):
    """A model of an earlier format, with its own detector and today's rules."""

    def __init__(self, folder: Path, score: Callable[[np.ndarray], np.ndarray]) -> None:
        fields, band = json.loads((folder / MANIFEST).read_bytes()), np.load(folder / HEALTHY_BAND)
        manifest, segments = Manifest.from_json(upgrade(fields)), fields.get("segments")
        self.predict = Graph((folder / GRAPH).read_bytes(), SegmentStatistics(segments) if segments else None)
        self.out_of_fold = {}
        if (folder / SHAPES).exists():
            with np.load(folder / SHAPES) as file:
                shapes = Shapes.from_arrays(_renamed(file))
        else:
            shapes = Shapes.of(band[1:2, : len(manifest.channels)], np.array([manifest.window.length]))
        self._assemble(folder, manifest, _EarlierDetector(score, band), shapes)

    def _named_differences(self, framed: np.ndarray) -> list[Difference]:
        return []  # Its answers never had any.


class ReleasedModel(UpgradedModel):
    """Its answers come from its own code, so its thresholds and rules are its own whatever has changed here since."""

    def __init__(self, folder: Path, code: Any) -> None:
        super().__init__(folder, lambda framed: self._own.novelty.score(framed) / self._own.novelty.threshold)
        code.Graph = lambda *_: self.predict  # So that the graph is loaded once, and keeps to the CPUs that it may use
        self._own: Any = code.Model(folder)

    def diagnose(self, cycles: Sequence[np.ndarray]) -> list[dict[str, Any]]:
        for cycle in cycles:
            self.check(cycle)  # Its own code would raise a class of its own.
        answers = self._own.diagnose(cycles)
        for answer in answers:
            mark_stalls(answer["targets"], self.manifest.targets)
            answer["suspects"] = suspects(answer, self.manifest)
        return answers

    def judge(self, cycles: Sequence[np.ndarray]) -> Judgements:
        refused = np.array([self.screen.refusal(cycle) is not None for cycle in cycles], bool)
        stand_in = np.zeros((len(self.manifest.channels), self.manifest.window.length))
        answers = self.diagnose([stand_in if skip else cycle for cycle, skip in zip(cycles, refused, strict=True)])
        return _from_json(answers, self.manifest.targets, refused)


def _renamed(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {RENAMED.get(name, name): value for name, value in fields.items()}


def _from_json(answers: Sequence[Mapping[str, Any]], targets: Sequence[Target], refused: np.ndarray) -> Judgements:
    given = {target.name: [answer["targets"][target.name] for answer in answers] for target in targets}
    numbers = {target.name: _numbers(target, given[target.name]) for target in targets if not target.is_class}

    def classes(target: Target) -> Answers:
        chances = np.array([[each["probabilities"][name] for name in target.classes] for each in given[target.name]])
        return ClassAnswers.of(target, chances, [numbers[name] for name in target.parts])

    by_target = [classes(target) if target.is_class else numbers[target.name] for target in targets]
    return Judgements(by_target, np.array([answer["anomaly_score"] for answer in answers]), refused)


def _numbers(target: Target, given: Sequence[Mapping[str, Any]]) -> NumberAnswers:
    low, middle, high = np.sort(target.to_wear(np.array([[each["value"], *each["interval"]] for each in given]))).T
    verdicts = np.array([each.get("verdict", "") for each in given])
    return NumberAnswers(target, low, middle, high, np.zeros(len(given), bool), verdicts)
