"""Let a model of an earlier release answer with the code that it carries, as it does when it is served.

Its thresholds and rules are then its own, whatever has changed here since. Only the very code of a release is run,
so a model's folder cannot make geardiag run anything else. This module does not travel with a model.
"""

import hashlib
import importlib
import sys
from collections.abc import Mapping, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from .answers import Answers, ClassAnswers, NumberAnswers, mark_stalls
from .judgements import Judgements
from .model import Model, rounded_score
from .screen import FAILED_CHECK_SCORE
from .task import Target

RELEASES = {  # By the `code_hash` of each one's inference code
    "8472552ab4b2e8933faf07d1bc9b5dbb54918f1d446fff9db9d4f63b08c186b7": "0.1.0",
    "06326b2210246ebd9a583109852d003593b772264fa3ea8d3be169f45b3d4338": "0.2.0",
}


def load(folder: Path, mlflow_model: Path) -> Model:
    """The model in `folder`, which is part of the MLflow model in that other folder."""
    sources = carried_code(mlflow_model)
    if release := RELEASES.get(code_hash(sources)):
        return ReleasedModel(folder, _import(f"geardiag_release_{release.replace('.', '_')}", sources))
    return Model(folder)


def carried_code(mlflow_model: Path) -> dict[str, bytes]:
    """The source of each module of a model's own inference code, whatever line ends git gave it."""
    return {file.stem: file.read_bytes().replace(b"\r\n", b"\n") for file in mlflow_model.glob("code/*/*.py")}


def code_hash(sources: Mapping[str, bytes]) -> str:
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()


class ReleasedModel(Model):
    """Its answers are those of its own code, with the keys that later releases added."""

    def __init__(self, folder: Path, code: Any) -> None:
        super().__init__(folder)
        code.Graph = lambda *_: self.graph  # So that the graph is loaded once, and keeps to the CPUs that it may use
        self._own = code.Model(folder)

    def diagnose(self, cycles: Sequence[np.ndarray]) -> list[dict[str, Any]]:
        for cycle in cycles:
            self.check(cycle)  # Its own code would raise a class of its own.
        answers = self._own.diagnose(cycles) if len(cycles) else []
        if answers and "status" not in answers[0]:
            answers = self._with_statuses(answers, cycles)
        for answer in answers:
            mark_stalls(answer["targets"], self.manifest.targets)
        return answers

    def judge(self, cycles: Sequence[np.ndarray]) -> Judgements:
        refused = np.array([self.screen.refusal(cycle) is not None for cycle in cycles], bool)
        stand_in = np.zeros((len(self.manifest.channels), self.manifest.window.length))
        answers = self.diagnose([stand_in if skip else cycle for cycle, skip in zip(cycles, refused, strict=True)])
        return _from_json(answers, self.manifest.targets, refused)

    def _with_statuses(self, answers: list[dict[str, Any]], cycles: Sequence[np.ndarray]) -> list[dict[str, Any]]:
        """Release 0.1.0 says only whether a cycle is unfamiliar."""
        detector = self._own.novelty
        scores = detector.score(np.stack([self._own.frame(cycle) for cycle in cycles])) / detector.threshold
        for answer, score in zip(answers, scores.tolist(), strict=True):
            failed_a_check = answer["unfamiliar"] and not score > 1
            answer["anomaly_score"] = FAILED_CHECK_SCORE if failed_a_check else rounded_score(min(score, 1e15))
        statuses = _from_json(answers, self.manifest.targets, np.zeros(len(answers), bool)).statuses.tolist()
        return [{"status": status, **each, "differences": []} for status, each in zip(statuses, answers, strict=True)]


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


def _import(package: str, sources: Mapping[str, bytes]) -> ModuleType:
    """The package's `model`, from the bytes that were hashed, and never from the folder or its compiled files."""
    importer = _Importer(package, sources)
    sys.meta_path.insert(0, importer)
    try:
        return importlib.import_module(f"{package}.model")
    finally:
        sys.meta_path.remove(importer)


class _Importer(MetaPathFinder, Loader):
    def __init__(self, package: str, sources: Mapping[str, bytes]) -> None:
        self._package, self._sources = package, sources

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        return ModuleSpec(name, self, is_package=not module) if package == self._package else None

    def exec_module(self, module: ModuleType) -> None:
        source = self._sources[module.__name__.partition(".")[2] or "__init__"]
        exec(compile(source, module.__name__, "exec"), vars(module))
