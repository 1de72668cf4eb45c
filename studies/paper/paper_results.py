"""The paper study's results.csv, and the tables that the docs make from it."""

import re
from collections.abc import Mapping

import pandas as pd

from geardiag.evaluation.results import ModelScores
from geardiag.models.candidate import Candidate
from geardiag.reports.wording import markdown_table

# Mean test accuracy in percent and its deviation as a fraction, from Sensors 2022, 22(4), 1367, Tables 9 and 11
PUBLISHED = {
    ("DDCNN", "B", 30): (99.0, 0.0071),
    ("DDCNN", "B", 40): (99.8, 0.0045),
    ("DDCNN", "B", 50): (99.0, 0.0),
    ("DDCNN", "B", 60): (90.8, 0.1355),
    ("DDCNN", "B", 70): (96.2, 0.0740),
    ("CNN", "A", 50): (91.8, 0.0399),
    ("DDCNN", "A", 40): (75.6, 0.3278),
    ("DDCNN2", "A", 51): (93.6, 0.0055),
    ("CNN", "B", 50): (97.4, 0.0089),
    ("DDCNN2", "B", 51): (99.2, 0.0045),
}
STUCK_BELOW = 0.25  # Chance is one in six.
HEADER = [
    "Model",
    "Recipe",
    "Dataset",
    "Kernel",
    "Paper [%]",
    "Test [%]",
    "Held-out [%]",
    "Worst seed [%]",
    "Parameters",
    "Seconds",
]


def results_table(candidates: Mapping[str, Candidate], models: Mapping[str, ModelScores]) -> pd.DataFrame:
    rows = [
        {
            "model": candidate.record.parameters["architecture"],
            "recipe": {"constant": "paper", "one_cycle": "ours"}.get(
                candidate.record.parameters.get("schedule", ""), "baseline"
            ),
            "dataset": candidate.record.parameters["dataset"],
            "kernel": candidate.record.parameters.get("kernel_size"),
            "seed": candidate.record.parameters["seed"],
            "parameters": candidate.record.parameters.get("parameters"),
            "accuracy": round(models[name].test.best_guess.value, 5),
            "accuracy_further": round(models[name].final.best_guess.value, 5),
            "seconds": round(candidate.record.seconds, 1),
            "best_epoch": candidate.record.best_epoch,
            "run": name,
        }
        for name, candidate in candidates.items()
    ]
    return pd.DataFrame(rows)


def tables(results: pd.DataFrame) -> dict[str, str]:
    dilated = (results["model"] == "DDCNN") & (results["dataset"] == "B")
    extra = (results["recipe"] == "baseline") | ((results["model"] == "CNN") & (results["recipe"] == "ours"))
    other_kernels = dilated & (results["kernel"] != 40)
    return {
        "kernels": _summarise(results[dilated], published=True),
        "networks": _summarise(results[~extra & ~other_kernels], published=True),
        "checks": _summarise(results[extra], published=False),
    }


def fill_page(page: str, results: pd.DataFrame) -> str:
    """Replace what stands between each table's two markers."""
    for name, table in tables(results).items():
        page = re.sub(rf"(<!-- table {name} -->\n).*?(<!-- end -->)", rf"\g<1>{table}\n\g<2>", page, flags=re.DOTALL)
    return page


def _summarise(results: pd.DataFrame, published: bool) -> str:
    rows: list[list[object]] = []
    for (dataset, model, recipe, kernel), runs in results.groupby(
        ["dataset", "model", "recipe", "kernel"], dropna=False
    ):
        paper = PUBLISHED.get((model, dataset, kernel)) if published else None
        stuck = (runs["accuracy_further"] < STUCK_BELOW).sum()
        rows.append(
            [
                model,
                recipe,
                dataset,
                _whole(kernel),
                f"{paper[0]:.1f} ± {100 * paper[1]:.2f}" if paper else "",
                _spread(runs["accuracy"]),
                _spread(runs["accuracy_further"]),
                f"{100 * runs['accuracy_further'].min():.1f}" + (f" ({stuck} at chance)" if stuck else ""),
                _whole(runs["parameters"].iloc[0]),
                f"{runs['seconds'].median():.0f}",
            ]
        )
    shown = [n for n in range(len(HEADER)) if any(row[n] for row in rows)]
    return markdown_table([HEADER[n] for n in shown], [[row[n] for n in shown] for row in rows])


def _spread(accuracies: pd.Series) -> str:
    return f"{100 * accuracies.mean():.2f} ± {100 * accuracies.std():.2f}"


def _whole(number: float) -> str:
    return "" if pd.isna(number) else f"{number:,.0f}"
