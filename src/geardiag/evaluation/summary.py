"""A model's scores as flat, named numbers, for MLflow and `dvc metrics`."""

from collections.abc import Iterator

from geardiag.evaluation.scores import Score

SETS = ("validation", "test", "further", "folds", "leave_out")


def headline(scores: Score) -> dict[str, float]:
    """The few figures by which runs are compared. The first is the one that chooses the best."""
    figures = {"selection_loss": scores["selection_loss"]}
    figures |= {f"{name}/accuracy": scores[name]["accuracy"]["value"] for name in SETS if name in scores}
    figures |= {f"noise/at_{level:0>2}": noisy["accuracy"]["value"] for level, noisy in scores["noise"].items()}
    return {name: round(value, 5) for name, value in figures.items()}


def all_metrics(scores: Score, novelty: Score) -> dict[str, float]:
    nested = {name: _without_lone_target(scores[name]) for name in SETS if name in scores}
    nested |= {name: scores[name] for name in ("wear", "unchanged_by_shift", "late_but_not_normal") if name in scores}
    return dict(_flatten(nested | {"novelty": novelty})) | headline(scores)


def _without_lone_target(scores: Score) -> Score:
    targets = scores["targets"]
    return next(iter(targets.values())) if len(targets) == 1 else targets


def _flatten(nested: Score, prefix: str = "") -> Iterator[tuple[str, float]]:
    for key, value in nested.items():
        value = value["value"] if isinstance(value, dict) and "hits" in value and "interval" in value else value
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}/")
        elif isinstance(value, float):
            yield prefix + key, round(value, 5)
