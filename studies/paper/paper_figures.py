"""Our versions of the paper's figures."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure

from geardiag.evaluation.results import ModelScores
from geardiag.models.candidate import Candidate
from geardiag.models.data import TrainingData
from geardiag.models.module import ScaledNetwork
from geardiag.reports.figures import draw_confusion, grid, label_plainly, shared_legend, time_axis

from paper_results import PUBLISHED


def by_kernel(results: pd.DataFrame) -> Figure:
    runs = results[(results["model"] == "DDCNN") & (results["dataset"] == "B")]
    figure, (axes,) = grid(1, 1, (7, 3.2))
    for offset, (seed, own) in enumerate(runs.groupby("seed"), start=-2):
        axes.plot(own["kernel"] + 0.7 * offset, 100 * own["accuracy_further"], "o", label=f"seed {seed}")
    kernels = sorted(runs["kernel"].unique())
    axes.plot(
        kernels,
        [PUBLISHED.get(("DDCNN", "B", k), [np.nan])[0] for k in kernels],
        "k_",
        markersize=30,
        label="paper's mean",
    )
    axes.set(xlabel="kernel of DDCNN, dataset B", ylabel="accuracy on the held-out cycles [%]", xticks=kernels)
    shared_legend(figure, axes, columns=6)
    return figure


def curves(configurations: Mapping[str, Sequence[Candidate]]) -> Figure:
    """The median over seeds."""
    figure, axes = grid(4, 2, (5.5, 2.8))
    for panel, metric in zip(axes, ("train/accuracy", "val/accuracy", "train/loss", "val/loss"), strict=True):
        for name, seeds in configurations.items():
            median = np.median([[epoch[metric] for epoch in each.record.history] for each in seeds], axis=0)
            panel.plot(np.arange(1, len(median) + 1), median, label=name)
        panel.set(xlabel="epoch", ylabel=metric, xscale="log", yscale="log" if "loss" in metric else "linear")
        label_plainly(panel.xaxis)
        if "loss" in metric:
            label_plainly(panel.yaxis)
    shared_legend(figure, axes[0], columns=5)
    return figure


def confusions(
    configurations: Mapping[str, Sequence[Candidate]], models: Mapping[str, ModelScores], classes: Sequence[str]
) -> Figure:
    """On the test cycles, summed over seeds."""
    figure, axes = grid(len(configurations), 2, (5.6, 4.2))
    for panel, (name, seeds) in zip(axes, configurations.items(), strict=True):
        scores = [models[each.name].test.classes["condition"] for each in seeds]
        counts = np.sum([each.confusion for each in scores], axis=0)
        totals = np.sum([[recall.count for recall in each.recall.values()] for each in scores], axis=0)
        draw_confusion(panel, classes, counts, totals, name)
    return figure


@torch.no_grad()
def features(candidate: Candidate, data: TrainingData) -> Figure:
    """The first layer's four filters and the flattened features, averaged over each class's validation cycles."""
    model, validation = (
        ScaledNetwork.restore(candidate.record.recipe, data, candidate.fitted().weights),
        data.validation,
    )
    figure = Figure((11, 7.5))
    panels = figure.subplot_mosaic([[0, 1], [2, 3], ["flat", "flat"]])
    time, time_label = time_axis(data.window.length, data.table.rate)
    for label, name in enumerate(data.targets[0].classes):
        scaled = model.scale(torch.tensor(validation.signals[validation.labels[:, 0] == label]))
        for number, response in enumerate(model.network.features[0](scaled).relu().mean(dim=0)):
            panels[number].plot(time, response, linewidth=1)
            panels[number].set(xlabel=time_label, ylabel=f"first layer, filter {number + 1}")
        panels["flat"].plot(model.network.features(scaled).mean(dim=0), linewidth=1, label=name)
    panels["flat"].set(xlabel="position", ylabel="flattened features")
    shared_legend(figure, panels["flat"], columns=6)
    return figure
