"""Batches that depend only on the seed and the epoch, so that a resumed training repeats an undisturbed one."""

from collections.abc import Iterator

import numpy as np
import torch
from pytorch_lightning import LightningDataModule

from geardiag.training.data import TrainingData


class CycleBatches(LightningDataModule):
    def __init__(self, data: TrainingData, batch_size: int, seed: int) -> None:
        super().__init__()
        self.data, self.batch_size, self.seed = data, batch_size, seed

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
        return max(1, round(len(self._source.data.train) / self._source.batch_size))

    def __iter__(self) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        trainer, data = self._source.trainer, self._source.data
        assert trainer is not None
        key = [self._source.seed, trainer.current_epoch]
        order = np.random.default_rng(key).permutation(len(data.train))
        rng = np.random.default_rng([*key, 1 + trainer.global_rank])
        torch.manual_seed(rng.integers(2**31))  # For dropout
        for batch in np.array_split(order, len(self)):
            own = batch[trainer.global_rank :: trainer.world_size]
            yield (
                torch.from_numpy(data.disturb(data.train.signals[own], rng)),
                torch.from_numpy(data.train.labels[own]),
            )
