"""reports/index.html, and its figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from geardiag.cycles.table import CycleTable
from geardiag.evaluation.results import ModelScores, Results
from geardiag.fitting.summary import FitSummary
from geardiag.models.candidate import Candidate
from geardiag.reports import figures
from geardiag.reports.page import as_png, render_page
from geardiag.reports.wording import SET_NAMES, summary
from geardiag.settings.layout import FIGURES, FIT_OVERLAY
from geardiag.tracking.runs import Experiment
from geardiag.tracking.trainings import run_of


@dataclass(frozen=True)
class Report:
    results: Results
    candidates: Mapping[str, Candidate]
    examples: CycleTable  # From which a typical cycle of each kind is drawn

    @cached_property
    def ranked(self) -> dict[str, ModelScores]:
        return dict(sorted(self.results.models.items(), key=lambda item: item[1].selection_loss))

    @cached_property
    def overview(self) -> dict[str, bytes]:
        drawn = {"signatures": figures.signatures(self.examples), "comparison": figures.comparison(self.ranked)}
        histories = {name: self.candidates[name].record.history for name in self.ranked}
        if any(histories.values()):
            drawn["curves"] = figures.training_curves(histories)
        return {name: as_png(figure) for name, figure in drawn.items()}

    @cached_property
    def confusions(self) -> dict[str, bytes]:
        """Each model's confusion matrices as a PNG, where there are classes."""
        scores = {name: each.final for name, each in self.ranked.items() if each.final.classes}
        return {name: as_png(figures.confusion(name, each)) for name, each in scores.items()}

    def page(self, fit: FitSummary | None = None) -> str:
        results = self.results
        return render_page(
            "report.html",
            results=results,
            fit=fit,
            overlay=fit and FIT_OVERLAY.read_bytes(),
            summary=summary(results),
            models=self.ranked,
            records={name: candidate.record for name, candidate in self.candidates.items()},
            sets=SET_NAMES,
            figures=self.overview,
            confusions=self.confusions,
            novelty=results.novelty[self.candidates[results.best].record.parameters["dataset"]],
        )


def attach_figure(name: str, png: bytes, candidate: Candidate, experiment: Experiment) -> None:
    """Save a figure, and add it to the candidate's run."""
    file = FIGURES / f"{name}.png"
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(png)
    run_of(candidate, experiment).attach(file)
