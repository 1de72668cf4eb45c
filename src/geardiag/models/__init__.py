"""The kinds of model, and the data that they learn from. Each kind is imported on first use."""

from typing import Any

from pydantic import ValidationError

from geardiag.errors import InputError
from geardiag.imports import load_class
from geardiag.models.kind import Kind
from geardiag.networks import reference_to
from geardiag.settings.section import describe_problems
from geardiag.settings.sections import Baseline, Network, Recipe, Train

NETWORK = "geardiag.models.network:NetworkKind"  # The kind of every entry under `networks`
BASELINES = {
    "LinearDiscriminant": "geardiag.models.segments:LinearDiscriminant",
    "ExtraTrees": "geardiag.models.segments:ExtraTrees",
    "IntervalQuantiles": "geardiag.models.quantiles:IntervalQuantiles",
    "RandomKernels": "geardiag.models.kernels:RandomKernels",
    "Mixture": "geardiag.models.mixture:Mixture",
    "HealthyOnly": "geardiag.models.healthy_only:HealthyOnly",
}


def kind_of(recipe: Recipe, settings: Train) -> Kind:
    """What fits this recipe."""
    return load_class(_classes(recipe)[0])(recipe, settings)


def modules_of(recipe: Recipe) -> list[str]:
    """The modules from which a recipe's code starts. They are not imported."""
    own = [reference.partition(":")[0] for reference in _classes(recipe)]
    return own + [module for member in members_of(recipe) for module in modules_of(member)]


def members_of(recipe: Recipe) -> list[Recipe]:
    """The recipes under a baseline's option `members`. One that has `epochs` is a network."""
    members: Any = recipe.options.get("members", []) if isinstance(recipe, Baseline) else []
    if not isinstance(members, list) or not all(isinstance(member, dict) for member in members):
        raise InputError("options.members must be a list of models, each written as under networks or baselines.")
    try:
        return [(Network if "epochs" in member else Baseline).model_validate(member) for member in members]
    except ValidationError as error:
        raise InputError(f"options.members: {'; '.join(describe_problems(error))}") from error


def _classes(recipe: Recipe) -> list[str]:
    if isinstance(recipe, Network):
        return [NETWORK, reference_to(recipe.architecture)]
    if recipe.architecture not in BASELINES:
        raise InputError(f"{recipe.architecture} is none of {', '.join(BASELINES)}.")
    return [BASELINES[recipe.architecture]]
