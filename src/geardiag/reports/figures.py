"""The figures that every pipeline makes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from geardiag.cycles.table import CycleTable
from geardiag.evaluation.results import ModelScores
from geardiag.evaluation.scores import SetScores, SizeScores
from geardiag.inference.task import Target

MOST_CHANNELS = 8
MOST_CLASSES = 10
VERDICT_COLOURS = {"fault": "#c8453b", "undetermined": "#f0c96b", "ok": "#7fb2d6"}

mpl.rcParams.update(
    {
        "text.parse_math": False,  # Users' names may hold dollar signs.
        "figure.constrained_layout.use": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "font.size": 9,
        "legend.frameon": False,
        "savefig.dpi": 110,
    }
)


def grid(panels: int, columns: int, size: tuple[float, float], share_x: bool = False) -> tuple[Figure, list[Axes]]:
    """A figure and its panels. `size` is one panel's, in inches."""
    columns = min(columns, panels)
    rows = math.ceil(panels / columns)
    figure = Figure((size[0] * columns, size[1] * rows + 0.5))
    axes = list(figure.subplots(rows, columns, squeeze=False, sharex=share_x).flat)
    for spare in axes[panels:]:
        spare.remove()
    return figure, axes[:panels]


def shared_legend(figure: Figure, axes: Axes, columns: int = 4) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=columns)


