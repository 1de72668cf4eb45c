"""Choose the model to register."""

from collections.abc import Mapping

from geardiag.evaluation.results import ModelScores
from geardiag.models.kind import Kind


def best_model(scores: Mapping[str, ModelScores], kinds: Mapping[str, Kind]) -> str:
    """The one with the fewest errors out of fold, or where none has answered so, with the lowest selection loss.

    A tie goes to one that cannot extrapolate, because others answer wildly for a group unlike those that they know.
    """
    out_of_fold = {name: each.out_of_fold for name, each in scores.items() if each.out_of_fold}
    if not out_of_fold:
        return min(scores, key=lambda name: scores[name].selection_loss)
    return min(
        out_of_fold, key=lambda name: (out_of_fold[name].errors, kinds[name].extrapolates, out_of_fold[name].loss)
    )


def slow_model_to_refit(scores: Mapping[str, ModelScores], kinds: Mapping[str, Kind]) -> str | None:
    """The best model without answers out of fold, if it beats the best with them on the validation cycles."""
    slow = {name: each for name, each in scores.items() if each.validation and not each.out_of_fold}
    if not slow:
        return None
    name, rival = best_model(slow, kinds), best_model(scores, kinds)
    ours, theirs = scores[name].validation, scores[rival].validation
    assert ours and theirs
    return name if name == rival or (ours.errors < theirs.errors and ours.loss < theirs.loss) else None
