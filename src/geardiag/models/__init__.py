"""The kinds of model, and the data that they learn from. Each kind is imported on first use."""

from geardiag.errors import InputError
from geardiag.imports import load_class
from geardiag.models.kind import Kind
from geardiag.networks import reference_to
from geardiag.settings.sections import Network, Recipe, Train

NETWORK = "geardiag.models.network:NetworkKind"  # The kind of every entry under `networks`
BASELINES = {
    "LinearDiscriminant": "geardiag.models.features:LinearDiscriminant",
    "ExtraTrees": "geardiag.models.features:ExtraTrees",
}


def kind_of(recipe: Recipe, settings: Train) -> Kind:
    """What fits this recipe."""
    return load_class(_classes(recipe)[0])(recipe, settings)


def modules_of(recipe: Recipe) -> list[str]:
    """The modules from which a recipe's code starts. They are not imported."""
    return [reference.partition(":")[0] for reference in _classes(recipe)]


def _classes(recipe: Recipe) -> list[str]:
    if isinstance(recipe, Network):
        return [NETWORK, reference_to(recipe.architecture)]
    if recipe.architecture not in BASELINES:
        raise InputError(f"{recipe.architecture} is none of {', '.join(BASELINES)}.")
    return [BASELINES[recipe.architecture]]
