"""Train the default networks on a GPU and on this machine's CPU, and compare their time and validation loss.

In a clone, on a machine with a GPU: python benchmarks/gpu.py
"""

import statistics
from dataclasses import replace
from pathlib import Path

import torch

from geardiag.cycles.simulated import as_table
from geardiag.cycles.splits import split_cycles
from geardiag.models import kind_of
from geardiag.models.data import TrainingData
from geardiag.plant.parameters import load_plant
from geardiag.plant.simulation import simulate_set
from geardiag.settings.layout import PARAMS
from geardiag.settings.params import load_params

CPU_THREADS = 2
EPOCHS = 10
DEVICES = [("cpu", "32-true"), ("cuda", "32-true"), ("cuda", "bf16-mixed")]

if __name__ == "__main__":
    params = load_params(PARAMS)
    plant, regime = load_plant(Path(params.simulate.plant)), params.simulate.regime
    table = as_table(simulate_set(plant, regime, params.simulate.cycles, seed=0), plant, regime, "cycles")
    table = replace(table, signals=table.signals[:, 1:], channels=table.channels[1:])
    data = TrainingData.from_splits(table, split_cycles(table, params.split, params.sort), params.augment, params.sort)
    torch.set_num_threads(CPU_THREADS)
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    for name in ("PyramidNet", "DDCNN"):
        recipe, seconds = params.networks[name].model_copy(update={"epochs": EPOCHS}), []
        for accelerator, precision in DEVICES:
            settings = params.train.model_copy(update={"accelerator": accelerator, "precision": precision})
            history = kind_of(recipe, settings).fit(data, seed=0).history  # It checks the exported graph too.
            seconds.append(statistics.median(epoch["seconds"] for epoch in history))
            loss = min(epoch["val/loss"] for epoch in history)
            print(
                f"{name}, {accelerator}, {precision}: {seconds[0] / seconds[-1]:.1f}× the CPU, val/loss {loss:.4f}",
                flush=True,
            )
