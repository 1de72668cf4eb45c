"""Saved views for MLflow's UI, whose own default shows no metric or parameter.

Their form is internal to MLflow, so a browser test guards it.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from geardiag.tracking.store import Store
from geardiag.tracking.tags import DESCRIPTION, KIND, REGISTRY, TRIAL_STATE

TITLES = {"leaderboard": "Leaderboard", "curves": "Training curves", "noise": "Sensor noise", "search": "Search"}
SHAPE = ("kernel_size", "dilation_growth", "depth", "learning_rate")
TRAINING_MODE = "workflowType=machine_learning"  # The UI's default is for language models, and hides the registry.

# By name, the columns that come first in the leaderboard, and what they mean
TERMS = {
    "selection_loss": "How far off a model is on the validation cycles. The lowest is registered.",
    "out_of_fold/errors": "The share of wrong classes, plus each number's error as a share of its span, on recordings "
    "that were left out of training in turn. The lowest is registered. "
    "A network has it only if it led on the validation cycles.",
    "status/wrong": "The share of cycles with a definite answer that was mistaken.",
    "status/undetermined": "The share of cycles with a size too near its limit to call.",
    "status/unfamiliar": "The share of cycles that were unlike those that the model learned from.",
    "further/accuracy": "The share of cycles with every answer right, among simulated ones that were held out.",
    "test/accuracy": "The share of cycles with every answer right, among those that were set aside for scoring.",
}


def view_links(experiment_id: str) -> dict[str, str]:
    """By title, each view's link, relative to the UI's address."""
    runs = f"/#/experiments/{experiment_id}/runs?{TRAINING_MODE}"
    return {
        title: f"{runs}&viewStateShareKey={view}{'' if view == 'leaderboard' else '&compareRunsMode=CHART'}"
        for view, title in TITLES.items()
    }


def registry_link(name: str | None) -> str:
    """The link to that registered model, or to the list of them."""
    return f"/#/models{f'/{name}' if name else ''}?{TRAINING_MODE}"


def save_views(store: Store, experiment_id: str, deciding: str, metrics: Sequence[str], curves: Sequence[str]) -> None:
    """Save the views and describe the experiment. `deciding` is the one of `metrics` that ranks the models."""
    others = [name for name in TERMS if name in metrics and name.startswith(("status/", "further/", "test/"))]
    first = list(dict.fromkeys([deciding, *others]))
    # These three fit a screen of 1,280 px, even beside the panel that MLflow opens for a first visitor.
    columns = {f"tags.`{REGISTRY}`": 110, "params.`architecture`": 126, f"metrics.`{deciding}`": 138}
    columns |= {f"metrics.`{name}`": _width(name) for name in [*first, *metrics] if name != deciding}
    columns |= {f"attributes.`{name}`": 200 for name in ("Models", "Dataset")}
    columns |= {f"params.`{name}`": _width(name) for name in ("parameters", "dataset", "seed")}
    trials = {f"tags.`{TRIAL_STATE}`": 100, "metrics.`best/val/loss`": 130}
    trials |= {f"params.`{name}`": _width(name) for name in ("architecture", *SHAPE)}
    parallel = {"type": "PARALLEL", "selectedParams": ["architecture", *SHAPE], "selectedMetrics": ["best/val/loss"]}
    against_noise = {
        "xAxisKey": "metric",
        "selectedXAxisMetricKey": "noise/percent",
        "useGlobalXaxisKey": False,
    }
    models = _table("model", deciding, columns)
    states = {
        "leaderboard": models,
        "curves": models | _charts([_line(name) for name in curves]) | {"chartsSearchFilter": "^(train|val)/"},
        "noise": models | _charts([_line("noise/accuracy") | against_noise]),
        "search": _table("trial", "best/val/loss", trials) | _charts([parallel | {"showAllRuns": True}]),
    }
    created = store.client.get_experiment(experiment_id).creation_time
    for view, state in states.items():
        saved = {"name": TITLES[view], "createdAt": created, "updatedAt": created, "state": json.dumps(state)}
        store.client.set_experiment_tag(experiment_id, f"mlflow.sharedViewState.{view}", json.dumps(saved))
    store.client.set_experiment_tag(experiment_id, DESCRIPTION, _description(experiment_id, first))


def _description(experiment_id: str, metrics: Sequence[str]) -> str:
    terms = {
        REGISTRY: "A model's registered versions. The champion is in use, and the challenger is the latest best model.",
        **{name: TERMS[name] for name in metrics},
        "searched": "The best trial of the search, trained in full. A pruned trial was stopped early as unpromising.",
    }
    links = " · ".join(f"[{title}]({link})" for title, link in view_links(experiment_id).items())
    return f"{links} · Expand this note for the columns' meanings.\n\n" + "\n".join(
        f"- `{name}`: {meaning}" for name, meaning in terms.items()
    )


def _width(name: str) -> int:
    """The pixels that a column needs to show its whole name."""
    return min(50 + 6 * len(name), 260)


def _table(kind: str, order: str, columns: Mapping[str, int]) -> dict[str, Any]:
    """The runs of that kind, lowest in the metric `order` first. `columns` holds each one's width."""
    widths = {"attributes.`Run Name`": 160, "runDateAndNestInfo": 84, **columns, "duration": 90}
    return {
        "searchFilter": f"tags.{KIND} = '{kind}'",
        "orderByKey": f"metrics.`{order}`",
        "orderByAsc": True,
        "selectedColumns": [*columns],
        "columnOrder": [*widths],
        "columnWidths": widths,
        "runsHiddenMode": "FIRST_20_RUNS",
    }


def _line(metric: str) -> dict[str, Any]:
    return {
        "type": "LINE",
        "metricKey": metric,
        "selectedMetricKeys": [metric],
        "xAxisKey": "step",
        "lineSmoothness": 0,
        "scaleType": "log" if metric.endswith("loss") else "linear",
        "xAxisScaleType": "linear",
    }


def _charts(charts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    if not charts:
        return {}
    return {
        "compareRunSections": [
            {"uuid": "main", "name": "Overview", "display": True, "isReordered": True, "columns": min(2, len(charts))}
        ],
        "compareRunCharts": [
            chart | {"uuid": f"chart-{n}", "metricSectionId": "main", "deleted": False, "isGenerated": False}
            for n, chart in enumerate(charts)
        ],
        "isAccordionReordered": True,
    }
