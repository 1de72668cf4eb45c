"""Train one network, resuming from its last finished epoch."""

import ctypes
import logging
import math
import platform
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule, LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException

from geardiag.errors import InputError
from geardiag.files import whole_file
from geardiag.models.data import TrainingData
from geardiag.models.kind import History, OnEpoch
from geardiag.models.module import DiagnosisModule, ScaledNetwork
from geardiag.settings.sections import Network, Train

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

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
) -> FittedNetwork:
    """Returns the weights of the epoch with the lowest validation loss, or the last if asked or nothing validates.

    `on_epoch` may raise to stop the training. With several devices it must survive pickling.
    """
    keep_freed_memory()
    torch.manual_seed(seed)
    module = DiagnosisModule(recipe, data)
    journal = _Journal(checkpoint, on_epoch, keep_last=recipe.keep == "last" or not data.validates)
    trainer = _trainer(recipe, settings, journal)
    try:
        batches = CycleBatches(data, recipe, recipe.batch_size or settings.batch_size, seed)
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
            plugins=[LightningEnvironment()],  # Under a scheduler such as SLURM, each task is a worker of its own.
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
        if trainer.is_global_zero:
            with whole_file(self._path) as partial:
                trainer.save_checkpoint(partial, weights_only=False)
        else:
            trainer.save_checkpoint(self._path, weights_only=False)  # Every process takes part, and the first writes.


class CycleBatches(LightningDataModule):
    """Batches that depend only on the seed and the epoch, so that a resumed training repeats an undisturbed one."""

    def __init__(self, data: TrainingData, recipe: Network, batch_size: int, seed: int) -> None:
        super().__init__()
        self.data, self.batch_size, self.seed = data, batch_size, seed
        self.cycles = max(min(len(data.train), recipe.max_cycles or len(data.train)), recipe.min_cycles or 0)

    def train_dataloader(self) -> "_Epochs":
        return _Epochs(self)

    def val_dataloader(self) -> torch.utils.data.DataLoader:
        validation = self.data.validation
        cycles = torch.utils.data.TensorDataset(torch.tensor(validation.signals), torch.tensor(validation.labels))
        return torch.utils.data.DataLoader(cycles, self.batch_size)


class _Epochs:
    """Yields the trainer's current epoch. Under DDP each process takes its part of every batch."""

    def __init__(self, source: CycleBatches) -> None:
        self._source = source

    def __len__(self) -> int:
        return max(1, round(self._source.cycles / self._source.batch_size))

    def __iter__(self) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        trainer, data = self._source.trainer, self._source.data
        assert trainer is not None
        key = [self._source.seed, trainer.current_epoch]
        shuffler, passes = np.random.default_rng(key), math.ceil(self._source.cycles / len(data.train))
        order = np.concatenate([shuffler.permutation(len(data.train)) for _ in range(passes)])[: self._source.cycles]
        rng = np.random.default_rng([*key, 1 + trainer.global_rank])
        torch.manual_seed(rng.integers(2**31))  # For dropout
        for batch in np.array_split(order, len(self)):
            own = batch[trainer.global_rank :: trainer.world_size]
            yield (
                torch.from_numpy(data.disturb(data.train.signals[own], rng)),
                torch.from_numpy(data.train.labels[own]),
            )


def choose_precision(settings: Train) -> str:
    """Mixed precision on a GPU that has it. On a CPU, our convolution in float32 beats the stock one in bfloat16."""
    if settings.precision != "auto":
        return settings.precision
    on_gpu = settings.accelerator in ("auto", "cuda") and torch.cuda.is_available()
    return "bf16-mixed" if on_gpu and torch.cuda.is_bf16_supported(including_emulation=False) else "32-true"


def keep_freed_memory() -> None:
    """Stop glibc from handing each step's activations back to the system, as getting them again is slow."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def check_accelerator(settings: Train) -> None:
    available = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if (count := available.get(settings.accelerator, settings.devices)) < settings.devices:
        raise InputError(
            f"train.accelerator is {settings.accelerator} and train.devices {settings.devices}, "
            f"but this machine has {count} such devices."
        )
