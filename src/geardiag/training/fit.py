"""Train one network, resuming from its last finished epoch."""

import logging
import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException

from geardiag.errors import InputError
from geardiag.settings.sections import Network, Train
from geardiag.training.batches import CycleBatches
from geardiag.training.data import TrainingData
from geardiag.training.hardware import choose_precision, keep_freed_memory
from geardiag.training.module import DiagnosisModule, ScaledNetwork

History = list[dict[str, float]]  # Metrics by epoch
OnEpoch = Callable[[History], None]

logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
logging.getLogger("lightning_fabric").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", module="pytorch_lightning")


@dataclass(frozen=True)
class FittedNetwork:
    model: ScaledNetwork
    history: History
    precision: str
    device: str


def fit_network(
    recipe: Network,
    data: TrainingData,
    settings: Train,
    seed: int,
    checkpoint: Path,
    on_epoch: OnEpoch | None = None,
    keep_last: bool = False,
) -> FittedNetwork:
    """Returns the weights of the epoch with the lowest validation loss, or with `keep_last`, of the last.

    `on_epoch` may raise to stop the training. With several devices it must survive pickling.
    """
    keep_freed_memory()
    torch.manual_seed(seed)
    module = DiagnosisModule(recipe, data)
    journal = _Journal(checkpoint, on_epoch, keep_last)
    trainer = _trainer(recipe, settings, journal)
    try:
        batches = CycleBatches(data, settings.batch_size, seed)
        trainer.fit(
            module, datamodule=batches, ckpt_path=checkpoint if checkpoint.exists() else None, weights_only=True
        )
    except SIGTERMException as error:
        raise SystemExit(143) from error  # Lightning would exit with 0, and DVC would call the stage done.
    # Under DDP the training ran in other processes, so its result comes from the file.
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)["callbacks"][journal.state_key]
    module.cpu().load_state_dict(state["weights"])
    return FittedNetwork(module.model.eval(), state["history"], trainer.precision, trainer.strategy.root_device.type)


def _trainer(recipe: Network, settings: Train, journal: "_Journal") -> Trainer:
    try:
        return Trainer(
            accelerator=settings.accelerator,
            devices=settings.devices,
            strategy="ddp_spawn" if settings.devices > 1 else "auto",
            precision=choose_precision(settings),  # type: ignore[arg-type]
            max_epochs=recipe.epochs,
            callbacks=[journal],
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
        )
    except MisconfigurationException as error:
        raise InputError(f"train.accelerator, devices or precision does not suit this machine: {error}") from error


class _Journal(Checkpoint):
    """Keeps the history and the best weights, and saves them with a checkpoint after each epoch."""

    def __init__(self, path: Path, on_epoch: OnEpoch | None, keep_last: bool) -> None:
        self._path, self._on_epoch, self._keep_last = path, on_epoch, keep_last
        self._state: dict[str, Any] = {"history": [], "weights": None, "lowest": math.inf}
        self._started = 0.0

    def state_dict(self) -> dict[str, Any]:
        return self._state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._state = state_dict

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._started = time.perf_counter()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        metrics = {name: float(value) for name, value in trainer.callback_metrics.items()}
        self._state["history"].append(metrics | {"seconds": time.perf_counter() - self._started})
        if self._keep_last or self._state["weights"] is None or metrics["val/loss"] < self._state["lowest"]:
            self._state["lowest"] = metrics["val/loss"]
            self._state["weights"] = {name: value.clone() for name, value in module.state_dict().items()}
        if trainer.is_global_zero and self._on_epoch:
            self._on_epoch(self._state["history"])
        partial = self._path.with_suffix(".partial")
        trainer.save_checkpoint(partial, weights_only=False)
        if trainer.is_global_zero:
            partial.replace(self._path)
