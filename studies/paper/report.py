"""The paper study's report: results.csv, the figures, and the tables in the docs."""

from pathlib import Path

import pandas as pd

from geardiag.cycles.table import read_table
from geardiag.evaluation.results import Results
from geardiag.files import digest, write_text
from geardiag.models.candidate import candidates_of
from geardiag.models.data import TrainingData
from geardiag.progress import say
from geardiag.reports import figures
from geardiag.reports.page import as_png
from geardiag.reports.report import attach_figure
from geardiag.settings import layout
from geardiag.settings.params import Params, current_params
from geardiag.tracking.lineage import lineage_tags
from geardiag.tracking.runs import Experiment
from geardiag.tracking.tags import KEY

import paper_figures
from paper_results import fill_page, results_table, tables

RESULTS = Path("results.csv")
MINIROCKET = Path("minirocket.csv")
FIGURES = Path("figures")
DOCS_PAGE = Path("../../docs/results/paper.md")
PROPOSED = "DDCNN-40-B"
TABLE_11 = ("CNN-A", "CNN-B", "DDCNN-40-A", PROPOSED, "DDCNN2-A", "DDCNN2-B")


def run(params: Params) -> None:
    scores, experiment = Results.load(layout.SCORES), Experiment.of_project(params.tracking.experiment)
    models, candidates = scores.models, scores.candidates(params)
    minirocket = pd.read_csv(MINIROCKET)
    results = pd.concat([results_table(candidates, models), minirocket], ignore_index=True)
    results.convert_dtypes().to_csv(RESULTS, index=False, lineterminator="\n")
    write_text(DOCS_PAGE, fill_page(DOCS_PAGE.read_text(encoding="utf-8"), results))
    _record_minirocket(minirocket, experiment)

    for name, candidate in candidates.items():
        attach_figure(
            f"confusion_matrix_{name}", as_png(figures.confusion(name, models[name].final)), candidate, experiment
        )
    seeds = {name: candidates_of([name], params.train.seeds) for name in params.networks}
    drawn = {
        "signals": figures.signatures(read_table(layout.CYCLES)),
        "kernels": paper_figures.by_kernel(results),
        "kernel_curves": paper_figures.curves(
            {n: seeds[n] for n in sorted(seeds) if n.startswith("DDCNN-") and n.endswith("B")}
        ),
        "curves": paper_figures.curves({name: seeds[name] for name in TABLE_11}),
        "confusion": paper_figures.confusions(
            {name: seeds[name] for name in TABLE_11}, models, scores.targets[0].classes
        ),
        "features": paper_figures.features(seeds[PROPOSED][0], TrainingData.load(params, "B")),
    }
    FIGURES.mkdir(exist_ok=True)
    for name, figure in drawn.items():
        (FIGURES / f"{name}.png").write_bytes(as_png(figure))
    say("\n\n".join([*tables(results).values(), f"These tables and the figures are in {DOCS_PAGE.resolve()}."]))


def _record_minirocket(results: pd.DataFrame, experiment: Experiment) -> None:
    """Give each of its runs a place in MLflow. It ran in an environment without MLflow."""
    for row in results.to_dict("records"):
        key = digest(row)
        if not experiment.finished(key):
            with experiment.running(experiment.resume_or_start(row["run"], "model", key, lineage_tags())) as run:
                run.describe({"architecture": row["model"], "dataset": row["dataset"], "seed": row["seed"]}, {KEY: key})
                run.log(
                    {
                        "test/accuracy": row["accuracy"],
                        "further/accuracy": row["accuracy_further"],
                        "training_seconds": row["seconds"],
                    }
                )


if __name__ == "__main__":
    run(current_params())
