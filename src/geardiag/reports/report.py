"""reports/index.html, and its figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Self

from geardiag.cycles.table import CycleTable
from geardiag.evaluation.results import Results
from geardiag.fitting.summary import FitSummary
from geardiag.models.candidate import Candidate
from geardiag.reports import figures
from geardiag.reports.overview.common import OFTEN, Overview
from geardiag.reports.page import as_png, render_page
from geardiag.reports.wording import SET_NAMES, counted, interval, percent
from geardiag.settings.layout import FIGURES, FIT_OVERLAY
from geardiag.tracking.lineage import COMMIT, DIRTY
from geardiag.tracking.registry import Registry
from geardiag.tracking.runs import Experiment
from geardiag.tracking.trainings import run_of
from geardiag.tracking.versions import CHALLENGER, CHAMPION


@dataclass(frozen=True)
class Registration:
    """Where the pipeline's best model stands in the registry."""

    name: str
    version: str
    champion: str | None
    refusal: str | None  # Why the gate refused it, if it did

    @classmethod
    def of(cls, registry: Registry) -> Self | None:
        """That of the challenger, which the pipeline has just registered."""
        aliases = registry.aliases()
        if (version := aliases.get(CHALLENGER)) is None:
            return None
        champion = aliases.get(CHAMPION)
        return cls(registry.name, version, champion, None if version == champion else registry.refusal(version))

    @property
    def is_champion(self) -> bool:
        return self.version == self.champion


@dataclass(frozen=True)
class Report:
    results: Results
    candidates: Mapping[str, Candidate]
    best: Overview
    examples: CycleTable  # From which a typical cycle of each kind is drawn

    @cached_property
    def figures(self) -> dict[str, bytes]:
        """By name, the PNGs of the cycles and of all the models together."""
        ranked = self.results.ranked
        drawn = {"signatures": figures.signatures(self.examples), "comparison": figures.comparison(ranked)}
        histories = {name: self.candidates[name].record.history for name in ranked}
        if any(histories.values()):
            drawn["curves"] = figures.training_curves(histories)
        return {name: as_png(figure) for name, figure in drawn.items()}

    @cached_property
    def confusions(self) -> dict[str, bytes]:
        """Each model's confusion matrices as a PNG, where there are classes."""
        scores = {name: each.final for name, each in self.results.models.items() if each.final.classes}
        return {name: as_png(figures.confusion(name, each)) for name, each in scores.items()}

    def page(self, registration: Registration | None, fit: FitSummary | None) -> str:
        model, final = self.best, self.best.scores.final
        limited = {target: model.scores.sizes[target.name] for target in model.numbers if target.limit is not None}
        return render_page(
            "report.html",
            model=model,
            results=self.results,
            records={name: candidate.record for name, candidate in self.candidates.items()},
            registration=registration,
            today=date.today(),
            commit=model.record.tags[COMMIT],
            dirty=model.record.tags[DIRTY] == "true",
            fit=fit,
            overlay=fit and FIT_OVERLAY.read_bytes(),
            figures=self.figures,
            confusions={name: as_png(figures.confusion(self.results.best, final, name)) for name in final.classes},
            verdicts=as_png(figures.verdicts_by_size(limited)) if limited else None,
            sets=SET_NAMES,
            often=OFTEN,
            percent=percent,
            counted=counted,
            interval=interval,
            measures={name: fault.parameter for name, fault in model.faults.items()},
        )


def attach_figure(name: str, png: bytes, candidate: Candidate, experiment: Experiment) -> None:
    """Save a figure, and add it to the candidate's run."""
    file = FIGURES / f"{name}.png"
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(png)
    run_of(candidate, experiment).attach(file)