def label_plainly(axis: Axis) -> None:
    """Label a logarithmic axis with plain numbers. Its own labels are mathematics, which is switched off."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("{x:g}" if np.ptp(np.log10(axis.get_view_interval())) < 1 else NullFormatter())


def time_axis(samples: int, rate: float | None) -> tuple[np.ndarray, str]:
    return np.arange(samples) / (rate or 1), "time [s]" if rate else "sample"


def signatures(table: CycleTable) -> Figure:
    """One typical cycle for each class of the first target, or else for each number at its worst."""
    channels = table.channels[:MOST_CHANNELS]
    figure, axes = grid(len(channels), 2, (5.5, 2.6))
    for name, members in list(_kinds_of_cycle(table).items())[:MOST_CLASSES]:
        cycle = table.cycle(_most_typical(table, members))
        time, time_label = time_axis(cycle.shape[1], table.rate)
        for panel, channel, values in zip(axes, channels, cycle, strict=False):
            panel.plot(time, values, label=name, linewidth=1)
            panel.set(xlabel=time_label, ylabel=channel.label)
    shared_legend(figure, axes[0], columns=6)
    return figure


def _kinds_of_cycle(table: CycleTable) -> dict[str, np.ndarray]:
    if not table.targets:
        return {"healthy": np.arange(len(table))}
    first = table.targets[0]
    if first.is_class:
        kinds = {
            f"{first.name} {name}" if name.isdigit() else name: np.flatnonzero(table.rows[first.name] == name)
            for name in first.classes
        }
        return {name: members for name, members in kinds.items() if len(members)}
    wear = {t.name: t.to_wear(table.rows[t.name].to_numpy()) for t in table.targets if not t.is_class}
    total, few = sum(wear.values()), 1 + len(table) // 50
    return {"healthiest": np.argsort(total)[:few]} | {
        f"worst {name}": np.argsort(total - 2 * own)[:few] for name, own in wear.items()
    }


def _most_typical(table: CycleTable, members: np.ndarray) -> int:
    signals = table.signals[members[:200]]
    distance = np.abs(signals - np.median(signals, axis=0)) / (signals.std(axis=(0, 2))[:, None] + 1e-12)
    return int(members[distance.mean(axis=(1, 2)).argmin()])


def comparison(models: Mapping[str, ModelScores]) -> Figure:
    """Accuracy with its 95% interval, and accuracy under noise. The first model stands out."""
    figure, (left, right) = grid(2, 2, (5.5, max(3.0, 0.25 * len(models))))
    for row, (name, scores) in enumerate(models.items()):
        accuracy, style = scores.final.accuracy, _line_style(row)
        left.plot(100 * np.array(accuracy.interval), [row, row], **style)
        left.plot(100 * float(accuracy), row, "o", **style)
        noise = {float(level): 100 * float(noisy.accuracy) for level, noisy in scores.noise.items()}
        right.plot([*noise], [*noise.values()], "o-", label=name, markersize=3, **style)
    left.set_yticks(range(len(models)), list(models))
    left.invert_yaxis()
    left.set(xlabel=f"every answer right, on the {'held-out' if scores.further else 'test'} cycles [%]")
    right.set(xlabel="sensor noise [% of full scale]", ylabel="every answer right [%]")
    return figure


def _line_style(rank: int) -> dict[str, Any]:
    """The first model is black, and is drawn over any other with the same scores."""
    return {"color": f"C{rank - 1}", "linewidth": 1.2} if rank else {"color": "black", "linewidth": 2.2, "zorder": 3}


def verdicts_by_size(numbers: Mapping[Target, SizeScores]) -> Figure:
    """For each number that has a limit, the share of each verdict at each true size."""
    figure, axes = grid(len(numbers), 4, (2.75, 2.0) if len(numbers) > 2 else (5.5, 2.4))
    for panel, (target, sizes) in zip(axes, numbers.items(), strict=True):
        edges, cycles = np.array(sizes.edges), np.sum([*sizes.verdicts.values()], axis=0)
        below = np.zeros(len(cycles))
        for verdict, colour in VERDICT_COLOURS.items():
            share = 100 * np.array(sizes.verdicts[verdict]) / cycles.clip(1)
            panel.bar(edges[:-1], share, np.diff(edges), below, align="edge", color=colour, label=f"called {verdict}")
            below += share
        panel.axvline(target.limit or 0, color="black", linewidth=1.5, label="limit")
        panel.set(xlim=edges[[0, -1]], ylim=(0, 100), title=target.name)
        panel.set_xlabel(f"true size [{target.unit}]" if target.unit else "true size")
    for panel in axes[::4]:
        panel.set_ylabel("cycles [%]")
    shared_legend(figure, axes[0])
    return figure


def draw_confusion(axes: Axes, classes: Sequence[str], counts: np.ndarray, totals: np.ndarray, title: str) -> None:
    """A confusion matrix, with each true class's recall on the right, and each answer's precision below.

    `totals` has the cycles of each true class, with those that got no answer.
    """
    size, hits = len(classes), counts.diagonal()
    shares = counts / totals[:, None].clip(1)
    axes.imshow(np.pad(shares, (0, 1)), cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.5 else "black" if count else "0.75"
        axes.text(column, row, str(count), ha="center", va="center", color=colour)
    for n in range(size):
        for x, y, total in ((size, n, totals[n]), (n, size, counts[:, n].sum())):
            axes.text(
                x, y, f"{100 * hits[n] / total:.1f}" if total else "–", ha="center", va="center", size=8, style="italic"
            )
    axes.set_xticks(range(size + 1), [*classes, "recall [%]"], rotation=35, ha="right")
    axes.set_yticks(range(size + 1), [*classes, "precision [%]"])
    axes.set(xlabel="answer", ylabel="truth", title=title)


def confusion(name: str, scores: SetScores, only: str | None = None) -> Figure:
    """One matrix for each class target, or for `only` that one."""
    targets = {only: scores.classes[only]} if only else scores.classes
    side = 1.6 + 0.5 * max(3, *(len(each.recall) for each in targets.values()))
    figure, axes = grid(len(targets), 2, (side + 0.8, side - 0.4))
    for panel, (target, each) in zip(axes, targets.items(), strict=True):
        totals = np.array([recall.count for recall in each.recall.values()])
        draw_confusion(panel, list(each.recall), np.array(each.confusion), totals, f"{name}: {target}")
    return figure


def training_curves(histories: Mapping[str, Sequence[Mapping[str, float]]]) -> Figure:
    """Loss by epoch, in the colours of `comparison`."""
    figure, axes = grid(2, 2, (5.5, 3))
    for panel, metric, cycles in zip(axes, ("train/loss", "val/loss"), ("training", "validation"), strict=True):
        for rank, (name, history) in enumerate(histories.items()):
            losses = [epoch[metric] for epoch in history]
            panel.plot(range(1, len(losses) + 1), losses, label=name if history else "", **_line_style(rank))
        panel.set(xlabel="epoch", ylabel=f"loss on the {cycles} cycles", yscale="log")
        panel.locator_params("x", integer=True)
        panel.locator_params("y", subs=(1, 2, 5))
        label_plainly(panel.yaxis)
    shared_legend(figure, axes[0], columns=6)
    return figure
