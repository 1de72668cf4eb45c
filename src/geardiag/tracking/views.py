"""Saved views for MLflow's UI, whose own default shows no metric or parameter.

Their form is internal to MLflow, so a browser test guards it.
"""

import json
from collections.abc import Sequence
from typing import Any

from geardiag.tracking.store import Store
from geardiag.tracking.tags import KIND

TITLES = {"leaderboard": "Leaderboard", "curves": "Training curves", "search": "Search"}
SHAPE = ("kernel_size", "dilation_growth", "depth", "learning_rate")


def view_link(experiment_id: str, view: str) -> str:
    """Relative to the UI's address."""
    mode = "" if view == "leaderboard" else "&compareRunsMode=CHART"
    return f"/#/experiments/{experiment_id}/runs?workflowType=machine_learning&viewStateShareKey={view}{mode}"


def save_views(store: Store, experiment_id: str, metrics: Sequence[str], curves: Sequence[str]) -> None:
    """`metrics` are the leaderboard's columns, the first of which orders it."""
    parallel = {"type": "PARALLEL", "selectedParams": ["architecture", *SHAPE], "selectedMetrics": ["best/val/loss"]}
    lines = [
        {
            "type": "LINE",
            "metricKey": name,
            "selectedMetricKeys": [name],
            "xAxisKey": "step",
            "lineSmoothness": 0,
            "scaleType": "log" if name.endswith("loss") else "linear",
            "xAxisScaleType": "linear",
        }
        for name in curves
    ]
    states = {
        "leaderboard": _state("model", metrics, ["parameters", "dataset", "seed"], []),
        "curves": _state("model", metrics, [], lines),
        "search": _state("trial", ["best/val/loss"], ["architecture", *SHAPE], [parallel | {"showAllRuns": True}]),
    }
    created = store.client.get_experiment(experiment_id).creation_time
    for view, state in states.items():
        saved = {"name": TITLES[view], "createdAt": created, "updatedAt": created, "state": json.dumps(state)}
        store.client.set_experiment_tag(experiment_id, f"mlflow.sharedViewState.{view}", json.dumps(saved))
    links = " · ".join(f"[{title}]({view_link(experiment_id, view)})" for view, title in TITLES.items())
    store.client.set_experiment_tag(experiment_id, "mlflow.note.content", links)


def _state(
    kind: str, metrics: Sequence[str], parameters: Sequence[str], charts: list[dict[str, Any]]
) -> dict[str, Any]:
    state = {
        "searchFilter": f"tags.{KIND} = '{kind}'",
        "orderByKey": f"metrics.`{metrics[0]}`",
        "orderByAsc": True,
        "selectedColumns": [*(f"metrics.`{name}`" for name in metrics), *(f"params.`{name}`" for name in parameters)],
        "runsHiddenMode": "FIRST_20_RUNS",
    }
    if not charts:
        return state
    return state | {
        "compareRunSections": [
            {"uuid": "main", "name": "Overview", "display": True, "isReordered": True, "columns": min(2, len(charts))}
        ],
        "compareRunCharts": [
            chart | {"uuid": f"chart-{n}", "metricSectionId": "main", "deleted": False, "isGenerated": False}
            for n, chart in enumerate(charts)
        ],
        "isAccordionReordered": True,
    }
