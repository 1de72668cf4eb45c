"""The page behind `geardiag diagnose --report`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from geardiag.inference.explain import Stretch, driving_stretches
from geardiag.inference.model import Model
from geardiag.plant.parameters import CHANNELS, Plant
from geardiag.reports.figures import grid, shared_legend, time_axis
from geardiag.reports.page import as_png, render_page

Diagnosed = tuple[str, np.ndarray, dict[str, Any]]  # A cycle's title, its signals, and the model's answer


def diagnosis_page(model: Model, label: str, cycles: Sequence[Diagnosed], plant: Plant | None) -> str:
    sections = []
    for title, signals, result in cycles:
        stretches = driving_stretches(model, model.frame(signals))
        replay = _replay(model, result, plant)
        figure = _draw(model, signals, stretches, replay)
        described = [_describe(model, stretch) for stretch in stretches]
        sections.append(
            {"title": title, "result": result, "png": as_png(figure), "stretches": described, "replayed": bool(replay)}
        )
    return render_page("diagnosis.html", label=label, manifest=model.manifest, cycles=sections)


def _replay(model: Model, result: dict[str, Any], plant: Plant | None) -> dict[str, np.ndarray]:
    """The nominal gear with the estimated magnitudes, by channel, if the model estimates the plant's faults."""
    if plant is None or set(result["targets"]) != set(plant.paper_faults):
        return {}
    from geardiag.plant.simulation import simulate_cycle  # Numba is slow to import.

    cycle = simulate_cycle(plant, {name: answer["value"] for name, answer in result["targets"].items()})
    return {channel.name: values for channel, values in zip(CHANNELS, cycle.signals, strict=True)}


def _draw(model: Model, signals: np.ndarray, stretches: Sequence[Stretch], replay: dict[str, np.ndarray]) -> Figure:
    channels, (low, _, high) = model.manifest.channels, model.healthy_band
    figure, axes = grid(len(channels), 1 if len(channels) <= 4 else 2, (10 if len(channels) <= 4 else 5, 2))
    time, time_label = time_axis(max(signals.shape[1], low.shape[1]), model.manifest.rate)
    knows_healthy = any(target.healthy_class or not target.is_class for target in model.manifest.targets)
    band_label = f"{'healthy' if knows_healthy else 'training'} cycles, 5th to 95th percentile"
    for c, (panel, channel) in enumerate(zip(axes, channels, strict=True)):
        panel.fill_between(time[: low.shape[1]], low[c], high[c], color="#9fd3a8", linewidth=0, label=band_label)
        panel.plot(time[: signals.shape[1]], signals[c], color="#1c2430", linewidth=0.7, label="this cycle")
        if replay:
            panel.plot(
                time[: low.shape[1]], replay[channel.name], color="#2a6fdb", linewidth=1, label="simulator's replay"
            )
        panel.fill_between([], [], color="#f6c2a0", label="drove the answer")
        for stretch in (stretch for stretch in stretches if stretch.channel == c):
            panel.axvspan(time[stretch.start], time[stretch.stop - 1], color="#f6c2a0", linewidth=0, zorder=0)
        panel.set(ylabel=channel.label)
    axes[-1].set(xlabel=time_label)
    shared_legend(figure, axes[0])
    return figure


def _describe(model: Model, stretch: Stretch) -> str:
    name, rate = model.manifest.channels[stretch.channel].name, model.manifest.rate
    if rate:
        end = min(stretch.stop, model.manifest.window.length - 1)
        return f"{name} from {stretch.start / rate:g} to {end / rate:g} s"
    return f"{name}, samples {stretch.start + 1} to {stretch.stop}"
