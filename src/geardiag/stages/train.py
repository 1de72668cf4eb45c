"""Train one of the networks, or the search's best trial."""

from dataclasses import asdict, dataclass, replace
from functools import partial

import torch

from geardiag.inference.manifest import GRAPH
from geardiag.settings.layout import BEST_TRIAL
from geardiag.settings.params import SEARCHED, Params
from geardiag.settings.sections import Network, Train
from geardiag.stages.progress import Progress
from geardiag.stages.workbench import train_each_seed
from geardiag.tracking.runs import Run
from geardiag.training.candidate import WEIGHTS, Candidate
from geardiag.training.data import TrainingData
from geardiag.training.export import export_network
from geardiag.training.fit import History, fit_network
from geardiag.training.space import shape_of


@dataclass(frozen=True)
class EpochReporter:
    run: Run
    progress: Progress
    epochs: int

    def __call__(self, history: History) -> None:
        self.run.log_history(history)
        latest = "  ".join(f"{name} {value:.3f}" for name, value in history[-1].items() if name.startswith("val/"))
        self.progress.show(len(history), self.epochs, latest)


def run(params: Params, name: str) -> None:
    recipe = Network.model_validate_json(BEST_TRIAL.read_bytes()) if name == SEARCHED else params.networks[name]
    train_each_seed(params, name, recipe, partial(_fit, recipe, params.train))


def _fit(recipe: Network, settings: Train, planned: Candidate, data: TrainingData, run: Run) -> Candidate:
    reporter = EpochReporter(run, Progress(f"{planned.name}, epoch", recipe.epochs), recipe.epochs)
    fitted = fit_network(recipe, data, settings, planned.parameters["seed"], planned.folder / "last.ckpt", reporter)
    torch.save(fitted.model.state_dict(), planned.folder / WEIGHTS)
    export_network(fitted.model, data.validation.signals[:8], planned.folder / GRAPH)
    found = {
        **asdict(shape_of(recipe, data.window.length)),
        "parameters": sum(weights.numel() for weights in fitted.model.parameters()),
        "precision_used": fitted.precision,
        "device_used": fitted.device,
        "threads": torch.get_num_threads(),
    }
    seconds = sum(epoch["seconds"] for epoch in fitted.history)
    return replace(planned, parameters=planned.parameters | found, history=fitted.history, seconds=seconds)
